package ptx

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/support/text"
)

// maxInlineText bounds a body to inline. Without it, functions that each call
// the next twice would grow without limit.
const maxInlineText = 256 << 10

// maxGrowth bounds the text that is inlined into one function.
const maxGrowth = 16 * maxInlineText

type inliner struct {
	module  *Module
	choose  func(*Symbol) bool
	chosen  map[string]bool
	callees map[string]*callee // nil while it is being expanded, or if it cannot be inlined
	done    map[string]bool
	names   *text.Namer
	hoisted []*Symbol
	marker  string // in every name made here, and in no other
	serial  int
	changed bool
}

// A callee is a function whose own calls have been inlined.
type callee struct {
	*Symbol
	*body
}

// inline replaces the direct calls of the functions that choose picks.
func inline(m *Module, choose func(*Symbol) bool, threads int) (changed bool, err error) {
	in := inliner{
		module: m, choose: choose, chosen: map[string]bool{}, callees: map[string]*callee{},
		done: map[string]bool{}, names: newNamer(), marker: "$i",
	}
	for _, s := range m.Symbols {
		in.names.Claim(s.Name)
		if s.Kind == Function && s.Defined && s.aliasOf == "" && choose(s) {
			in.chosen[s.Name] = true
		}
	}
	if len(in.chosen) == 0 {
		return false, nil
	}
	for _, s := range m.Symbols {
		for strings.Contains(s.text, in.marker) {
			in.marker += in.marker[1:]
		}
	}
	for _, s := range m.Symbols {
		if s.Kind != Function {
			continue
		}
		if err := in.expand(s); err != nil {
			return false, err
		}
	}
	if err := in.expandKernels(threads); err != nil {
		return false, err
	}
	m.Symbols = append(m.Symbols, in.hoisted...)
	m.index()
	return in.changed, nil
}

// expandKernels works on them side by side. All that they share is finished, since no kernel is inlined.
func (in *inliner) expandKernels(threads int) error {
	var changed atomic.Bool
	var group errgroup.Group
	group.SetLimit(max(threads, 1))
	for _, s := range in.module.Symbols {
		if s.Kind == Kernel && slices.ContainsFunc(s.Refs, func(name string) bool { return in.chosen[name] }) {
			own := *in
			group.Go(func() error {
				err := own.inlineInto(s)
				changed.CompareAndSwap(false, own.changed)
				return err
			})
		}
	}
	err := group.Wait()
	in.changed = in.changed || changed.Load()
	return err
}

func (in *inliner) inlineInto(s *Symbol) error {
	in.serial = 0 // so that a function's text does not depend on those before it
	err := in.rewrite(s, in.inlineCalls(s))
	if err == nil && !in.module.Debug { // a debugger looks for variables in the frame
		if err = in.rewrite(s, s.promoteFrame(in.tag())); err == nil {
			err = in.rewrite(s, placeInGlobal(s))
		}
	}
	s.TextSize = len(s.text)
	return err
}

// expand inlines the calls in s, callees first, and changes s in place.
func (in *inliner) expand(s *Symbol) error {
	if in.done[s.Name] {
		return nil
	}
	in.done[s.Name] = true
	calls := false
	for _, name := range s.Refs {
		if in.chosen[name] {
			calls = true
			if err := in.expand(in.module.byName[name]); err != nil {
				return err
			}
		}
	}
	if in.serial = 0; calls {
		if err := in.inlineInto(s); err != nil {
			return err
		}
	}
	if s.TextSize = len(s.text); in.chosen[s.Name] && s.TextSize <= maxInlineText && in.choose(s) && canInline(s) {
		if err := in.rewrite(s, in.hoistStatics(s)); err != nil {
			return err
		}
		in.callees[s.Name] = &callee{s, s.analyse()}
	}
	return nil
}

func (in *inliner) rewrite(s *Symbol, edits []edit) error {
	edited, err := s.edited(edits)
	if err == nil {
		*s = *edited
		in.changed = in.changed || len(edits) > 0
	}
	return err
}

