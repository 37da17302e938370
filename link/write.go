package link

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/ptx"
)

// write writes the output, last, so that it is new only if all went well.
func (l *linker) write(context.Context) error {
	l.result.Kernels = l.programs[0].kernels()
	// libdevice and the device runtime have been read since the first check.
	if err := cmp.Or(l.files.mapped.Check(), l.checkOutputs()); err != nil {
		return err
	}
	if l.DryRun {
		return nil
	}
	if l.Map != "" {
		if err := l.writeMap(); err != nil {
			return err
		}
	}
	if l.DependencyFile != "" {
		if err := l.writeFile(l.DependencyFile, l.dependencies()); err != nil {
			return err
		}
	}
	if l.Output == "" {
		return nil
	}
	return l.writeFile(l.Output, l.result.Data)
}

func (p *program) kernels() (names []string) {
	for _, d := range p.live {
		if d.kind == kernel {
			names = append(names, d.output)
		}
	}
	if p.ptx != nil && p.assembly != "" {
		for _, s := range p.ptx.Symbols {
			if s.Kind == ptx.Kernel && s.Defined {
				names = append(names, s.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *linker) writeFile(path string, data []byte) error {
	if err := outfile.Write(l.ctx, path, data); err != nil {
		return &Error{Message: fmt.Sprintf("cannot write %s: %v", path, err), Help: "name a file in a folder that exists, is writable and has room"}
	}
	return nil
}

// dependencies returns a rule in the dialect that both make and ninja read.
func (l *linker) dependencies() []byte {
	escape := strings.NewReplacer(" ", `\ `, "\t", "\\\t", "#", `\#`, "$", "$$", ":", `\:`, "\n", "?").Replace
	rule, empty := escape(l.Output)+":", ""
	for _, f := range l.files.list() {
		rule += " \\\n  " + escape(f.path)
		empty += "\n" + escape(f.path) + ":\n" // so that a file which has gone stops no build
	}
	return []byte(rule + "\n" + empty)
}
