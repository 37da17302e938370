package assemble

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// An assembled is what one run of ptxas made and printed.
type assembled struct {
	name, log string
	cubin     []byte
	path      string // "" if it is in no file yet
	// linkTo is set if it is as the cache has it, and gives that entry a second name.
	linkTo func(path string) error
}

// file returns the path of the cubin.
func (m assembled) file(runner *tool.Runner) (string, error) {
	if m.path != "" {
		return m.path, nil
	}
	if m.linkTo != nil {
		if path, err := runner.Path(m.name + ".cached.cubin"); err == nil && m.linkTo(path) == nil {
			return path, nil // nvlink ignores what follows the cubin
		}
	}
	return runner.WriteFile(m.name+".cubin", m.cubin)
}

// ptxas assembles some PTX, unless the cache has the result. It is safe for concurrent use.
func (a *assembler) ptxas(ctx context.Context, name string, text []byte, flags []string) (m assembled, err error) {
	m.name, flags = name, slices.Concat(flags, a.reportFlags(), a.PtxasArgs)
	store, key := a.cacheFor(name, text, flags)
	if entry, ok := store.Get(key); ok {
		a.log.Say(name + ".cubin: found in the cache")
		end := bytes.LastIndexByte(entry, 0)
		m.cubin, m.log = entry[:end], string(entry[end+1:])
		m.linkTo = func(path string) error { return store.Link(key, path) }
		return m, nil
	}
	input, err := a.Runner.WriteFile(name+".ptx", text)
	if err != nil {
		return m, err
	}
	if m.path, err = a.Runner.Path(name + ".cubin"); err != nil {
		return m, err
	}
	a.Permits <- struct{}{}
	end := a.log.Job("ptxas")
	m.log, err = a.tools.Ptxas(ctx, a.Runner, a.gpu, input, m.path, flags...)
	end()
	if <-a.Permits; err != nil {
		return m, err
	}
	if m.cubin, err = a.Runner.ReadOutput("ptxas", m.path, cuda.CheckCubin); err == nil && !strings.Contains(m.log, "\x00") {
		store.Put(key, slices.Concat(m.cubin, []byte{0}, []byte(m.log)))
	}
	return m, err
}

// cacheFor returns no store if the key cannot hold all that the cubin depends on.
func (a *assembler) cacheFor(name string, text []byte, flags []string) (*cache.Store, cache.Key) {
	if a.Cache == nil || a.ptxasIdentity == "" || slices.ContainsFunc(flags, readsFile) {
		return nil, cache.Key{}
	}
	return a.Cache, cache.NewKey(append([]string{a.ptxasIdentity, a.gpu.String(), name, a.stamps}, flags...), text)
}

func readsFile(flag string) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
	return name == "optf" || name == "options-file" || name == "knobs-file" || name == "apply-controls" || strings.HasSuffix(name, ".ptx")
}

// ptxasError adds the first line that ptxas cites, since its file will be gone.
func (a *assembler) ptxasError(err error, log string, text []byte) error {
	err = cuda.Explain("cannot assemble the linked PTX for "+a.gpu.String(), err)
	e, ok := errors.AsType[*diag.Error](err)
	_, cited, _ := strings.Cut(log, ".ptx, line ")
	cited, _, _ = strings.Cut(cited, ";")
	if number, _ := strconv.Atoi(cited); ok && number > 0 {
		if lines := bytes.SplitN(text, []byte("\n"), number+1); number <= len(lines) {
			e.Notes = append(e.Notes, fmt.Sprintf("line %d is  %.200s", number, bytes.Join(bytes.Fields(lines[number-1]), []byte(" "))))
		}
		if site := ptxir.SiteOfLine(text, number); site != "" {
			e.Message = fmt.Sprintf("%s: ptxas cannot assemble this ptx! for %s", site, a.gpu)
			e.Help = "check the instruction, and the classes of its operands, against NVIDIA's PTX manual"
		}
	}
	return err
}

// ptxasFlags returns what the PTX itself calls for.
func (a *assembler) ptxasFlags() ([]string, error) {
	if a.Runner.DryRun {
		return nil, nil
	}
	m := a.code.Module
	if version := m.Version; !a.tools.Version.IsZero() && version.Compare(target.MaxPTX(a.tools.Version)) > 0 {
		return nil, &diag.Error{
			Message: fmt.Sprintf("the linked PTX has version %s, and %s reads only up to %s", version, a.tools, target.MaxPTX(a.tools.Version)),
			Help:    fmt.Sprintf("name CUDA %s or later with --cuda-path, or compile the inputs for an older PTX", target.ReleaseFor(version)),
		}
	}
	whole := cmp.Or(a.Whole, &resolve.WholeProgram{})
	switch a.debug = m.Debug; {
	case m.Debug:
		return append([]string{"-g"}, whole.PtxasOptions...), nil
	case a.DebugInfo != llvmir.NoDebug || whole.HasLines:
		return append([]string{"-lineinfo"}, whole.PtxasOptions...), nil
	}
	return slices.Clone(whole.PtxasOptions), nil
}