func canInline(s *Symbol) bool {
	if slices.ContainsFunc(slices.Concat(s.Results, s.Params), func(p Param) bool { return p.register || p.Size == 0 }) {
		return false
	}
	b := s.analyse()
	for _, stmt := range b.stmts {
		// Only a return frees what alloca takes.
		if stmt.opcode.of(s.text) == "alloca" {
			return false
		}
	}
	for _, l := range b.locals {
		if l.isStatic() && (l.numbered || b.stmts[l.stmt].uses.end-b.stmts[l.stmt].uses.start > 1) {
			return false
		}
	}
	return true
}

// isStatic reports whether all calls of the function share the variable.
func (l local) isStatic() bool {
	return l.depth > 1 && (l.space == ".shared" || l.space == ".global" || l.space == ".const")
}

// hoistStatics moves the shared, global and constant variables of s out to the
// module, so that all copies of its body still share them.
func (in *inliner) hoistStatics(s *Symbol) []edit {
	b := s.analyse()
	names := map[int]string{}
	var edits []edit
	for _, u := range b.uses {
		if u.local == noLocal || !b.locals[u.local].isStatic() {
			continue
		}
		if name, ok := names[u.local]; ok {
			edits = append(edits, edit{u.span, name})
			continue
		}
		decl := b.stmts[b.locals[u.local].stmt].span
		name := in.names.Claim(u.of(s.text) + in.tag())
		text, extern := strings.CutPrefix(applyEdits(s.text, decl, []edit{{u.span, name}}), ".extern")
		v, _ := parseSymbol(text)
		v.Linkage, v.Origin, v.dynamic = Private, s.Origin, extern
		names[u.local], in.hoisted = name, append(in.hoisted, v)
		edits = append(edits, edit{decl, ""})
	}
	return edits
}

// tag returns a new suffix for names. It ends in no digit, so it suits %r<n>.
func (in *inliner) tag() string {
	in.serial++
	return fmt.Sprintf("%s%d_", in.marker, in.serial)
}

// A caller is a function whose calls are being inlined.
type caller struct {
	*Symbol
	*body
	mentions map[int][]int   // for each .param variable, the statements that use it
	declares map[string]bool // its local names
}

func (in *inliner) inlineCalls(s *Symbol) []edit {
	c := caller{Symbol: s, body: s.analyse(), declares: map[string]bool{}}
	c.mentions = c.paramMentions()
	for _, l := range c.locals {
		c.declares[l.name] = true
	}
	var edits []edit
	growth := 0
	for i, stmt := range c.stmts {
		if stmt.opcode.of(s.text) != "call" || growth > maxGrowth {
			continue
		}
		if f, actuals := in.matchCall(c, i); f != nil {
			edits, growth = append(edits, in.inlineCall(c, i, f, actuals)...), growth+len(f.text)
		}
	}
	return edits
}

// paramMentions leaves out declarations.
func (b *body) paramMentions() map[int][]int {
	mentions := map[int][]int{}
	for i, stmt := range b.stmts {
		for _, u := range b.uses[stmt.uses.start:stmt.uses.end] {
			if u.local != noLocal && b.locals[u.local].space == ".param" && stmt.kind != stmtDeclaration {
				mentions[u.local] = append(mentions[u.local], i)
			}
		}
	}
	return mentions
}

// matchCall returns the function that a statement calls, if it can be inlined
// there, and the caller's variables for its results and then its parameters.
func (in *inliner) matchCall(c caller, call int) (f *callee, actuals []int) {
	stmt := c.stmts[call]
	results := 0
	for _, u := range c.uses[stmt.uses.start:stmt.uses.end] {
		switch {
		case u.start < stmt.opcode.start: // the guard
		case u.local == noLocal && f == nil:
			if f, results = in.callees[u.of(c.text)], len(actuals); f == nil {
				return nil, nil
			}
		case u.local != noLocal && c.servesOnly(u.local, call):
			actuals = append(actuals, u.local)
		default:
			return nil, nil
		}
	}
	if f == nil || results != len(f.Results) || len(actuals) != results+len(f.Params) {
		return nil, nil
	}
	for _, ref := range f.outer {
		name := ref.of(f.text)
		if base, _ := splitNumber(name); c.declares[name] || c.declares[base] {
			return nil, nil // the caller hides a name that the body needs
		}
	}
	return f, actuals
}

