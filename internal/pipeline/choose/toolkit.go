package choose

import (
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// A ToolkitRequest has as its Toolkit the one that the user named, or else the first found.
type ToolkitRequest struct {
	Request
	Named   bool
	Threads int
	// Guard runs a function that reads the inputs, on whatever goroutine.
	Guard func(func() error) error
}

// A maker is the release of CUDA that compiled a source.
type maker struct {
	*input.Source
	release target.CUDA
}

// Toolkit returns the toolkit to link with: where there is a choice, the one that made the
// inputs' machine code. A later one can make a cubin that their users' drivers refuse.
func Toolkit(set *input.Set, request ToolkitRequest, log *diag.Log) cuda.Finder {
	if !request.Emit.IsMachineCode() || len(set.Sources) == 0 {
		return request.Toolkit
	}
	toolkit, err := request.Toolkit()
	archs, _ := (&chooser{Request: request.Request, set: set}).requestedArchs() // Targets reports it
	made := newestMaker(set, archs, request)
	if err != nil || made.release.IsZero() || toolkit.Version.IsZero() || made.isLike(toolkit) {
		return request.Toolkit
	}
	if !request.Named {
		for _, other := range cuda.FindAll() {
			if made.prefers(other, toolkit) && canLink(other, set, archs) {
				toolkit = other
			}
		}
	}
	if made.isLike(toolkit) {
		log.Say(fmt.Sprintf("using %s, since that release made %s", toolkit, made.Origin))
	} else if toolkit.Version.Compare(made.release) > 0 { // resolve refuses an older one
		log.Warn(made.linkedBy(toolkit))
	}
	return func() (*cuda.Toolkit, error) { return toolkit, nil }
}

// newestMaker opens one image of each source, and if it can one that the link will need.
func newestMaker(set *input.Set, archs []target.Arch, request ToolkitRequest) (newest maker) {
	makers := make([]maker, len(set.Sources))
	var readers errgroup.Group
	readers.SetLimit(max(request.Threads, 1))
	for i, source := range set.Sources {
		readers.Go(func() error {
			return request.Guard(func() error {
				makers[i] = maker{source, releaseOf(source, archs)}
				return nil
			})
		})
	}
	_ = readers.Wait() // resolve meets any error again
	for _, m := range makers {
		if m.release.Compare(newest.release) > 0 {
			newest = m
		}
	}
	return newest
}

func releaseOf(source *input.Source, archs []target.Arch) target.CUDA {
	var image *input.Image
	for _, other := range source.Images {
		if image == nil || other.Kind == fatbin.Cubin && (image.Kind != fatbin.Cubin || !slices.Contains(archs, image.Arch)) {
			image = other
		}
	}
	// nvcc writes the newest PTX that it can, and other compilers need not.
	if image == nil || image.Kind != fatbin.Cubin && (source.Host == nil || source.Host.IsFromClang() || source.Host.IsFromRust()) {
		return target.CUDA{}
	}
	if m, err := image.Open(true); err == nil && m.Machine != nil {
		return m.Machine.Toolkit
	}
	return target.CUDA{}
}

// isLike allows for releases that share a version of PTX, which may be all that is known.
func (m maker) isLike(t *cuda.Toolkit) bool {
	return t.Version.Compare(m.release) >= 0 && target.MaxPTX(t.Version) == target.MaxPTX(m.release)
}

// prefers reports whether a is the oldest of the two that can read the code.
func (m maker) prefers(a, b *cuda.Toolkit) bool {
	return a.Version.Compare(m.release) >= 0 && (b.Version.Compare(m.release) < 0 || a.Version.Compare(b.Version) < 0)
}

func canLink(t *cuda.Toolkit, set *input.Set, archs []target.Arch) bool {
	for _, name := range []string{"ptxas", "nvlink", "fatbinary"} {
		if _, err := t.Tool(name); err != nil {
			return false
		}
	}
	return !slices.ContainsFunc(archs, func(arch target.Arch) bool { return !arch.Known() || t.CheckArch(arch) != nil }) &&
		!slices.ContainsFunc(set.Modules, func(m *input.Module) bool { return m.PTX != nil && m.PTX.Version.Compare(target.MaxPTX(t.Version)) > 0 })
}

func (m maker) linkedBy(t *cuda.Toolkit) *diag.Error {
	needs := target.DriverFor(target.CUDA{Major: t.Version.Major})
	effect := fmt.Sprintf("the linked machine code needs %s or later, as the inputs do", needs)
	if t.Version.Major > m.release.Major {
		effect = fmt.Sprintf("the linked machine code needs %s or later, where the inputs need only %s", needs, target.DriverFor(target.CUDA{Major: m.release.Major}))
	}
	return &diag.Error{
		Message: fmt.Sprintf("%s was built by CUDA %s, and is linked with %s", m.Origin, m.release, t),
		Notes:   []string{effect},
		Help:    fmt.Sprintf("name CUDA %s with --cuda-path, or put its bin folder on PATH", m.release),
	}
}
