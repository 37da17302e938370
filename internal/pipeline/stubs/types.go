package stubs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/llvmir"
)

// A named type is one that the header defines.
type named struct {
	*llvmir.DebugType
	namespace, name string
	definition      string
}

func (n *named) String() string { return "::" + n.namespace + "::" + n.name }

// types gives C++'s names for the types that some items use.
type types struct {
	byKey map[string]*named
	// ordered has each type after those that it holds by value.
	ordered []*named
	headers map[string]bool
	depth   int
}

func keyOf(t *llvmir.DebugType) string { return fmt.Sprintf("%q %q %s", t.Scope, t.Name, t.ID) }

func newTypes(items []*item) *types {
	ts := &types{byKey: map[string]*named{}, headers: map[string]bool{}}
	var used []*llvmir.DebugType
	for _, it := range items {
		used = append(used, it.types()...)
	}
	all := reachedFrom(used)
	ts.name(all, items)
	placed := map[*named]bool{}
	for _, t := range all {
		ts.place(t, placed)
	}
	return ts
}

func (it *item) types() (used []*llvmir.DebugType) {
	members := it.params
	if it.generic != nil {
		members = slices.Concat(members, genericArguments(it.generic.Type))
	}
	for _, m := range members {
		used = append(used, m.Type)
	}
	return append(used, it.value)
}

// needsDefinition takes a type that is unwrapped.
func needsDefinition(t *llvmir.DebugType) bool {
	_, isCUDAs := cudaTypes[nameIn(deviceCrate, t)]
	return t.Kind >= llvmir.DebugStruct && t.Size > 0 && !isCUDAs && bufferOf(t) == nil && nameIn("core", t) != "c_void"
}

// parts returns the types that a definition has fields of.
func parts(t *llvmir.DebugType) (all []*llvmir.DebugType) {
	for _, m := range fields(t) {
		if t.Kind != llvmir.DebugVariants {
			all = append(all, m.Type)
			continue
		}
		for _, field := range fields(m.Type) {
			all = append(all, field.Type)
		}
	}
	return all
}

// reachedFrom returns the types that the header must define for some others.
func reachedFrom(queue []*llvmir.DebugType) (all []*llvmir.DebugType) {
	seen, defined := map[*llvmir.DebugType]bool{nil: true}, map[string]bool{}
	for queue = slices.Clone(queue); len(queue) > 0; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		t := unwrap(queue[0])
		switch b := bufferOf(t); {
		case b != nil:
			queue = append(queue, b.element)
		case t.Kind == llvmir.DebugArray:
			queue = append(queue, t.Base)
		case needsDefinition(t) && !defined[keyOf(t)]:
			defined[keyOf(t)], all, queue = true, append(all, t), append(queue, parts(t)...)
		}
	}
	return all
}

// name puts each type in its crate's namespace. Namesakes there get their modules' names in front.
func (ts *types) name(all []*llvmir.DebugType, items []*item) {
	scopes, count := map[string]scope{}, map[[2]string]int{}
	claim := func(namespace, name string) string {
		if scopes[namespace] == nil {
			scopes[namespace] = scope{}
		}
		return scopes[namespace].claim(name)
	}
	for _, it := range items {
		it.name = claim(it.namespace, it.name)
	}
	for _, t := range all {
		n := &named{DebugType: t, namespace: "ptxlink", name: plainName(pathPattern.ReplaceAllString(t.Name, ""))}
		if crate := crateOf(t); crate == "" {
			n.name = "tuple_" + n.name
		} else if crate != "core" && crate != "alloc" && crate != deviceCrate {
			n.namespace = namespaceName(crate)
		}
		ts.byKey[keyOf(t)] = n
		count[[2]string{n.namespace, n.name}]++
	}
	for _, t := range all {
		n := ts.byKey[keyOf(t)]
		if count[[2]string{n.namespace, n.name}] > 1 && len(t.Scope) > 0 {
			n.name = plainName(strings.Join(t.Scope[1:], " ") + " " + t.Name)
		}
		n.name = claim(n.namespace, n.name)
	}
}

// place defines t, after what it holds.
func (ts *types) place(t *llvmir.DebugType, placed map[*named]bool) {
	t, _ = innermost(t)
	if n := ts.byKey[keyOf(t)]; n != nil && !placed[n] {
		placed[n] = true
		for _, part := range parts(t) {
			ts.place(part, placed)
		}
		n.definition, ts.ordered = ts.define(n), append(ts.ordered, n)
	}
}

// innermost returns the element of an array of arrays, and their lengths as C writes them.
func innermost(t *llvmir.DebugType) (_ *llvmir.DebugType, lengths string) {
	for range mostDepth {
		if t = unwrap(t); t.Kind != llvmir.DebugArray || t.Base.Size == 0 {
			break
		}
		t, lengths = t.Base, fmt.Sprintf("%s[%d]", lengths, t.Size/t.Base.Size)
	}
	return t, lengths
}

// spell returns t's name in C++.
func (ts *types) spell(t *llvmir.DebugType) string {
	ts.depth++
	defer func() { ts.depth-- }()
	if t == nil || t.Size == 0 || ts.depth > mostDepth {
		return "void"
	}
	t = unwrap(t)
	if b := bufferOf(t); b != nil {
		return ts.spellBuffer(b)
	} else if n := ts.byKey[keyOf(t)]; n != nil {
		return n.String()
	} else if own, ok := cudaTypes[nameIn(deviceCrate, t)]; ok {
		ts.headers[own.header] = true
		return "::" + own.name
	}
	switch {
	case t.Kind == llvmir.DebugArray && t.Base.Size > 0:
		return fmt.Sprintf("::ptxlink::array<%s, %d>", ts.spell(t.Base), t.Size/t.Base.Size)
	case t.Kind == llvmir.DebugBasic: // nightly's floats go by their bits
		return cmp.Or(basicTypes[t.Name], basicTypes[fmt.Sprint("u", 8*t.Size)], "void")
	}
	return "void"
}

func (ts *types) spellBuffer(b *buffer) string {
	element := b.element
	if array := unwrap(element); b.shape == "" && array.Kind == llvmir.DebugArray {
		element = array.Base // as C++ points to an array
	}
	name := ts.spell(element)
	if isConst := b.access == reads || b.access == rawReads; isConst && strings.HasSuffix(name, "*") {
		name += "const"
	} else if isConst {
		name = "const " + name
	}
	if b.shape == "" {
		return name + " *"
	}
	return fmt.Sprintf("::ptxlink::%s<%s>", b.shape, name)
}

// declare returns the declaration of a parameter, or of anything else that cannot be an array of C's.
func (ts *types) declare(t *llvmir.DebugType, name string) string {
	spelt := ts.spell(t)
	if strings.HasSuffix(spelt, "*") {
		return spelt + name
	}
	return spelt + " " + name
}

// declareField is for what can be such an array.
func (ts *types) declareField(t *llvmir.DebugType, name string) string {
	element, lengths := innermost(t)
	return ts.declare(element, name+lengths)
}

// fingerprint is a hash of all that a caller and a kernel must agree on.
func (ts *types) fingerprint(it *item) string {
	var texts []string
	for _, p := range it.params {
		texts = append(texts, ts.spell(p.Type))
	}
	for _, t := range reachedFrom(it.types()) {
		texts = append(texts, ts.byKey[keyOf(t)].definition)
	}
	return hashOf(texts...)
}
