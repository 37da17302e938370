package doctor

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A library's PTX can take ptxas an hour. These bound what is spent on it.
const (
	maxKeptPTX    = 256 << 20
	ptxasPatience = 20 * time.Second
)

// A PTXStore keeps a file's PTX for ptxas.
type PTXStore struct {
	texts map[*inspect.Item][]byte
	size  int
}

// Keep is for [inspect.Reader.OnCode].
func (s *PTXStore) Keep(it *inspect.Item, code []byte) {
	if it.Kind != inspect.PTX || s.size+len(code) > maxKeptPTX {
		return
	}
	if s.texts == nil {
		s.texts = map[*inspect.Item][]byte{}
	}
	s.texts[it], s.size = code, s.size+len(code)
}

// askPtxas has each piece of PTX assembled by the first toolkit that knows both it and the GPU.
func (s *PTXStore) askPtxas(ctx context.Context, pieces []compiledPTX, gpu target.Arch, toolkits []*cuda.Toolkit) []Finding {
	ctx, cancel := context.WithTimeout(ctx, ptxasPatience)
	defer cancel()
	findings := make([]Finding, len(pieces))
	var unasked atomic.Int64
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, piece := range pieces {
		toolkit, arch := pickToolkit(toolkits, piece.Item, gpu)
		if toolkit == nil {
			continue
		}
		group.Go(func() error {
			if s.texts[piece.Item] == nil || ctx.Err() != nil {
				unasked.Add(1)
			} else if refusal := s.assemble(ctx, toolkit, arch, piece); ctx.Err() != nil {
				unasked.Add(1)
			} else if refusal != "" {
				findings[i] = Finding{
					Problem, fmt.Sprintf("ptxas refuses %s for %s, as the driver will:\n%s", piece.Path(), arch, refusal),
					"correct the code that it names; ptxlink extract writes out PTX that is inside another file",
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	if n := unasked.Load(); n > 0 {
		findings = append(findings, Finding{Note, fmt.Sprintf("%d of %d pieces of PTX were too much for ptxas to check in %s", n, len(pieces), ptxasPatience), "load it on such a GPU to be sure"})
	}
	return slices.DeleteFunc(findings, func(f Finding) bool { return f == Finding{} })
}

// pickToolkit also returns the architecture to ask about.
func pickToolkit(toolkits []*cuda.Toolkit, piece *inspect.Item, gpu target.Arch) (*cuda.Toolkit, target.Arch) {
	version, _ := target.ParsePTX(piece.PTXVersion)
	for _, t := range toolkits {
		arch := gpu
		if own := archOf(piece); own.Suffix == 'a' || gpu.IsZero() && own.SM >= t.LowestArch().SM {
			arch = own
		} else if gpu.IsZero() {
			arch = t.LowestArch()
		}
		if _, err := t.Tool("ptxas"); err == nil && arch.Known() && t.CheckArch(arch) == nil && version.Compare(target.MaxPTX(t.Version)) <= 0 {
			return t, arch
		}
	}
	return nil, gpu
}

// assemble returns ptxas's first errors. A ptxas that fails to run, or crashes, says nothing of the PTX.
func (s *PTXStore) assemble(ctx context.Context, toolkit *cuda.Toolkit, arch target.Arch, piece compiledPTX) string {
	r := &tool.Runner{}
	defer func() { _ = r.Close() }()
	path, err := r.WriteFile("piece.ptx", s.texts[piece.Item])
	if err != nil {
		return ""
	}
	var flags, refusals []string
	if piece.relocatable {
		flags = append(flags, "-c")
	}
	log, err := toolkit.Ptxas(ctx, r, arch, path, path+".cubin", flags...)
	for line := range strings.Lines(log) {
		if err != nil && len(refusals) < 3 && (strings.Contains(line, "error ") || strings.Contains(line, "fatal ") && refusals == nil) {
			refusals = append(refusals, strings.Join(strings.Fields(strings.NewReplacer("ptxas ", "", path+", ", "").Replace(line)), " "))
		}
	}
	return strings.Join(refusals, "\n")
}
