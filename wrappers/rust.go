package wrappers

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

//go:embed prelude.rs
var rustPrelude string

// Rust returns safe bindings that need only core, for Rust 1.82 and later.
// They hold no inner attribute, so they serve as a module's file or inside
// include!. The raw symbols are in the module ffi.
func Rust() []byte {
	functions := slices.DeleteFunc(Functions(), Function.isBare)
	impls := rustImpls(functions)

	var b bytes.Buffer
	b.WriteString(banner("rust"))
	b.WriteString("pub use self::bindings::*;\n\n#[allow(dead_code, clippy::all)]\n#[rustfmt::skip]\nmod bindings {\n\n")
	b.WriteString(rustPrelude)
	writeRustTraits(&b, impls)
	for _, impl := range impls {
		impl.write(&b)
	}
	writeRustExterns(&b, functions)
	b.WriteString("\n}\n")
	return b.Bytes()
}

// A rustImpl is one impl block.
type rustImpl struct {
	receiver, trait string
	value           scalar
	methods         []Function // for a dim3, the function of its x
}

func rustImpls(functions []Function) []*rustImpl {
	type key struct {
		receiver, trait string
		value           scalar
	}
	var impls []*rustImpl
	byKey := map[key]*rustImpl{}
	for _, f := range functions {
		// The prelude has the constructors.
		if f.method.constructor || f.axis != "" && f.axis != "x" {
			continue
		}
		k := key{f.group.rustType, f.rustTrait(), f.value}
		if byKey[k] == nil {
			byKey[k] = &rustImpl{receiver: k.receiver, trait: k.trait, value: k.value}
			impls = append(impls, byKey[k])
		}
		byKey[k].methods = append(byKey[k].methods, f)
	}
	return impls
}

func (f Function) rustTrait() string {
	switch {
	case f.method.family != nil:
		return f.method.family.trait
	case f.method.warp:
		return "WarpGroup"
	}
	return ""
}

// writeRustTraits declares each trait from its first impl.
func writeRustTraits(b *bytes.Buffer, impls []*rustImpl) {
	declared := map[string]bool{"": true}
	for _, impl := range impls {
		if declared[impl.trait] {
			continue
		}
		declared[impl.trait] = true
		if family := impl.methods[0].method.family; family != nil {
			fmt.Fprintf(b, "\n/// %s\npub trait %s<T>: WarpGroup {\n", family.doc, impl.trait)
		} else {
			fmt.Fprintf(b, "\n/// What tiles and coalesced groups share.\npub trait %s: Copy {\n", impl.trait)
		}
		for _, f := range impl.methods {
			f.value = generic
			fmt.Fprintf(b, "    /// %s\n    %s;\n", f.doc(), f.rustSignature())
		}
		b.WriteString("}\n")
	}
}

func (impl *rustImpl) write(b *bytes.Buffer) {
	switch {
	case impl.trait == "":
		fmt.Fprintf(b, "\nimpl %s {\n", impl.receiver)
	case impl.value == none:
		fmt.Fprintf(b, "\nimpl %s for %s {\n", impl.trait, impl.receiver)
	default:
		fmt.Fprintf(b, "\nimpl %s<%s> for %s {\n", impl.trait, impl.value.rust, impl.receiver)
	}
	for _, f := range impl.methods {
		visibility := ""
		if impl.trait == "" {
			visibility = "pub "
			fmt.Fprintf(b, "    /// %s\n", f.doc())
		}
		fmt.Fprintf(b, "    #[inline(always)] %s%s { unsafe { %s } }\n", visibility, f.rustSignature(), f.rustBody())
	}
	b.WriteString("}\n")
}

func (t scalar) safeRust() string { return cmp.Or(t.safe, t.rust) }

func (f Function) rustSignature() string {
	params := []string{"self"}
	for _, p := range f.method.params {
		params = append(params, p.name+": "+f.concrete(p.typ).safeRust())
	}
	return "fn " + f.method.name + "(" + strings.Join(params, ", ") + ")" + rustArrow(f.result().safeRust())
}

// rustBody calls the symbol, converting between the safe types and the raw.
func (f Function) rustBody() string {
	var args []string
	for _, p := range f.params() {
		switch {
		case p.name == "handle":
			args = append(args, "self.0")
		case p.typ == truth:
			args = append(args, p.name+" as i32")
		case p.typ.safe != "":
			args = append(args, p.name+".0")
		default:
			args = append(args, p.name)
		}
	}
	call := func(name string) string { return "ffi::" + name + "(" + strings.Join(args, ", ") + ")" }
	switch result := f.result(); {
	case result == dim3:
		stem := strings.TrimSuffix(f.Name, f.axis)
		return fmt.Sprintf("Dim3 { x: %s, y: %s, z: %s }", call(stem+"x"), call(stem+"y"), call(stem+"z"))
	case result == truth:
		return call(f.Name) + " != 0"
	case result.safe != "":
		return result.safe + "(" + call(f.Name) + ")"
	}
	return call(f.Name)
}

func writeRustExterns(b *bytes.Buffer, functions []Function) {
	b.WriteString("\n/// The symbols themselves.\npub mod ffi {\n    unsafe extern \"C\" {\n")
	for _, f := range functions {
		var params []string
		for _, p := range f.params() {
			params = append(params, p.name+": "+p.typ.rust)
		}
		fmt.Fprintf(b, "        pub fn %s(%s)%s;\n", f.Name, strings.Join(params, ", "), rustArrow(f.result().rust))
	}
	b.WriteString("    }\n}\n")
}

func rustArrow(result string) string {
	if result == "" {
		return ""
	}
	return " -> " + result
}
