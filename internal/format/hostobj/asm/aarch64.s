// The code of a device-link object for AArch64. write.go describes the tables
// that it walks, and `go test -update` assembles it into code.go.

	.section .text.thunk,"ax"
// One copy is made for each module. x0 is the module's callback.
	bti	c
	adrp	x1, module
	add	x1, x1, :lo12:module
	b	code

	.text
// x0: callback. x1: the module's row.
arrive:
	str	x0, [x1]
	ldp	x2, x3, [x1, 8]		// the module's wrapper, and its slot
	ldr	x2, [x2, 8]		// its fatbin
	str	x2, [x3]

// Counts a constructor off, and registers everything after the last one.
count:
	bti	c
	sub	sp, sp, 48		// two stack arguments come first
	stp	x29, x30, [sp, 16]
	add	x29, sp, 16
	stp	x19, x20, [sp, 32]
	adrp	x19, state
	add	x19, x19, :lo12:state
	ldr	x0, [x19, 8]
	sub	x0, x0, 1
	str	x0, [x19, 8]
	cbnz	x0, .Ldone
	ldr	x0, [x19, 16]
	bl	__cudaRegisterFatBinary
	str	x0, [x19]
	adr	x0, .Lunregister
	bl	atexit

	add	x20, x19, 48
.Lmodules:
	ldr	x8, [x19, 24]
	cmp	x20, x8
	b.eq	.Lkernels
	ldr	x0, [x19]
	ldr	x8, [x20], 24
	blr	x8
	b	.Lmodules

.Lkernels:
	ldr	x8, [x19, 32]
	cmp	x20, x8
	b.eq	.Lvariables
	ldr	x8, [x20], 16
	ldr	x0, [x19]
	ldp	x1, x2, [x8]		// host address, name
	mov	x3, x2
	mov	w4, -1			// no limit on threads
	mov	x5, 0			// and five null pointers
	mov	x6, 0
	mov	x7, 0
	stp	xzr, xzr, [sp]
	bl	__cudaRegisterFunction
	b	.Lkernels

.Lvariables:
	ldr	x8, [x19, 40]
	cmp	x20, x8
	b.eq	.Lend
	ldp	w4, w6, [x20, 8]	// extern, constant
	ldr	x8, [x20], 16
	ldr	x0, [x19]
	ldp	x1, x2, [x8]		// host address, name
	mov	x3, x2
	ldr	x5, [x8, 16]		// size
	mov	w7, 0
	bl	__cudaRegisterVar
	b	.Lvariables

.Lend:
	ldr	x0, [x19]
	bl	__cudaRegisterFatBinaryEnd
.Ldone:
	ldp	x29, x30, [sp, 16]
	ldp	x19, x20, [sp, 32]
	add	sp, sp, 48
	ret

.Lunregister:
	bti	c
	adrp	x0, state
	add	x0, x0, :lo12:state
	ldr	x0, [x0]
	b	__cudaUnregisterFatBinary
