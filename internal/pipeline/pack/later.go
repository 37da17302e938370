package pack

import (
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/pipeline/assemble"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/text"
)

// On a GPU that a device link has no machine code for, the driver links the PTX in the objects of nvcc and of clang's
// old driver. It finds nothing else, and it has nvlink's faults. Where either matters, the link must hold PTX of its own.

// A Fallback says how the driver's own link of a program would go.
type Fallback struct {
	// Fault says why it would fail or be wrong, or is empty.
	Fault string
	// IsLikeNVCC is set if nvcc could have made this device link, with the same fault.
	IsLikeNVCC bool
}

// JudgeFallback looks at the programs of a device link.
func JudgeFallback(set *input.Set, programs []Program) Fallback {
	f, hostOf := Fallback{IsLikeNVCC: true}, map[input.Origin]*input.Host{}
	isPTX := func(image *input.Image) bool { return image.Kind == fatbin.PTX }
	for _, source := range set.Sources {
		if hostOf[source.Origin] = source.Host; source.Host != nil && source.Host.IsPartialLink() && slices.ContainsFunc(source.Images, isPTX) {
			f.Fault = "the driver would not find the PTX that an earlier link put in " + source.String()
		}
	}
	for _, p := range programs {
		tables := map[string]string{}
		for _, m := range p.Linked {
			host := hostOf[m.Origin]
			if m != p.Runtime && (host == nil || len(host.Modules) == 0) {
				if f.Fault == "" {
					f.Fault = "the driver would not find the code of " + m.String()
				}
				f.IsLikeNVCC = f.IsLikeNVCC && !m.IsIR() && host == nil
			}
			for _, s := range m.Symbols {
				if !s.Localized {
					continue
				}
				if other, seen := tables[s.Name]; seen && other != s.Value && f.Fault == "" {
					f.Fault = "the driver would keep one of two different tables called " + text.Printable(s.Name)
				}
				tables[s.Name] = s.Value
			}
		}
		if f.Fault == "" && (p.IsPadded || p.Module != nil && slices.ContainsFunc(p.Module.Symbols, assemble.IsOverAligned)) {
			f.Fault = "the driver may misalign dynamic shared memory"
		}
		if f.Fault == "" && p.HasDeepStack {
			f.Fault = "the driver would give a kernel too little stack"
		}
	}
	return f
}
