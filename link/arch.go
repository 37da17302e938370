package link

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// baseline is the first architecture whose atomics have orderings.
var baseline = cuda.Arch{SM: 70}

// rustcDefault is what rustc before 1.97 sends when its user names no CPU.
// LLVM aborts on ordinary atomics there, and no current driver has such a GPU.
const rustcDefault = "sm_30"

// chooseArchs makes a program for each architecture to link for.
func (l *linker) chooseArchs(ctx context.Context) error {
	archs, err := l.requestedArchs()
	if err != nil {
		return err
	}
	if l.Emit.isHost() {
		archs = hostArchs(archs)
	}
	if len(archs) == 0 && len(l.units) > 0 && (l.DefaultArch == "" || l.DefaultArch == rustcDefault) {
		if archs, err = l.sharedArchs(); err != nil {
			return err
		}
	}
	if len(archs) == 0 {
		arch, err := l.defaultArch()
		if err != nil {
			return err
		}
		archs = append(archs, arch)
	}
	if len(archs) > 1 && !l.Emit.holdsManyArchs() {
		return usage(fmt.Sprintf("--emit %s holds one architecture, and %d are asked for", l.Emit, len(archs)), "give one --arch, or use --emit fatbin")
	}
	if l.Emit == Cubin && archs[0].Virtual {
		return usage(archs[0].String()+" names PTX, and a cubin holds machine code", "use --arch "+archs[0].Real().String())
	}
	for _, arch := range archs {
		p := &program{linker: l, arch: arch}
		if err := p.judgeArch(ctx); err != nil {
			return err
		}
		l.programs = append(l.programs, p)
	}
	l.say("linking for " + cuda.JoinArchs(archs))
	return l.checkToolkit()
}

func (l *linker) requestedArchs() ([]cuda.Arch, error) {
	var archs []cuda.Arch
	for _, name := range l.Archs {
		if name == "native" {
			native, err := nativeArchs()
			if err != nil {
				return nil, err
			}
			archs = append(archs, native...)
			continue
		}
		arch, err := parseArch(name)
		if err != nil {
			return nil, err
		}
		archs = append(archs, arch)
	}
	slices.SortFunc(archs, cuda.Arch.Compare)
	return slices.Compact(archs), nil
}

func parseArch(name string) (cuda.Arch, error) {
	arch, err := cuda.ParseArch(name)
	if err != nil {
		return arch, archError(err)
	}
	return arch, nil
}

// archError presents an error of package cuda about the name of an architecture.
func archError(err error) *Error {
	message, help, _ := strings.Cut(err.Error(), "; ")
	return usage(message, help)
}

// defaultArch returns the caller's default, or else the highest among the inputs.
func (l *linker) defaultArch() (cuda.Arch, error) {
	if l.DefaultArch != "" && l.DefaultArch != rustcDefault {
		return parseArch(l.DefaultArch)
	}
	highest := baseline
	for _, m := range l.modules {
		if arch, ok := cuda.ScanArch(m.arch()); ok && arch.Compare(highest) > 0 && (l.DefaultArch == "" || !m.isIR() && !m.lazy) {
			highest = arch
		}
	}
	return highest, nil
}

// arch returns the architecture that a module was compiled for, if it matters.
func (m *module) arch() string {
	switch {
	case m.ptx != nil:
		return m.ptx.Target
	case m.bitcode != nil && !m.isStandardLibrary():
		cpu, _ := m.bitcode.Target()
		return cpu
	}
	return ""
}
