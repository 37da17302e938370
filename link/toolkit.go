package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// needToolkit returns the CUDA toolkit, or an error that says why the link needs one.
func (l *linker) needToolkit(why string) (*cuda.Toolkit, error) {
	toolkit, err := l.toolkit()
	if err != nil {
		message, help, _ := strings.Cut(err.Error(), "; ")
		return nil, &Error{Message: message, Notes: []string{why}, Help: cmp.Or(help, cuda.InstallHelp)}
	}
	return toolkit, nil
}

// checkToolkit fails a link to machine code before it compiles anything, if the
// toolkit could not finish it.
func (l *linker) checkToolkit() error {
	if !l.Emit.isMachineCode() {
		return nil
	}
	toolkit, err := l.needToolkit("--emit " + string(l.Emit) + " needs its tools; --emit ptx does not")
	if err != nil {
		return err
	}
	for _, p := range l.programs {
		if !p.arch.Virtual {
			err = errors.Join(err, p.suitToolkit(toolkit))
		}
	}
	return err
}

// suitToolkit makes sure that the toolkit builds for p's architecture, by
// raising one that the user did not ask for.
func (p *program) suitToolkit(toolkit *cuda.Toolkit) error {
	if lowest := toolkit.LowestArch(); len(p.Archs) == 0 && p.arch.SM < lowest.SM {
		p.raiseArch(lowest, fmt.Sprintf("the oldest that CUDA %s builds for", toolkit.Version))
	}
	if renamed := toolkit.NameFor(p.arch); len(p.Archs) == 0 && renamed != p.arch {
		p.raiseArch(renamed, fmt.Sprintf("which is CUDA %s's name for that GPU", toolkit.Version))
	}
	if err := toolkit.CheckArch(p.arch); err != nil {
		message, help, _ := strings.Cut(err.Error(), "; ")
		return &Error{Message: message, Help: help}
	}
	return nil
}

// suitLibraries raises an architecture that no one chose to that of the PTX
// which libraries brought, so that their users need no flag.
func (p *program) suitLibraries() {
	if len(p.Archs) > 0 || p.arch != baseline {
		return
	}
	var newest *module
	highest := p.arch
	for _, m := range p.linked {
		if arch, ok := cuda.ScanArch(m.arch()); ok && m.ptx != nil && arch.Compare(highest) > 0 {
			newest, highest = m, arch
		}
	}
	if newest != nil {
		p.raiseArch(highest, "which "+newest.short()+" needs")
	}
}

func (p *program) raiseArch(arch cuda.Arch, why string) {
	p.warn(&Error{
		Message: fmt.Sprintf("linking for %s, %s, in place of %s", arch, why, p.arch),
		Help:    "choose an architecture with --arch (in Rust, -C target-cpu)",
	})
	p.arch = arch
}

// nativeArchs returns the architectures of this machine's GPUs.
func nativeArchs() ([]cuda.Arch, error) {
	devices, err := driver.Devices()
	if err == nil && len(devices) == 0 {
		err = errors.New("the driver sees no GPU")
	}
	if err != nil {
		return nil, &Error{Message: "--arch native: " + err.Error(), Help: "name the architecture of the GPU that will run the code, such as --arch sm_90"}
	}
	archs := make([]cuda.Arch, len(devices))
	for i, device := range devices {
		if archs[i], err = parseArch(device.Arch()); err != nil {
			return nil, err
		}
	}
	return archs, nil
}

// toolError presents the failure of one of the toolkit's programs. It passes on
// nil and a cancellation.
func toolError(message string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	e := &Error{Message: message, Help: "-v prints each command, and --save-temps keeps the files that it read"}
	for line := range strings.Lines(err.Error()) {
		e.Notes = append(e.Notes, strings.TrimSpace(line))
	}
	_, ran := errors.AsType[*tool.Error](err)
	if missing, ok := errors.AsType[*cuda.MissingError](err); ok && !ran {
		e.Help = missing.Help()
	}
	return e
}
