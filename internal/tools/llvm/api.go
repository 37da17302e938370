//go:build linux || darwin

package llvm

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// A function is a function of LLVM's C API whose arguments all fit registers.
type function uintptr

// call converts no pointers itself. The directive keeps one that the caller
// converted in the argument list alive and in place until the call returns.
//
//go:uintptrescapes
func (f function) call(args ...uintptr) uintptr {
	r, _, _ := purego.SyscallN(uintptr(f), args...)
	return r
}

// failed reads an LLVMBool, which is true for failure. It is an int, so the
// rest of the register is undefined.
func failed(result uintptr) bool { return int32(result) != 0 }

// api is the part of the C API that a job needs. All of it is in LLVM 15.
type api struct {
	target uintptr
	// onDiagnostic is diagnose, as C can call it.
	onDiagnostic uintptr
	// errors holds the first error that each context has reported.
	mu     sync.Mutex
	errors map[uintptr]string
	// useOpaquePointers is 0 from LLVM 17, which has no other kind.
	useOpaquePointers function
	// These are methods of C++'s LLVMContext, and are 0 if the library hides those.
	shareTypes, setFilteredHandler function

	contextCreate, contextDispose                                        function
	bufferCopy, bufferStart, bufferSize, bufferDispose                   function
	parseIR, link, verify, writeBitcode, print, disposeMessage           function
	firstFunction, nextFunction, firstGlobal, nextGlobal                 function
	firstAlias, nextAlias, isDeclaration, valueName, linkage, setLinkage function
	setTriple, createMachine, disposeMachine, emit                       function
	passOptions, disposePassOptions                                      function
	setHandler, severity, describe                                       function
	runPasses, errorMessage, debugVersion                                function
}

func (a *api) symbols() map[string]*function {
	return map[string]*function{
		"LLVMContextCreate": &a.contextCreate, "LLVMContextDispose": &a.contextDispose,
		"LLVMCreateMemoryBufferWithMemoryRangeCopy": &a.bufferCopy,
		"LLVMGetBufferStart":                        &a.bufferStart, "LLVMGetBufferSize": &a.bufferSize,
		"LLVMDisposeMemoryBuffer": &a.bufferDispose,
		"LLVMParseIRInContext":    &a.parseIR, "LLVMLinkModules2": &a.link, "LLVMVerifyModule": &a.verify,
		"LLVMWriteBitcodeToMemoryBuffer": &a.writeBitcode, "LLVMPrintModuleToString": &a.print,
		"LLVMDisposeMessage":   &a.disposeMessage,
		"LLVMGetFirstFunction": &a.firstFunction, "LLVMGetNextFunction": &a.nextFunction,
		"LLVMGetFirstGlobal": &a.firstGlobal, "LLVMGetNextGlobal": &a.nextGlobal,
		"LLVMGetFirstGlobalAlias": &a.firstAlias, "LLVMGetNextGlobalAlias": &a.nextAlias,
		"LLVMIsDeclaration": &a.isDeclaration, "LLVMGetValueName": &a.valueName, "LLVMGetLinkage": &a.linkage, "LLVMSetLinkage": &a.setLinkage,
		"LLVMSetTarget": &a.setTriple, "LLVMCreateTargetMachine": &a.createMachine, "LLVMDisposeTargetMachine": &a.disposeMachine,
		"LLVMTargetMachineEmitToMemoryBuffer": &a.emit,
		"LLVMCreatePassBuilderOptions":        &a.passOptions, "LLVMDisposePassBuilderOptions": &a.disposePassOptions,
		"LLVMContextSetDiagnosticHandler": &a.setHandler, "LLVMGetDiagInfoSeverity": &a.severity, "LLVMGetDiagInfoDescription": &a.describe,
		"LLVMRunPasses": &a.runPasses, "LLVMGetErrorMessage": &a.errorMessage, "LLVMGetModuleDebugMetadataVersion": &a.debugVersion,
	}
}

// load opens libLLVM and readies its NVPTX back end.
func load(path string, options []string) (*api, error) {
	library, err := purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	lookup := func(name string) function {
		address, missing := purego.Dlsym(library, name)
		if missing != nil && err == nil {
			err = fmt.Errorf("it has no %s", name)
		}
		return function(address)
	}
	a := &api{errors: map[uintptr]string{}}
	for name, f := range a.symbols() {
		*f = lookup(name)
	}
	setUp := []function{
		lookup("LLVMInitializeNVPTXTargetInfo"), lookup("LLVMInitializeNVPTXTarget"),
		lookup("LLVMInitializeNVPTXTargetMC"), lookup("LLVMInitializeNVPTXAsmPrinter"),
		lookup("LLVMEnablePrettyStackTrace"), // a crash then names the function being compiled
	}
	parseOptions, findTarget := lookup("LLVMParseCommandLineOptions"), lookup("LLVMGetTargetFromName")
	if err != nil {
		return nil, err
	}
	optional := func(name string) function {
		address, _ := purego.Dlsym(library, name)
		return function(address)
	}
	a.useOpaquePointers, a.shareTypes = optional("LLVMContextSetOpaquePointers"), optional("_ZN4llvm11LLVMContext26enableDebugTypeODRUniquingEv")
	a.setFilteredHandler = cmp.Or(
		optional("_ZN4llvm11LLVMContext28setDiagnosticHandlerCallBackEPFvPKNS_14DiagnosticInfoEPvES4_b"),
		optional("_ZN4llvm11LLVMContext28setDiagnosticHandlerCallBackEPFvRKNS_14DiagnosticInfoEPvES4_b")) // before LLVM 19
	a.onDiagnostic = purego.NewCallback(a.diagnose)
	for _, f := range setUp {
		f.call()
	}
	argv := []*byte{cString(workerName)}
	for _, option := range options {
		argv = append(argv, cString(option))
	}
	parseOptions.call(uintptr(len(argv)), uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(cString(""))))
	runtime.KeepAlive(argv)
	if a.target = findTarget.call(uintptr(unsafe.Pointer(cString("nvptx64")))); a.target == 0 {
		return nil, errors.New("it has no NVPTX back end")
	}
	return a, nil
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

// cBytes views memory that LLVM owns.
func cBytes(address, size uintptr) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

func goString(address uintptr) string {
	return unix.BytePtrToString(*(**byte)(unsafe.Pointer(&address)))
}
