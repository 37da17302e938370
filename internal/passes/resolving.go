package passes

import (
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/passes/lower"
	"github.com/ptxlink/ptxlink/internal/passes/optimize/panics"
	"github.com/ptxlink/ptxlink/internal/passes/pass"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/runtime/helper"
	"github.com/ptxlink/ptxlink/internal/target"
)

// resolving is the passes of the stages Reading and Resolved, for one program.
type resolving struct {
	Set
	graph  *resolve.Editor
	target pass.Target
	panics *panics.Analysis // nil if panics must be left as they are

	mu       sync.Mutex
	outcomes map[resolve.Place]pass.Outcome // of reading, for the few functions that have one
}

// ForResolve returns what resolve needs to run the passes of its stages.
func (s Set) ForResolve(level target.Level) func(*resolve.Editor) resolve.Passes {
	return func(graph *resolve.Editor) resolve.Passes {
		r := &resolving{Set: s, graph: graph, target: pass.Target{SM: graph.Arch.SM, Suffix: graph.Arch.Suffix, Level: level}}
		r.outcomes = map[resolve.Place]pass.Outcome{}
		r.panics = panics.Find(graph, s.NewRewriter(pass.Reading, r.target).Apply)
		return r
	}
}

// divertsPanics is false where a debugger should find the frames and the message of a panic, unless the handler has waived them.
func (r *resolving) divertsPanics() bool {
	return r.panics != nil && (r.graph.DebugInfo != llvmir.FullDebug || r.panics.Locates)
}

func (r *resolving) ReadsInOrder() bool { return r.divertsPanics() }

func (r *resolving) NewReader() func(resolve.Place, *llvmir.Definition) {
	w := r.NewRewriter(pass.Reading, r.target)
	return func(at resolve.Place, code *llvmir.Definition) {
		var facts pass.Facts
		if r.divertsPanics() {
			facts.Panics = r.panics.Within(at.Module)
		}
		if r.graph.DebugInfo == llvmir.FullDebug {
			code.KeepVariables()
		}
		if outcome := w.Apply(code, facts); outcome.Expanded || len(outcome.Mistakes) > 0 {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.outcomes[at] = outcome
		}
	}
}

// passOnOutcomes tells the graph, and the user, what reading the live functions has found.
func (r *resolving) passOnOutcomes() error {
	var errs []error
	said := map[string]bool{} // a ptx! is in each function that it was inlined into
	for i := 0; len(r.outcomes) > 0 && i < len(r.graph.Live); i++ {
		d := r.graph.Live[i]
		outcome := r.outcomes[resolve.Place{Module: d.Module, Index: d.Source}]
		d.Expanded, d.AsksArch = outcome.Expanded, outcome.AsksArch
		for at, e := range slices.Concat(outcome.Mistakes, outcome.Doubts) {
			if said[e.Message] {
				continue
			}
			if said[e.Message] = true; at < len(outcome.Mistakes) {
				errs = append(errs, e)
			} else {
				r.graph.Log.Warn(e)
			}
		}
	}
	return diag.JoinFirst(errs...)
}

func (r *resolving) Replace(name string) (stand helper.Replacement, callee resolve.Place, ok bool) {
	if name == helper.Panic || name == helper.PanicAt {
		stand, ok = helper.ForPanic(name)
		return stand, r.panics.Handler, ok && (name != helper.Panic || !r.panics.Traps)
	}
	if name == helper.PanicSite {
		return helper.ForPanicSite(), r.panics.Report, true
	}
	if stand, ok = helper.ForSharedInstance(name); ok {
		return stand, callee, ok
	}
	// The remainder is a need of its own pass's.
	if strings.HasPrefix(name, "llvm.frem.") || r.Runs(lower.Maths, r.target) {
		stand, ok = helper.ForIntrinsic(name)
	}
	return stand, callee, ok
}

func (r *resolving) Resolved() error {
	if err := r.passOnOutcomes(); err != nil {
		return err
	}
	g := pass.Graph{Editor: r.graph}
	if r.panics != nil && !r.divertsPanics() {
		w := r.NewRewriter(pass.Reading, r.target)
		g.Diverted = func(d *resolve.Definition) (*llvmir.Definition, error) {
			return d.Module.Bitcode.Read(d.Source, false, func(code *llvmir.Definition) { w.Apply(code, pass.Facts{Panics: r.panics.Within(d.Module)}) })
		}
	}
	for _, own := range r.steps(r.target, pass.Resolved) {
		if err := own.Graph(g); err != nil {
			return err
		}
	}
	return nil
}
