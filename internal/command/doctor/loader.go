package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A loader picks from each image of a file as a driver would, for one GPU.
type loader struct {
	gpu      target.Arch
	platform Platform
	inHost   bool // the images are inside a program, a library or an object
	// unlinked are the relocatable fatbins, which stay in a program after its device link.
	unlinked []*inspect.Item
	compiled []compiledPTX
}

// compiledPTX is PTX that the driver would compile, whole or to link with more.
type compiledPTX struct {
	*inspect.Item
	relocatable bool
}

// load judges all of a file's images. Each is loaded on its own, so those that have no code for
// the GPU stop only their own kernels. Libraries have many such, and never launch them there.
func (l *loader) load(images []*inspect.Item) (findings []Finding, partly bool) {
	var foreign []*inspect.Item
	loaded := map[string]bool{}
	for _, image := range images {
		found, hasCode := l.pick(image, false)
		if !hasCode {
			found, hasCode = l.linkAgain(image)
		}
		if findings = append(findings, found...); !hasCode {
			foreign = append(foreign, image)
			continue
		}
		for _, name := range kernels(image) {
			loaded[name] = true
		}
	}
	lost := slices.DeleteFunc(kernels(foreign...), func(name string) bool { return loaded[name] })
	switch {
	case len(foreign) == len(images) && len(lost) == 0 && l.inHost:
		// nvcc adds an empty device link, for its default architecture, to all that it links.
		return []Finding{{Note, "none of its fatbins holds a kernel, so any that it has are packed in a way of its own, and were not checked", "its maker says which GPUs those are for"}}, false
	case len(foreign) == len(images) || len(loaded) == 0 && len(lost) > 0:
		for _, image := range foreign {
			findings = append(findings, l.noCode(image))
		}
	case len(lost) > 0:
		return append(findings, l.forOtherGPUs(foreign, lost)), true
	}
	return findings, false
}