// servesOnly reports whether a local is a .param variable, declared on its own,
// that only the given call and plain loads and stores use.
func (c caller) servesOnly(local, call int) bool {
	l := c.locals[local]
	if l.space != ".param" || l.depth == 1 || l.numbered {
		return false
	}
	if declared := c.stmts[l.stmt].uses; declared.end-declared.start != 1 {
		return false
	}
	inCall := 0
	for _, i := range c.mentions[local] {
		if i == call {
			inCall++
		} else if a, ok := parseAccess(c.text, c.body, i); !ok || a.base != local {
			return false
		}
	}
	return inCall == 1
}

// inlineCall returns the edits to the caller for one call.
func (in *inliner) inlineCall(c caller, call int, f *callee, actuals []int) []edit {
	tag := in.tag()
	formals := slices.Concat(f.Results, f.Params)
	slots := make([]*slot, len(formals)) // a function's first locals are its formals
	for i, formal := range formals {
		slots[i] = newSlot(fmt.Sprintf("%%arg%d%s", i, tag), formal)
	}
	var outside []access
	for i, actual := range actuals {
		for _, stmt := range c.mentions[actual] {
			if stmt != call {
				a, _ := parseAccess(c.text, c.body, stmt)
				a.slot = slots[i]
				a.slot.note(a)
				outside = append(outside, a)
			}
		}
	}
	inside := f.accesses(slots)

	var edits []edit
	for i, actual := range actuals {
		edits = append(edits, edit{c.stmts[c.locals[actual].stmt].span, slots[i].declaration()})
	}
	for _, a := range outside {
		edits = append(edits, edit{a.stmt.span, a.lower(func(at span) string { return at.of(c.text) })})
	}
	end := "$L__return" + tag
	var out strings.Builder
	if guard := (span{c.stmts[call].start, c.stmts[call].opcode.start}); guard.end > guard.start {
		fmt.Fprintf(&out, "%s bra %s;\n\t", negate(guard.of(c.text)), end)
	}
	fmt.Fprintf(&out, "// inlined %s\n\t%s\n%s:", f.Name, f.instance(tag, end, slots, inside), end)
	return append(edits, edit{c.stmts[call].span, out.String()})
}

// negate turns "@%p" into "@!%p", and back.
func negate(guard string) string {
	t := scan(guard)
	t.next()
	if t.accept("!") {
		return "@" + guard[t.at.start:]
	}
	return "@!" + guard[t.at.start:]
}

// accesses finds the loads and stores of the formals, by statement. A formal
// that is used in any other way, as when its address is taken, goes to memory.
func (f *callee) accesses(slots []*slot) map[int]access {
	found := map[int]access{}
	for i, stmt := range f.stmts {
		a, ok := parseAccess(f.text, f.body, i)
		switch {
		case ok && a.base < len(slots):
			a.slot = slots[a.base]
			a.slot.note(a)
			found[i] = a
		case ok && f.locals[a.base].space == ".reg":
			found[i] = a // through the address of a formal
		}
		for _, u := range f.uses[stmt.uses.start:stmt.uses.end] {
			if u.local != noLocal && u.local < len(slots) && (!ok || u.span != a.baseName) {
				slots[u.local].inMemory = true
			}
		}
	}
	return found
}

// instance returns the body for one call, with its own local names, slots for
// its formals, and a branch to end for each return. Without its own .loc
// directives, it counts as part of the line that called it.
func (f *callee) instance(tag, end string, slots []*slot, accesses map[int]access) string {
	var edits []edit
	for i, stmt := range f.stmts {
		renamed := func(within span) string {
			var names []edit
			for _, u := range f.uses[stmt.uses.start:stmt.uses.end] {
				switch {
				case u.local == noLocal || u.start < within.start || u.end > within.end:
				case u.local < len(slots):
					names = append(names, edit{u.span, slots[u.local].name})
				default:
					names = append(names, edit{u.span, u.of(f.text) + tag})
				}
			}
			return applyEdits(f.text, within, names)
		}
		var with string
		switch a, isAccess := accesses[i]; {
		case stmt.kind == stmtLoc:
		case isAccess:
			with = a.lower(renamed)
		case stmt.opcode.of(f.text) == "ret":
			with = renamed(span{stmt.start, stmt.opcode.start}) + "bra " + end + ";"
		default:
			with = renamed(stmt.span)
		}
		edits = append(edits, edit{stmt.span, with})
	}
	return applyEdits(f.text, span{f.stmts[0].start, len(f.text)}, edits)
}
