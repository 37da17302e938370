package doctor

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// A Verdict says whether a file will load on one GPU.
type Verdict struct {
	GPU      GPU       // zero if the architecture is unknown
	Findings []Finding // none if it will
	Tried    bool      // the driver itself was asked
}

// CheckFile judges a file, given its description and its bytes, for each GPU of
// the platform. Where this machine has the GPU, the driver has the last word.
func CheckFile(file *inspect.Item, data []byte, t Tools, p Platform) []Verdict {
	images := loadable(file)
	if findings := checkLoadable(file, images, data, t); findings != nil {
		return []Verdict{{Findings: findings}}
	}
	gpus := p.GPUs
	if len(gpus) == 0 {
		gpus = []GPU{{}}
	}
	var verdicts []Verdict
	for _, gpu := range gpus {
		if slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.GPU.Arch == gpu.Arch }) {
			continue
		}
		v := Verdict{GPU: gpu}
		for _, image := range images {
			v.Findings = append(v.Findings, checkImage(image, gpu.Arch, p.Driver)...)
		}
		if p.Here && len(p.GPUs) == 0 {
			v.Findings = append(v.Findings, Finding{Problem, "this machine has no GPU to load it on", askElsewhere})
		}
		if len(v.Findings) == 0 && gpu.device != nil && len(images) == 1 && images[0] == file {
			v.Findings, v.Tried = tryLoad(gpu, data)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// loadable returns what the driver would be handed: fatbins, and PTX and cubins
// outside them. Relocatable fatbins stay in a program after its device link, so
// they count only where there is nothing else.
func loadable(it *inspect.Item) []*inspect.Item {
	holdsFatbins := len(it.Members) > 0 && it.Members[0].Kind == inspect.Fatbin
	if it.Kind == inspect.PTX || it.Kind == inspect.Cubin || it.Kind == inspect.Fatbin && !holdsFatbins {
		return []*inspect.Item{it}
	}
	var images []*inspect.Item
	for _, member := range it.Members {
		images = append(images, loadable(member)...)
	}
	if linked := slices.DeleteFunc(slices.Clone(images), awaitsLink); len(linked) > 0 {
		return linked
	}
	return images
}

func awaitsLink(it *inspect.Item) bool { return it.Kind == inspect.Fatbin && it.Relocatable }

// checkLoadable finds what keeps a file from loading on any machine.
func checkLoadable(file *inspect.Item, images []*inspect.Item, data []byte, t Tools) []Finding {
	var bitcode *inspect.Item // the newest for a GPU
	for it := range file.All() {
		if strings.HasPrefix(it.Target, "nvptx") && (bitcode == nil || it.LLVMVersion > bitcode.LLVMVersion) {
			bitcode = it
		}
	}
	switch {
	case bitcode != nil:
		findings := []Finding{{Problem, "it holds LLVM IR, which no driver loads", "link it first: ptxlink FILE -o kernels.ptx"}}
		if bitcode.LLVMVersion > t.newestLLVM() {
			findings = append(findings, Finding{
				Problem, fmt.Sprintf("%s is LLVM %d bitcode, which no LLVM here can read", bitcode.Path(), bitcode.LLVMVersion),
				fmt.Sprintf(installLLVM, bitcode.LLVMVersion),
			})
		}
		return findings
	case len(images) == 0:
		return []Finding{{Problem, "it holds no GPU code", "give the PTX, cubin or fatbin that the program loads, or the program itself"}}
	case awaitsLink(images[0]):
		return []Finding{{Problem, "its device code is relocatable, and awaits a device link", "link it first: ptxlink FILE --emit object -o dlink.o"}}
	case file.Kind == inspect.PTX && !isPlainText(data):
		return []Finding{{Problem, "it is UTF-16, or has a byte order mark or other text that is not ASCII, which the driver refuses even in a comment", "have it rewritten: ptxlink FILE -o kernels.ptx"}}
	}
	return nil
}

func isPlainText(data []byte) bool {
	return !slices.ContainsFunc(bytes.TrimRight(data, "\x00"), func(c byte) bool { return c == 0 || c >= utf8.RuneSelf })
}

// checkImage returns nothing if some form of the image loads, and otherwise what
// is wrong with the forms that come closest.
func checkImage(image *inspect.Item, gpu target.Arch, driver target.CUDA) []Finding {
	forms := []*inspect.Item{image}
	if image.Kind == inspect.Fatbin {
		forms = image.Members
	}
	var has []string
	var findings []Finding
	for _, form := range forms {
		if form.Kind != inspect.PTX && form.Kind != inspect.Cubin {
			continue
		}
		arch, _ := target.ScanArch(form.Archs[0])
		has = append(has, fmt.Sprintf("%s for %s", form.Kind, form.Archs[0]))
		runs := form.Kind == inspect.PTX && arch.PTXRunsOn(gpu) || form.Kind == inspect.Cubin && arch.CubinRunsOn(gpu)
		if !runs && !gpu.IsZero() {
			continue
		}
		if findings = checkCode(form, arch, driver); findings == nil {
			return nil
		}
	}
	switch {
	case findings != nil:
		return findings
	case has == nil:
		return []Finding{{Problem, image.Path() + " has neither PTX nor a cubin", "finish its device link"}}
	}
	return []Finding{{
		Problem, fmt.Sprintf("%s has no code for %s, only %s", image.Path(), gpu, list(has)),
		fmt.Sprintf("build it with --arch %s; PTX runs on later GPUs too, and a cubin only within its generation", gpu),
	}}
}

func checkCode(it *inspect.Item, arch target.Arch, driver target.CUDA) (findings []Finding) {
	if len(it.Unresolved) > 0 {
		names := make([]string, len(it.Unresolved))
		for i, name := range it.Unresolved {
			names[i] = text.Demangle(name)
		}
		findings = append(findings, Finding{
			Problem, fmt.Sprintf("%s has unresolved externs: %s", it.Path(), list(names)),
			"link it with the code that defines them: ptxlink FILE LIBRARY -o OUT",
		})
	}
	version, isPTX := target.ParsePTX(it.PTXVersion)
	toolkit, _ := target.ParseCUDA(it.CUDAVersion)
	switch {
	case isPTX && version.Compare(arch.MinPTX()) < 0:
		findings = append(findings, Finding{
			Problem, fmt.Sprintf("%s is PTX %s, which is too old to have the target %s", it.Path(), version, arch),
			fmt.Sprintf("raise its .version to %s", arch.MinPTX()),
		})
	case driver.IsZero():
	case isPTX && version.Compare(target.MaxPTX(driver)) > 0:
		findings = append(findings, Finding{
			Problem, fmt.Sprintf("%s is PTX %s, but the driver reads up to %s", it.Path(), version, target.MaxPTX(driver)),
			fmt.Sprintf("update to %s, or build it with CUDA %s or older", target.DriverFor(target.ReleaseFor(version)), driver),
		})
	case toolkit.Major > driver.Major: // within a major release, any driver loads any cubin
		findings = append(findings, Finding{
			Problem, fmt.Sprintf("%s was built with CUDA %s, but the driver supports %s", it.Path(), toolkit, driver),
			fmt.Sprintf("update to %s, or build it with CUDA %d", target.DriverFor(target.CUDA{Major: toolkit.Major}), driver.Major),
		})
	}
	return findings
}

func list(items []string) string {
	const shown = 12
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// tryLoad runs nothing. A GPU that is too busy to give a context says nothing
// about the file.
func tryLoad(gpu GPU, image []byte) (findings []Finding, tried bool) {
	ctx, err := gpu.device.Open()
	if err != nil {
		return nil, false
	}
	defer ctx.Close()
	if _, err := ctx.Load(image); err != nil {
		return []Finding{{Problem, "the driver refuses it: " + err.Error(), "run ptxas or cuobjdump on it to learn more"}}, true
	}
	return nil, true
}
