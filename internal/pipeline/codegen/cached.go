package codegen

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/plan"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
)

// worthCaching is the least weight of a program whose units are cached. LLVM compiles a smaller one in
// about the time that it takes to load.
const worthCaching = 1000

// identity returns what the PTX of a job depends on besides the job, or "" if it is not to be cached.
func (c *compiler) identity(ctx context.Context, units []*plan.Unit) string {
	weight := 0
	for _, unit := range units {
		weight += unit.Weight
	}
	if c.Cache == nil || c.Passes.Dumps() || c.Emit.IsIR() || weight < worthCaching {
		return ""
	}
	tools := cache.Identity(c.engine.Library)
	if !c.engine.UsesLibrary() {
		programs := cache.Programs(ctx, c.engine.Tool("llvm-link"), c.engine.Tool("opt"), c.engine.Tool("llc"))
		if tools += programs; programs == "" {
			return ""
		}
	}
	if tools == "" || cache.Self() == "" {
		return ""
	}
	// LLVM's options follow from the passes and their target.
	return fmt.Sprintf("%s %s %#v %q %t", cache.Self(), tools, c.target, c.Passes.Key(), c.Whole != nil)
}

// lookUp gives a task its key, and its PTX if the cache has that.
func (c *compiler) lookUp(t *task, unit *plan.Unit) {
	// Printed PTX does not say which of its symbols are from module assembly.
	if c.tools == "" || unit.HasAssembly {
		return
	}
	settings := *t.job
	settings.Name, settings.Modules = "", nil
	contents := t.job.Modules
	if t.names != nil {
		contents = slices.Concat(contents, t.names.Names())
	}
	t.key = cache.NewKey([]string{c.tools, fmt.Sprintf("%#v", settings), unit.Name()}, contents...)
	if text, found := c.Cache.Get(t.key); found {
		c.log.Say(t.job.Name + ": found in the cache")
		t.ptx.Text = text
	}
}

// keep caches what LLVM has made, unless it has warned of something: a later link must warn too.
func (c *compiler) keep(units []Unit) {
	for i := range units {
		if unit := &units[i]; unit.made != nil && strings.TrimSpace(c.engine.Warnings()) == "" {
			c.Cache.Put(unit.key, unit.made)
			unit.made = nil
		}
	}
}
