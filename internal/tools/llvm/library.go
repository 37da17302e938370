//go:build linux || darwin

package llvm

import (
	"cmp"
	"errors"
	"iter"
	"os"
	"strings"
	"time"
	"unsafe"

	"github.com/ptxlink/ptxlink/internal/target"
)

// Values of the C API's enumerations.
const (
	externalLinkage            = 0
	availableExternallyLinkage = 1
	internalLinkage            = 8
	returnStatus               = 2
	severityError              = 0
	severityWarning            = 1
	assemblyFile               = 0
)

// verifiedDebugVersion is the "Debug Info Version" of the modules that LLVM verifies as it loads them.
const verifiedDebugVersion = 3

// A libraryRun is one job on libLLVM, in a context of its own.
type libraryRun struct {
	*api
	job                      *Job
	context, machine, module uintptr
	result                   Result
	buffer                   uintptr // holds the result's data
}

func (a *api) newRun(job *Job) *libraryRun {
	r := &libraryRun{api: a, job: job, context: a.contextCreate.call()}
	// The C API's handler is also called with remarks on every function, which no one has asked for.
	const filtered = 1
	cmp.Or(a.setFilteredHandler, a.setHandler).call(r.context, a.onDiagnostic, r.context, filtered)
	if a.useOpaquePointers != 0 {
		a.useOpaquePointers.call(r.context, 1) // or else the first module decides, and libdevice has typed ones
	}
	if job.SharesTypes && a.shareTypes != 0 {
		a.shareTypes.call(r.context)
	}
	return r
}

// diagnose takes what LLVM reports. Left to itself, LLVM 23 prints an error and
// goes on to make code that lacks whatever it could not compile.
func (a *api) diagnose(info, context uintptr) {
	severity := int32(a.severity.call(info))
	if severity != severityError && severity != severityWarning {
		return
	}
	description := a.describe.call(info)
	text := goString(description)
	a.disposeMessage.call(description)
	a.mu.Lock()
	defer a.mu.Unlock()
	if severity == severityWarning {
		_, _ = os.Stderr.WriteString("warning: " + text + "\n") // it fails only if the parent has gone
	} else if a.errors[context] == "" {
		a.errors[context] = "error: " + text
	}
}

// reported returns the error that LLVM has reported during this run, if any.
func (r *libraryRun) reported() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	text, ok := r.errors[r.context]
	if !ok {
		return nil
	}
	delete(r.errors, r.context)
	return errors.New(text)
}

func (r *libraryRun) dispose() {
	r.bufferDispose.call(r.buffer)
	r.contextDispose.call(r.context) // and its modules
	r.disposeMachine.call(r.machine)
}

func (r *libraryRun) run() error {
	for _, step := range []struct {
		name string
		run  func() error
	}{{stepMerge, r.merge}, {stepOptimise, r.optimise}, {stepEmit, r.output}} {
		start := time.Now()
		err := step.run()
		if err := cmp.Or(r.reported(), err); err != nil {
			return err
		}
		r.result.Steps = append(r.result.Steps, Step{Name: step.name, Start: start, End: time.Now()})
	}
	return nil
}

func (r *libraryRun) merge() error {
	r.machine = r.createMachine.call(r.target, uintptr(unsafe.Pointer(cString(target.Triple))),
		uintptr(unsafe.Pointer(cString(r.job.CPU))), uintptr(unsafe.Pointer(cString(r.job.Features))),
		uintptr(r.job.CodeGenLevel), 0, 0)
	borrowed := map[string]bool{}
	var err error
	if r.module, err = r.mergeAll(r.job.Modules, borrowed); err != nil {
		return err
	}
	if r.job.CPU != "" {
		r.setTriple.call(r.module, uintptr(unsafe.Pointer(cString(target.Triple))))
	}
	if r.job.Verified {
		return nil
	}
	r.setLinkages(borrowed)
	if r.verifiesEach() {
		return nil
	}
	return r.check(r.module) // the optimiser trusts its input, and can loop for ever on a broken module
}

// verifiesEach reports whether it is enough that each module is valid alone. LLVM
// sees to that as it loads one with debug information, and is slow at it.
func (r *libraryRun) verifiesEach() bool {
	return !r.job.Verified && r.job.Passes == "" && r.job.Output == PTX
}

func (r *libraryRun) check(module uintptr) error {
	var message uintptr
	if failed(r.verify.call(module, returnStatus, uintptr(unsafe.Pointer(&message)))) {
		return errors.New(goString(message))
	}
	r.disposeMessage.call(message)
	return nil
}

