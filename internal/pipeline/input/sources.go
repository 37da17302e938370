package input

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/target"
)

// An Image is a source's code for one architecture.
type Image struct {
	Kind fatbin.Kind
	Arch target.Arch
	// Options are those that it was compiled with, for ptxas.
	Options string
	// Open unpacks the code: for nvlink, or else for our own PTX linker.
	Open func(forNvlink bool) (*Module, error)
}

// MachineCode is a module that nvlink links.
type MachineCode struct {
	// Data is a cubin, or a container from which nvlink compiles PTX or LTO IR.
	Data      []byte
	Extension string // by which nvlink tells them apart
	// Toolkit is the oldest release that can take it, if that is known.
	Toolkit target.CUDA
	// Finished is the architecture of a cubin that is past linking.
	Finished string
	LTO      bool
	Unlisted bool // its symbols are not known

	// Options are those for ptxas, where Data holds PTX.
	Options string

	ptx       func() *ptxir.Module
	virtualSM int
}

// PTX returns that which came with the code, or nil. It says much that a cubin does not.
func (m *MachineCode) PTX() *ptxir.Module {
	if m.ptx == nil {
		return nil
	}
	return m.ptx()
}

// InPTX returns a symbol as it is there, or nil.
func (m *MachineCode) InPTX(name string) *ptxir.Symbol {
	if code := m.PTX(); code != nil {
		return code.Lookup(name)
	}
	return nil
}

// nearestPTX returns the source's PTX for arch, or else any that it has, or nil.
func (source *Source) nearestPTX(arch target.Arch) *ptxir.Module {
	for _, image := range append([]*Image{source.Pick(arch, target.ToPTX)}, source.Images...) {
		if image == nil || image.Kind != fatbin.PTX {
			continue
		}
		if m, err := image.Open(false); err == nil {
			return m.PTX
		}
	}
	return nil
}

// NewSource lists the images in a fatbin. Only those that a link picks are unpacked.
func (s *Set) NewSource(where Origin, host *Host, container fatbin.Fatbin) *Source {
	source := &Source{Origin: where, Host: host}
	for i := range container.Entries {
		e := &container.Entries[i]
		arch, ok := target.ScanArch(e.Arch)
		// Given LTO IR in anything but a host object, nvlink can drop it without a word.
		if !ok || e.Kind == fatbin.Other || e.Kind == fatbin.LTO && host == nil {
			continue
		}
		open := sync.OnceValues(func() (*Module, error) {
			m, err := s.openEntry(source, e)
			if err == nil && m.Machine != nil {
				m.Machine.ptx = sync.OnceValue(func() *ptxir.Module { return source.nearestPTX(arch) })
			}
			return m, err
		})
		source.Images = append(source.Images, &Image{Kind: e.Kind, Arch: arch, Options: e.Options, Open: func(forNvlink bool) (*Module, error) {
			m, err := open()
			if err != nil || m.PTX == nil || !forNvlink || container.Section == fatbin.OffloadSection {
				return m, err
			}
			// Short of --whole-program, a file's PTX is assembled as it stands, with its own options.
			return m.forNvlink(container, e), nil
		}})
	}
	return source
}

func (s *Set) openEntry(source *Source, e *fatbin.Entry) (*Module, error) {
	if e.Kind == fatbin.LTO {
		return source.ltoModule()
	}
	if e.Compression != fatbin.None && s.room.Add(-min(e.Size, s.maxUnpacked+1)) < 0 {
		return nil, s.tooLarge(source.Origin)
	}
	code, err := e.Unpack(s.maxUnpacked)
	if err != nil {
		return nil, diag.Damaged(source.Origin, err)
	}
	m, err := parseEntry(source.Origin, source.Host, e.Kind, code)
	if err != nil {
		return nil, err
	}
	// The host registers variables by name, whether or not a kernel uses them.
	m.keepVariables()
	return m, nil
}

func parseEntry(where Origin, host *Host, kind fatbin.Kind, code []byte) (*Module, error) {
	switch kind {
	case fatbin.PTX:
		parsed, err := ptxir.Parse(code)
		if err != nil {
			return nil, diag.Damaged(where, err)
		}
		return fromInputPTX(where, parsed, host), nil
	case fatbin.Bitcode:
		parsed, err := llvmir.Parse(code)
		if err != nil {
			return nil, diag.Damaged(where, err)
		}
		return FromBitcode(where, parsed), nil
	default:
		info, err := fatbin.ParseCubin(code)
		if err != nil {
			return nil, diag.Damaged(where, err)
		}
		return fromCubin(where, code, info, host)
	}
}

