package inspect

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Sizes says where a file's bytes of GPU code are.
type Sizes struct {
	Archs   []ArchSize   `json:"archs"`
	Kernels []KernelSize `json:"kernels"` // the largest first
}

// An ArchSize sums the images of one kind for one architecture.
type ArchSize struct {
	Arch         string `json:"arch"`
	Kind         Kind   `json:"kind"`
	Images       int    `json:"images"`
	Size         int64  `json:"size"`
	UnpackedSize int64  `json:"unpacked_size"`
}

// A KernelSize sums a kernel's copies of one kind for one architecture, unpacked.
type KernelSize struct {
	Name      string `json:"name"`
	Demangled string `json:"demangled"`
	Arch      string `json:"arch"`
	Kind      Kind   `json:"kind"`
	Size      int64  `json:"size"`
}

// Measure sets the file's Sizes.
func (it *Item) Measure() {
	type key struct {
		kernel, arch string
		kind         Kind
	}
	archs, kernels := map[key]ArchSize{}, map[key]KernelSize{}
	for image := range it.All() {
		if len(image.Members) > 0 || len(image.Archs) == 0 && !strings.HasPrefix(image.Target, "nvptx") {
			continue
		}
		at := key{arch: strings.Join(image.Archs, ","), kind: image.Kind}
		sum := archs[at]
		archs[at] = ArchSize{at.arch, at.kind, sum.Images + 1, sum.Size + image.Size, sum.UnpackedSize + image.UnpackedSize}
		for _, k := range image.Kernels {
			if at.kernel = k.Name; k.size > 0 {
				kernels[at] = KernelSize{k.Name, k.Demangled, at.arch, at.kind, kernels[at].Size + k.size}
			}
		}
	}
	it.Sizes = &Sizes{slices.AppendSeq([]ArchSize{}, maps.Values(archs)), slices.AppendSeq([]KernelSize{}, maps.Values(kernels))}
	slices.SortFunc(it.Sizes.Archs, func(a, b ArchSize) int { return cmp.Or(compareArchs(a.Arch, b.Arch), cmp.Compare(a.Kind, b.Kind)) })
	slices.SortFunc(it.Sizes.Kernels, func(a, b KernelSize) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Name, b.Name), compareArchs(a.Arch, b.Arch), cmp.Compare(a.Kind, b.Kind))
	})
}

func compareArchs(a, b string) int {
	first, _ := target.ScanArch(a)
	second, _ := target.ScanArch(b)
	return cmp.Or(first.Compare(second), strings.Compare(a, b))
}

// WriteSizes writes two tables for each file, which has been measured.
func WriteSizes(w io.Writer, files []*Item, style text.Style) error {
	out := bufio.NewWriter(w)
	for i, file := range slices.DeleteFunc(slices.Clone(files), func(it *Item) bool { return it.Kind == Unknown }) {
		if i > 0 {
			fmt.Fprintln(out)
		}
		var code int64
		for _, a := range file.Sizes.Archs {
			code += a.Size
		}
		fmt.Fprintf(out, "%s: %s, with %s of GPU code\n", file.Path(), sizeCell(file.Size), sizeCell(code))
		const archRow, kernelRow = "%-8s  %-7s  %6s  %8s  %8s", "%-8s  %-7s  %8s  %s"
		if len(file.Sizes.Archs) > 0 {
			fmt.Fprintf(out, "\n%s\n", style.Bold(fmt.Sprintf(archRow, "ARCH", "KIND", "IMAGES", "STORED", "UNPACKED")))
		}
		for _, a := range file.Sizes.Archs {
			fmt.Fprintf(out, archRow+"\n", text.Printable(cmp.Or(a.Arch, "any")), a.Kind, fmt.Sprint(a.Images), sizeCell(a.Size), sizeCell(a.UnpackedSize))
		}
		if len(file.Sizes.Kernels) > 0 {
			fmt.Fprintf(out, "\n%s\n", style.Bold(fmt.Sprintf(kernelRow, "ARCH", "KIND", "UNPACKED", "KERNEL")))
		}
		for _, k := range file.Sizes.Kernels {
			fmt.Fprintf(out, kernelRow+"\n", text.Printable(k.Arch), k.Kind, sizeCell(k.Size), text.Printable(k.Demangled))
		}
	}
	return out.Flush()
}