// mergeAll merges modules into the first. LLVM walks all that it has so far for each one that it
// adds, so those after the first few, which are the smallest, are merged in groups beforehand.
func (r *libraryRun) mergeAll(modules [][]byte, borrowed map[string]bool) (merged uintptr, err error) {
	if merged, err = r.parse(modules[0]); err != nil {
		return 0, err
	}
	for _, group := range mergeGroups(modules[1:]) {
		module, err := r.mergeAll(group, borrowed)
		if err != nil {
			return 0, err
		}
		// The linker would leave out those that the modules so far do not use.
		for v := range r.globals(module) {
			if int32(r.linkage.call(v)) == availableExternallyLinkage {
				borrowed[r.name(v)] = true
				r.setLinkage.call(v, externalLinkage)
			}
		}
		if failed(r.link.call(merged, module)) {
			return 0, errors.New("") // LLVM has reported why
		}
	}
	return merged, nil
}

// mergeGroups returns groups of about equal size, or of one module each if there are few.
func mergeGroups(modules [][]byte) (groups [][][]byte) {
	const fanIn = 8
	total := 0
	for _, m := range modules {
		total += len(m)
	}
	for start, end, size := 0, 0, 0; end < len(modules); {
		size, end = size+len(modules[end]), end+1
		if len(modules) <= fanIn || size*fanIn >= total || end == len(modules) {
			groups, start, size = append(groups, modules[start:end]), end, 0
		}
	}
	return groups
}

func (r *libraryRun) parse(data []byte) (module uintptr, err error) {
	var message uintptr
	buffer := r.bufferCopy.call(uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), uintptr(unsafe.Pointer(cString("input"))))
	if failed(r.parseIR.call(r.context, buffer, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&message)))) {
		return 0, errors.New(goString(message))
	}
	if r.verifiesEach() && uint32(r.debugVersion.call(module)) != verifiedDebugVersion {
		return module, r.check(module)
	}
	return module, nil
}

// setLinkages does what opt's internalize pass does. That takes its list from
// a command-line option, which all jobs in the process would share.
func (r *libraryRun) setLinkages(borrowed map[string]bool) {
	keep := make(map[string]bool, len(r.job.Keep))
	for _, name := range r.job.Keep {
		keep[name] = true
	}
	for v := range r.globals(r.module) {
		switch name := r.name(v); {
		case borrowed[name]:
			r.setLinkage.call(v, availableExternallyLinkage)
		case !r.job.KeepAll && !keep[name] && !strings.HasPrefix(name, "llvm.") && int32(r.isDeclaration.call(v)) == 0:
			r.setLinkage.call(v, internalLinkage)
		}
	}
}

func (a *api) globals(module uintptr) iter.Seq[uintptr] {
	return func(yield func(uintptr) bool) {
		for _, list := range [][2]function{{a.firstFunction, a.nextFunction}, {a.firstGlobal, a.nextGlobal}, {a.firstAlias, a.nextAlias}} {
			for v := list[0].call(module); v != 0; v = list[1].call(v) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func (a *api) name(value uintptr) string { return goString(a.valueName.call(value)) }

func (r *libraryRun) optimise() error {
	if err := r.runPipeline(r.job.GenericPasses, 0); err != nil {
		return err
	}
	return r.runPipeline(r.job.Passes, r.machine)
}

func (r *libraryRun) runPipeline(passes string, machine uintptr) error {
	if passes == "" {
		return nil
	}
	options := r.passOptions.call()
	defer r.disposePassOptions.call(options)
	if problem := r.runPasses.call(r.module, uintptr(unsafe.Pointer(cString(passes))), machine, options); problem != 0 {
		return errors.New(goString(r.errorMessage.call(problem)))
	}
	return nil
}

func (r *libraryRun) output() error {
	var buffer, message uintptr
	switch r.job.Output {
	case Text:
		message = r.print.call(r.module)
		r.result.Data = withoutModuleID([]byte(goString(message)))
		r.disposeMessage.call(message)
		return nil
	case Bitcode:
		buffer = r.writeBitcode.call(r.module)
	default:
		if failed(r.emit.call(r.machine, r.module, assemblyFile, uintptr(unsafe.Pointer(&message)), uintptr(unsafe.Pointer(&buffer)))) {
			return errors.New(goString(message))
		}
	}
	r.buffer, r.result.Data = buffer, cBytes(r.bufferStart.call(buffer), r.bufferSize.call(buffer))
	return nil
}
