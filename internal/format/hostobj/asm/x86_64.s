# The code of a device-link object for x86-64. write.go describes the tables
# that it walks, and `go test -update` assembles it into code.go.
	.intel_syntax noprefix

	.section .text.thunk,"ax"
# One copy is made for each module. rdi is the module's callback.
	endbr64
	lea	rsi, [rip + module]
	jmp	code

	.text
# rdi: callback. rsi: the module's row.
arrive:
	mov	[rsi], rdi
	mov	rax, [rsi + 8]		# the module's wrapper
	mov	rax, [rax + 8]		# its fatbin
	mov	rcx, [rsi + 16]
	mov	[rcx], rax

# Counts a constructor off, and registers everything after the last one.
count:
	endbr64
	push	rbx
	push	rbp
	sub	rsp, 40			# four stack arguments, and alignment
	lea	rbx, [rip + state]
	dec	qword ptr [rbx + 8]
	jnz	.Ldone
	mov	rdi, [rbx + 16]
	call	__cudaRegisterFatBinary
	mov	[rbx], rax
	lea	rdi, [rip + .Lunregister]
	call	atexit

	lea	rbp, [rbx + 48]
.Lmodules:
	cmp	rbp, [rbx + 24]
	je	.Lkernels
	mov	rdi, [rbx]
	call	[rbp]
	add	rbp, 24
	jmp	.Lmodules

.Lkernels:
	cmp	rbp, [rbx + 32]
	je	.Lvariables
	mov	rax, [rbp]
	mov	rdi, [rbx]
	mov	rsi, [rax]		# host address
	mov	rdx, [rax + 8]		# name
	mov	rcx, rdx
	mov	r8d, -1			# no limit on threads
	xor	r9d, r9d		# and five null pointers
	mov	[rsp], r9
	mov	[rsp + 8], r9
	mov	[rsp + 16], r9
	mov	[rsp + 24], r9
	call	__cudaRegisterFunction
	add	rbp, 16
	jmp	.Lkernels

.Lvariables:
	cmp	rbp, [rbx + 40]
	je	.Lend
	mov	rax, [rbp]
	mov	rdi, [rbx]
	mov	rsi, [rax]		# host address
	mov	rdx, [rax + 8]		# name
	mov	rcx, rdx
	mov	r8d, [rbp + 8]		# extern
	mov	r9, [rax + 16]		# size
	mov	eax, [rbp + 12]		# constant
	mov	[rsp], rax
	mov	qword ptr [rsp + 8], 0
	call	__cudaRegisterVar
	add	rbp, 16
	jmp	.Lvariables

.Lend:
	mov	rdi, [rbx]
	call	__cudaRegisterFatBinaryEnd
.Ldone:
	add	rsp, 40
	pop	rbp
	pop	rbx
	ret

.Lunregister:
	endbr64
	mov	rdi, [rip + state]
	jmp	__cudaUnregisterFatBinary
