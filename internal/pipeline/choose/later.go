package choose

import (
	"slices"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
)

// LaterGPUs returns the architectures of PTX by which a device link is to serve GPUs that it has no machine code for.
// They are those that the user named beside some machine code, and otherwise those that the objects were compiled to.
func LaterGPUs(set *input.Set, request Request) (archs []target.Arch, named bool) {
	for _, name := range request.Archs {
		if arch, ok := target.ScanArch(name); ok && arch.Virtual {
			archs = append(archs, arch)
		}
	}
	if named = len(archs) > 0 && len(archs) < len(request.Archs); !named {
		archs = nil
		for _, source := range set.Sources {
			for _, image := range source.Images {
				if image.Kind == fatbin.PTX {
					archs = append(archs, image.Arch.Compute())
				}
			}
		}
	}
	slices.SortFunc(archs, target.Arch.Compare)
	return slices.Compact(archs), named
}

// LackingPTX returns the sources that a link needs, and that have nothing to make PTX for arch from.
func LackingPTX(set *input.Set, arch target.Arch) []*input.Source {
	return slices.DeleteFunc(slices.Clone(set.Sources), func(source *input.Source) bool {
		return source.Pick(arch, target.ToPTX) != nil || source.IsOptional()
	})
}
