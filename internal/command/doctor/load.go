package doctor

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
)

// A Verdict says whether a file will load on one GPU.
type Verdict struct {
	GPU      GPU       // zero if the architecture is unknown
	Findings []Finding // it will, unless one is a problem
	Partly   bool      // some of its kernels are for other GPUs
	Tried    bool      // the driver itself was asked
}

// A File is what there is to judge.
type File struct {
	*inspect.Item
	Data []byte
	PTX  *PTXStore
}

// CheckFile judges a file for each GPU of the platform. ptxas is asked about the PTX
// that the driver would compile. Where this machine has the GPU, the driver has the last word.
func CheckFile(ctx context.Context, file File, t Tools, p Platform) []Verdict {
	all := loadable(file.Item)
	images := slices.DeleteFunc(slices.Clone(all), awaitsLink)
	unlinked := slices.DeleteFunc(all, func(it *inspect.Item) bool { return !awaitsLink(it) })
	if findings := checkLoadable(file, len(images), len(unlinked), t); findings != nil {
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
		l := loader{gpu: gpu.Arch, platform: p, inHost: file.Kind == inspect.Object, unlinked: unlinked}
		v := Verdict{GPU: gpu}
		v.Findings, v.Partly = l.load(images)
		if p.Here && len(p.GPUs) == 0 {
			v.Findings = append(v.Findings, Finding{Problem, "this machine has no GPU to load it on", askElsewhere})
		}
		if !HasProblem(v.Findings) && gpu.device != nil && len(images) == 1 && images[0] == file.Item {
			if findings, tried := tryLoad(gpu, file.Data); tried {
				v.Findings, v.Tried = findings, true
			}
		}
		if !HasProblem(v.Findings) && !v.Tried {
			v.Findings = append(file.PTX.askPtxas(ctx, l.compiled, gpu.Arch, t.Toolkits), v.Findings...)
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// loadable returns what the driver would be handed: fatbins, and PTX and cubins outside them.
func loadable(it *inspect.Item) (images []*inspect.Item) {
	holdsFatbins := len(it.Members) > 0 && it.Members[0].Kind == inspect.Fatbin
	if it.Kind == inspect.PTX || it.Kind == inspect.Cubin || it.Kind == inspect.Fatbin && !holdsFatbins {
		return []*inspect.Item{it}
	}
	for _, member := range it.Members {
		images = append(images, loadable(member)...)
	}
	return images
}

func awaitsLink(it *inspect.Item) bool { return it.Kind == inspect.Fatbin && it.Relocatable }

// checkLoadable finds what keeps a file from loading on any machine.
func checkLoadable(file File, images, unlinked int, t Tools) []Finding {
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
	case images+unlinked == 0:
		return []Finding{{Problem, "it holds no GPU code", "give the PTX, cubin or fatbin that the program loads, or the program itself"}}
	case images == 0:
		return []Finding{{Problem, "its device code is relocatable, and awaits a device link", "link it first: ptxlink FILE --emit object -o dlink.o"}}
	case file.Kind == inspect.PTX && !isPlainText(file.Data):
		return []Finding{{Problem, "it is UTF-16, or has a byte order mark or other text that is not ASCII, which the driver refuses even in a comment", "have it rewritten: ptxlink FILE -o kernels.ptx"}}
	}
	return nil
}

func isPlainText(data []byte) bool {
	return !slices.ContainsFunc(bytes.TrimRight(data, "\x00"), func(c byte) bool { return c == 0 || c >= utf8.RuneSelf })
}

// listed is how many of a list's items are named.
const listed = 12

func list(items []string) string {
	if len(items) > listed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:listed], ", "), len(items)-listed)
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
