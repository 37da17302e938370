package marker

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
)

// Bounds are what a kernel promises of its launches, and asks of ptxas. Zero values say nothing.
type Bounds struct {
	// MaxThreads is the largest block and Block the only one. Cluster is in blocks.
	MaxThreads, Block, Cluster Extent
	MinBlocks, MaxRegisters    int
	// RecursionDepth is in calls and StackSize in bytes.
	RecursionDepth, StackSize int
}

// An Extent is a size in one to three dimensions.
type Extent []int

// Size returns the product of the sides.
func (e Extent) Size() int {
	size := 1
	for _, side := range e {
		size *= side
	}
	return size
}

// Join returns the sides with a separator between them.
func (e Extent) Join(separator string) string {
	sides := make([]string, len(e))
	for i, side := range e {
		sides[i] = strconv.Itoa(side)
	}
	return strings.Join(sides, separator)
}

// The limits of every GPU, from the CUDA programming guide's table of compute capabilities.
const (
	maxThreads   = 1024
	maxDepth     = 64
	maxRegisters = 255
	maxCluster   = 16 // over 8, the host must allow it
	// ClusterSM is the first architecture that has clusters.
	ClusterSM = 90
)

func parseOptions(list string) (*Marker, *diag.Error) {
	m := &Marker{options: list}
	readers := map[string]func(string) (want string){
		"max_threads": extent(&m.MaxThreads), "block": extent(&m.Block), "cluster": extent(&m.Cluster),
		"min_blocks": number(&m.MinBlocks), "max_registers": number(&m.MaxRegisters),
		"recursion_depth": number(&m.RecursionDepth), "stack_size": number(&m.StackSize),
		"fmad": onOrOff(&m.Floats.FMAD), "ftz": onOrOff(&m.Floats.FTZ), "fast_math": onOrOff(&m.Floats.FastMath),
		"prec_div": onOrOff(&m.Floats.PrecDiv), "prec_sqrt": onOrOff(&m.Floats.PrecSqrt),
	}
	seen := map[string]bool{}
	for option := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(option, "=")
		name = strings.TrimSpace(name)
		switch read := readers[name]; {
		case read == nil:
			return nil, &diag.Error{Message: fmt.Sprintf(".kernel has no option %q", name), Help: "use " + diag.OrList(slices.Sorted(maps.Keys(readers)))}
		case seen[name]:
			return nil, givenTwice(name)
		default:
			if want := read(strings.TrimSpace(value)); want != "" {
				return nil, &diag.Error{Message: fmt.Sprintf("its marker has %q", option), Help: "give " + name + "= " + want}
			}
		}
		seen[name] = true
	}
	if err := m.check(); err != nil {
		return nil, err
	}
	return m, nil
}

func givenTwice(option string) *diag.Error {
	return &diag.Error{Message: "its marker gives " + option + " twice", Help: "keep one"}
}

// positive reads a number small enough that the product of three cannot overflow.
func positive(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 20)
	return int(n), err == nil && n > 0
}

func number(to *int) func(string) string {
	return func(text string) (want string) {
		var ok bool
		if *to, ok = positive(text); !ok {
			return "a positive number, within the GPU's limit"
		}
		return ""
	}
}

func extent(to *Extent) func(string) string {
	return func(text string) (want string) {
		for side := range strings.SplitSeq(text, "x") {
			n, ok := positive(side)
			if *to = append(*to, n); !ok || len(*to) > 3 {
				return "one to three positive numbers within the GPU's limits, such as 256 or 16x16"
			}
		}
		return ""
	}
}

func onOrOff(to *target.Switch) func(string) string {
	return func(text string) (want string) {
		if *to = target.Switch(text); *to != target.On && *to != target.Off {
			return "true or false"
		}
		return ""
	}
}

// threads returns the bound on a block, with the name of its option.
func (b *Bounds) threads() (Extent, string) {
	if b.Block != nil {
		return b.Block, "block"
	}
	return b.MaxThreads, "max_threads"
}

func overLimit(option, value, limit string) *diag.Error {
	return &diag.Error{Message: fmt.Sprintf("%s=%s is over the limit of %s", option, value, limit), Help: "lower " + option}
}

func (b *Bounds) check() *diag.Error {
	switch threads, option := b.threads(); {
	case b.Block != nil && b.MaxThreads != nil:
		return &diag.Error{Message: "its marker gives both block and max_threads, and PTX allows one", Help: "keep block, which says more"}
	case threads.Size() > maxThreads:
		return overLimit(option, threads.Join("x"), fmt.Sprint(maxThreads, " threads in a block"))
	case len(threads) == 3 && threads[2] > maxDepth:
		return overLimit(option, threads.Join("x"), fmt.Sprint(maxDepth, " threads in z"))
	case b.MaxRegisters > maxRegisters:
		return overLimit("max_registers", strconv.Itoa(b.MaxRegisters), fmt.Sprint(maxRegisters, " registers for a thread"))
	case b.RecursionDepth != 0 && b.StackSize != 0:
		return &diag.Error{Message: "its marker gives both recursion_depth and stack_size", Help: "keep one"}
	case b.RecursionDepth > target.MostRecursionDepth:
		return overLimit("recursion_depth", strconv.Itoa(b.RecursionDepth), fmt.Sprint(target.MostRecursionDepth, " calls"))
	case b.StackSize > target.MostStack:
		return overLimit("stack_size", strconv.Itoa(b.StackSize), fmt.Sprint(target.MostStack, " bytes for a thread"))
	case b.Cluster.Size() > maxCluster:
		return overLimit("cluster", b.Cluster.Join("x"), fmt.Sprint(maxCluster, " blocks in a cluster"))
	}
	return nil
}

// Suit returns an error if all of a kernel's bounds, from every marker, are incomplete or over the limits of one architecture.
func (b *Bounds) Suit(arch target.Arch) *diag.Error {
	const warp = 32
	threads, _ := b.threads()
	blocks, warps := arch.Residency()
	switch most := min(blocks, warps/((threads.Size()+warp-1)/warp)); {
	case b.MinBlocks != 0 && threads == nil:
		return &diag.Error{Message: "its marker gives min_blocks, which means nothing without the size of a block", Help: "add max_threads or block"}
	case b.Cluster != nil && arch.SM < ClusterSM:
		return &diag.Error{
			Message: fmt.Sprintf("it has a cluster size, which needs sm_%d, and this link is for %s", ClusterSM, arch),
			Help:    fmt.Sprintf("link with --arch sm_%d (in Rust, -C link-arg=--arch=sm_%[1]d), or do without it", ClusterSM),
		}
	case b.MinBlocks > most:
		return overLimit("min_blocks", strconv.Itoa(b.MinBlocks), fmt.Sprintf("%d blocks of %d threads on a multiprocessor of %s", most, threads.Size(), arch))
	}
	return nil
}