// ltoModule learns the symbols of LTO IR, which we cannot read, from another
// image of the same code if there is one.
func (source *Source) ltoModule() (*Module, error) {
	m := &Module{Origin: source.Origin, Machine: &MachineCode{Data: source.Host.Data, Extension: ".o", LTO: true, Unlisted: true}}
	if i := slices.IndexFunc(source.Images, func(image *Image) bool { return image.Kind != fatbin.LTO }); i >= 0 {
		twin, err := source.Images[i].Open(true)
		if err != nil {
			return nil, err
		}
		if twin.Machine != nil {
			m.Symbols, m.Machine.Toolkit, m.Machine.Unlisted = twin.Symbols, twin.Machine.Toolkit, false
		}
	}
	return m, nil
}

// A Source is the device code of one source file, in each image that it was
// compiled to. A link for one architecture takes one image.
type Source struct {
	Origin
	Host   *Host // nil for a bare cubin or fatbin
	Images []*Image

	spare []*Image // PTX that is only for --whole-program
}

// absorb takes the images of the same code for other architectures.
func (source *Source) absorb(other *Source) {
	source.Images, source.spare = append(source.Images, other.Images...), append(source.spare, other.spare...)
}

func (source *Source) overlaps(other *Source) bool {
	return slices.ContainsFunc(other.Images, func(image *Image) bool {
		return slices.ContainsFunc(source.Images, func(own *Image) bool { return own.Arch == image.Arch })
	})
}

// Defines reports whether the source is known to have an external definition of name.
func (source *Source) Defines(name string) bool {
	if len(source.Images) == 0 || source.Images[0].Kind == fatbin.LTO {
		return false
	}
	m, err := source.Images[0].Open(false)
	return err == nil && slices.ContainsFunc(m.Symbols, func(s Symbol) bool { return s.Name == name && s.Binding >= Weak })
}

// fits reports whether code for arch can be made from the image.
func (image *Image) fits(arch target.Arch) bool {
	if image.Kind == fatbin.Cubin {
		return image.Arch.CubinRunsOn(arch)
	}
	return image.Arch.AssemblesFor(arch)
}

// String names the image as nvcc's -gencode does.
func (image *Image) String() string {
	switch image.Kind {
	case fatbin.PTX:
		return image.Arch.Compute().String()
	case fatbin.LTO:
		return "lto_" + image.Arch.Number()
	default:
		return image.Arch.String()
	}
}

// kindsFor returns the kinds of image that an output can be made from, worst first.
func kindsFor(arch target.Arch, emit target.Format) []fatbin.Kind {
	switch {
	case emit.IsIR():
		return []fatbin.Kind{fatbin.Bitcode}
	case emit == target.ToPTX || arch.Virtual:
		return []fatbin.Kind{fatbin.PTX, fatbin.Bitcode}
	}
	return []fatbin.Kind{fatbin.PTX, fatbin.Cubin, fatbin.Bitcode, fatbin.LTO}
}

// Pick returns the best image for arch, or nil.
func (source *Source) Pick(arch target.Arch, emit target.Format) (best *Image) {
	kinds := kindsFor(arch, emit)
	rank := func(image *Image) []int {
		exact := 0
		if image.Arch == arch.Real() {
			exact = 1
		}
		return []int{slices.Index(kinds, image.Kind), image.Arch.SM, exact}
	}
	for _, image := range source.Images {
		if slices.Contains(kinds, image.Kind) && image.fits(arch.Real()) && (best == nil || slices.Compare(rank(image), rank(best)) > 0) {
			best = image
		}
	}
	return best
}

// PTXFor returns the PTX that stands for the same code as an image does, or nil.
func (source *Source) PTXFor(picked *Image, arch target.Arch) *Image {
	all := &Source{Images: slices.Concat(source.Images, source.spare)}
	if image := all.Pick(arch, target.ToPTX); image != nil && image.Kind == fatbin.PTX &&
		(image.Arch.SM >= picked.Arch.SM || picked.isFrom(image)) && (image.Arch.Suffix != 0 || picked.Arch.Suffix == 0) {
		return image
	}
	return nil
}

// isFrom reports whether a cubin was assembled from the PTX of an earlier GPU, as with
// arch=compute_80,code=sm_86. Otherwise that PTX was compiled with another __CUDA_ARCH__.
func (image *Image) isFrom(ptx *Image) bool {
	m, err := image.Open(true)
	return err == nil && m.Machine != nil && m.Machine.virtualSM == ptx.Arch.SM
}

// IsOptional reports whether a link can do without the source. Kernels are always kept.
func (source *Source) IsOptional() bool {
	if !source.Lazy || source.Whole || len(source.Images) == 0 {
		return false
	}
	m, err := source.Images[0].Open(false)
	return err == nil && !slices.ContainsFunc(m.Symbols, func(s Symbol) bool { return s.Kind == Kernel && s.Binding >= Local })
}

// Describe lists the source's images for a message.
func (source *Source) Describe() string {
	names := make([]string, len(source.Images))
	for i, image := range source.Images {
		names[i] = image.String()
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(slices.Compact(names), ", "), "nothing that can be linked")
}
