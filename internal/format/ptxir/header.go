package ptxir

import (
	"fmt"
	"slices"

	"github.com/ptxlink/ptxlink/internal/target"
)

// header marks the sources in use, and reconciles their versions and targets.
func (l *linker) header() *Module {
	for _, n := range l.kept {
		n.source.used = true
	}
	used := slices.DeleteFunc(slices.Clone(l.sources), func(u *source) bool { return !u.used })
	if len(used) == 0 {
		used = l.sources[:1]
	}
	out := &Module{Producer: "ptxlink", Version: l.MinVersion, Target: l.Target}
	if out.Target == "" {
		out.Target = highestTarget(used)
	}
	want, ok := target.ScanArch(out.Target)
	if !ok {
		l.errs = append(l.errs, fmt.Errorf("%q is not an architecture such as sm_90", out.Target))
		return out
	}
	// A family's instructions need the suffix in .target, though not in ptxas's -arch.
	asked := out.Target
	if want.Suffix == 0 && slices.ContainsFunc(used, func(u *source) bool {
		have, _ := target.ScanArch(u.Module.Target)
		return have.Suffix == 'f'
	}) {
		out.Target += "f"
	}
	out.Version = target.Newer(out.Version, l.versionFor(out.Target))
	for _, u := range used {
		m := u.Module
		if have, _ := target.ScanArch(m.Target); !have.AssemblesFor(want) {
			l.errs = append(l.errs, &TargetError{u.Name, m.Target, asked})
		}
		if out.AddressSize == 0 {
			out.AddressSize = m.AddressSize
		} else if m.AddressSize != 0 && m.AddressSize != out.AddressSize {
			const bits = "%d-bit addresses"
			l.errs = append(l.errs, &TargetError{u.Name, fmt.Sprintf(bits, m.AddressSize), fmt.Sprintf(bits, out.AddressSize)})
		}
		if have, want := m.textureMode(), used[0].Module.textureMode(); have != want {
			l.errs = append(l.errs, &TargetError{u.Name, have, want})
		}
		out.Version = target.Newer(out.Version, m.Version)
		out.targetOptions = append(out.targetOptions, m.targetOptions...)
		out.pragmas = append(out.pragmas, m.pragmas...)
	}
	slices.Sort(out.targetOptions)
	slices.Sort(out.pragmas)
	out.targetOptions, out.pragmas = slices.Compact(out.targetOptions), slices.Compact(out.pragmas)
	return out
}

// versionFor returns a version that has arch. For one that is newer than this
// package, only an input can tell.
func (l *linker) versionFor(arch string) Version {
	version, known := MinVersion(arch)
	if i := slices.IndexFunc(l.sources, func(u *source) bool { return u.Module.Target == arch }); !known && i >= 0 {
		return l.sources[i].Module.Version
	}
	return version
}

func (m *Module) textureMode() string {
	if slices.Contains(m.targetOptions, "texmode_independent") {
		return "texmode_independent"
	}
	return "texmode_unified"
}

// highestTarget returns the lowest target that all the sources fit, if there is one.
func highestTarget(sources []*source) string {
	var best target.Arch
	for _, u := range sources {
		a, _ := target.ScanArch(u.Module.Target)
		best.SM = max(best.SM, a.SM)
		if a.Suffix != 0 && best.Suffix != 'a' {
			best.Suffix = a.Suffix
		}
	}
	if best.Suffix != 0 {
		// Name a target that some input has, so that an error blames another input.
		for _, u := range sources {
			if a, _ := target.ScanArch(u.Module.Target); a.Suffix == 'a' {
				if a.Renamed().SM != best.SM { // or else it is the older name of the same GPU
					best = a
				}
				break
			}
		}
	}
	return best.Real().String()
}
