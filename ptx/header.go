package ptx

import (
	"fmt"
	"slices"
)

// header marks the units in use, and reconciles their versions and targets.
func (l *linker) header() *Module {
	for _, n := range l.kept {
		n.unit.used = true
	}
	used := slices.DeleteFunc(slices.Clone(l.units), func(u *unit) bool { return !u.used })
	if len(used) == 0 {
		used = l.units[:1]
	}
	out := &Module{Producer: "ptxlink", Version: l.MinVersion, Target: l.Target}
	if out.Target == "" {
		out.Target = highestTarget(used)
	}
	want, ok := parseArch(out.Target)
	if !ok {
		l.errs = append(l.errs, fmt.Errorf("%q is not an architecture such as sm_90", out.Target))
		return out
	}
	// A family's instructions need the suffix in .target, though not in ptxas's -arch.
	asked := out.Target
	if want.suffix == "" && slices.ContainsFunc(used, func(u *unit) bool {
		have, _ := parseArch(u.Module.Target)
		return have.suffix == "f"
	}) {
		out.Target += "f"
	}
	out.Version = newer(out.Version, l.versionFor(out.Target))
	for _, u := range used {
		m := u.Module
		if have, _ := parseArch(m.Target); !have.fits(want) {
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
		out.Version = newer(out.Version, m.Version)
		out.targetOptions = append(out.targetOptions, m.targetOptions...)
		out.pragmas = append(out.pragmas, m.pragmas...)
	}
	slices.Sort(out.targetOptions)
	slices.Sort(out.pragmas)
	out.targetOptions, out.pragmas = slices.Compact(out.targetOptions), slices.Compact(out.pragmas)
	return out
}

// versionFor returns a version that has target. For one that is newer than this
// package, only an input can tell.
func (l *linker) versionFor(target string) Version {
	version, known := MinVersion(target)
	if i := slices.IndexFunc(l.units, func(u *unit) bool { return u.Module.Target == target }); !known && i >= 0 {
		return l.units[i].Module.Version
	}
	return version
}

func (m *Module) textureMode() string {
	if slices.Contains(m.targetOptions, "texmode_independent") {
		return "texmode_independent"
	}
	return "texmode_unified"
}

// highestTarget returns the lowest target that all the units fit, if there is one.
func highestTarget(units []*unit) string {
	var best arch
	for _, u := range units {
		a, _ := parseArch(u.Module.Target)
		best.number = max(best.number, a.number)
		if a.suffix != "" && best.suffix != "a" {
			best.suffix = a.suffix
		}
	}
	if best.suffix != "" {
		// Name a target that some input has, so that an error blames another input.
		for _, u := range units {
			if a, _ := parseArch(u.Module.Target); a.suffix == "a" {
				if a.gpu() != best.number { // or else it is the older name of the same GPU
					best = a
				}
				break
			}
		}
	}
	return fmt.Sprintf("sm_%d%s", best.number, best.suffix)
}