// kernels returns the distinct names of the images' kernels, sorted.
func kernels(images ...*inspect.Item) (names []string) {
	for _, image := range images {
		for it := range image.All() {
			for _, k := range it.Kernels {
				names = append(names, k.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// forms returns an image's cubins, and then its PTX from the latest target down, as the driver tries them.
func forms(image *inspect.Item) (all []*inspect.Item) {
	for _, kind := range []inspect.Kind{inspect.PTX, inspect.Cubin} {
		start := len(all)
		for it := range image.All() {
			if it.Kind == kind && len(it.Archs) > 0 {
				all = append(all, it)
			}
		}
		slices.SortStableFunc(all[start:], func(a, b *inspect.Item) int { return archOf(a).Compare(archOf(b)) })
	}
	slices.Reverse(all)
	return all
}

func archOf(form *inspect.Item) target.Arch {
	arch, _ := target.ScanArch(form.Archs[0])
	return arch
}

// pick returns no problem if some form of the image loads, and otherwise what is wrong with the last that is for the GPU.
func (l *loader) pick(image *inspect.Item, relocatable bool) (findings []Finding, hasCode bool) {
	for _, form := range forms(image) {
		runs := form.Kind == inspect.PTX && archOf(form).PTXRunsOn(l.gpu) || form.Kind == inspect.Cubin && archOf(form).CubinRunsOn(l.gpu)
		if !runs && !l.gpu.IsZero() {
			continue
		}
		findings, hasCode = l.checkVersions(form), true
		if len(form.Unresolved) > 0 && !relocatable {
			findings = append(findings, Finding{
				Problem, fmt.Sprintf("%s has unresolved externs: %s", form.Path(), listNames(form.Unresolved)),
				"link it with the code that defines them: ptxlink FILE LIBRARY -o OUT",
			})
		}
		if !HasProblem(findings) {
			if form.Kind == inspect.PTX {
				l.compiled = append(l.compiled, compiledPTX{form, relocatable})
			}
			break
		}
	}
	return findings, hasCode
}

// linkAgain follows the driver, which repeats a device link that has no code for the GPU from the
// relocatable fatbins that went into it. Those are told by their kernels. One with none may be any link's.
func (l *loader) linkAgain(image *inspect.Item) (findings []Finding, hasCode bool) {
	linked, before := kernels(image), len(l.compiled)
	isLinked := func(name string) bool { _, found := slices.BinarySearch(linked, name); return found }
	var inputs []*inspect.Item
	for _, it := range l.unlinked {
		if own := kernels(it); len(own) == 0 || slices.ContainsFunc(own, isLinked) {
			inputs, hasCode = append(inputs, it), hasCode || len(own) > 0
		}
	}
	for _, it := range inputs {
		if !hasCode {
			break
		}
		var found []Finding
		found, hasCode = l.pick(it, true)
		findings = append(findings, found...)
	}
	if !hasCode {
		l.compiled = l.compiled[:before]
		return nil, false
	}
	if missing := l.undefined(l.compiled[before:]); len(missing) > 0 {
		return append(findings, Finding{
			Problem, fmt.Sprintf("%s has no code for %s, and the driver cannot link its inputs, which lack %s", image.Path(), l.gpu, listNames(missing)),
			fmt.Sprintf("device-link it again with --arch %s", l.gpu),
		}), true
	}
	return append(findings, Finding{
		Note, fmt.Sprintf("%s has no code for %s, so the driver will compile and link its inputs when it loads", image.Path(), l.gpu),
		fmt.Sprintf("to spare that time, build it with --arch %s", l.gpu),
	}), true
}

// undefined returns what some PTX uses and no relocatable fatbin defines. cudadevrt may come only with the host link.
func (l *loader) undefined(pieces []compiledPTX) (names []string) {
	defined := map[string]bool{}
	for _, image := range l.unlinked {
		for it := range image.All() {
			for _, name := range it.Exports {
				defined[name] = true
			}
		}
	}
	for _, piece := range pieces {
		for _, name := range piece.Unresolved {
			if !defined[name] && !strings.HasPrefix(strings.TrimPrefix(name, "__"), "cuda") {
				defined[name], names = true, append(names, name)
			}
		}
	}
	return names
}

func describeForms(images ...*inspect.Item) (has []string) {
	for _, image := range images {
		for _, form := range slices.Backward(forms(image)) {
			if name := fmt.Sprintf("%s for %s", form.Kind, form.Archs[0]); !slices.Contains(has, name) {
				has = append(has, name)
			}
		}
	}
	return has
}

func (l *loader) noCode(image *inspect.Item) Finding {
	has := describeForms(image)
	if has == nil {
		return Finding{Problem, image.Path() + " has neither PTX nor a cubin", "finish its device link"}
	}
	return Finding{
		Problem, fmt.Sprintf("%s has no code for %s, only %s", image.Path(), l.gpu, list(has)),
		fmt.Sprintf("build it with --arch %s; PTX runs on later GPUs too, and a cubin only within its generation", l.gpu),
	}
}

func (l *loader) forOtherGPUs(images []*inspect.Item, lost []string) Finding {
	return Finding{
		Note, fmt.Sprintf("some kernels have no code for %s, only %s\n%s", l.gpu, list(describeForms(images...)), listNames(lost)),
		fmt.Sprintf("only a launch of one of them fails; if the program makes one on this GPU, build them with --arch %s", l.gpu),
	}
}

func (l *loader) checkVersions(it *inspect.Item) []Finding {
	driver := l.platform.Driver
	version, isPTX := target.ParsePTX(it.PTXVersion)
	toolkit, _ := target.ParseCUDA(it.CUDAVersion)
	switch arch := archOf(it); {
	case isPTX && version.Compare(arch.MinPTX()) < 0:
		return []Finding{{
			Problem, fmt.Sprintf("%s is PTX %s, which is too old to have the target %s", it.Path(), version, arch),
			fmt.Sprintf("raise its .version to %s", arch.MinPTX()),
		}}
	case driver.IsZero():
	case isPTX && version.Compare(target.MaxPTX(driver)) > 0:
		return []Finding{l.platform.tooOld(
			fmt.Sprintf("%s is PTX %s, but the driver reads up to %s", it.Path(), version, target.MaxPTX(driver)),
			fmt.Sprintf("update to %s, or build it with CUDA %s or older", target.DriverFor(target.ReleaseFor(version)), driver),
		)}
	case toolkit.Major > driver.Major: // within a major release, any driver loads any cubin
		return []Finding{l.platform.tooOld(
			fmt.Sprintf("%s was built with CUDA %s, but the driver supports %s", it.Path(), toolkit, driver),
			fmt.Sprintf("update to %s, or build it with CUDA %d", target.DriverFor(target.CUDA{Major: toolkit.Major}), driver.Major),
		)}
	}
	return nil
}

func listNames(names []string) string {
	plain := slices.Clone(names)
	for i := range min(len(plain), listed) {
		plain[i] = text.Demangle(plain[i])
	}
	return list(plain)
}
