package ptx

import (
	"slices"
	"strings"
)

// symbols parses what follows a linkage: a function, or one or more variables.
func (p *parser) symbols() []*Symbol {
	var symbols []*Symbol
	switch {
	case p.tok == ".func" || p.tok == ".entry":
		symbols = append(symbols, p.function())
	case isSpace(p.tok):
		symbols = p.variables()
	default:
		p.expected("a kernel, function, variable or directive")
	}
	if p.err != nil {
		return nil
	}
	return symbols
}

func isSpace(directive string) bool {
	switch withoutQualifier(directive) {
	case ".reg", ".param", ".local", ".shared", ".global", ".const", ".tex":
		return true
	}
	return false
}

// withoutQualifier turns ".shared::cta" into ".shared".
func withoutQualifier(directive string) string {
	return directive[:nameEnd(directive, min(len(directive), 1))]
}

func (p *parser) function() *Symbol {
	start := p.at.start
	s := &Symbol{Kind: Function}
	if p.tok == ".entry" {
		s.Kind = Kernel
	}
	p.next()
	p.reset()
	p.openScope()
	if p.accept(".attribute") {
		p.skipParens()
	}
	s.Results = p.params()
	s.name = p.take(tokName, "a name")
	s.Params = p.params()
	s.head = p.prevEnd - start
	if end := p.functionDirectives(); s.Kind == Function {
		s.head = end - start // a prototype repeats .noreturn, but not a kernel's .maxntid
	}
	if s.Defined = p.is('{'); s.Defined {
		p.statements()
	} else if !p.accept(";") {
		p.expected(`"{" or ";"`)
	}
	p.closeScope()
	p.finish(s, start)
	return s
}

// functionDirectives skips those before a body, and returns where they end,
// leaving out pragmas.
func (p *parser) functionDirectives() (end int) {
	end = p.prevEnd
	for afterPragma := false; p.kind == tokDirective || p.kind == tokNumber || p.is(','); {
		switch p.tok {
		case ".pragma":
			p.pragma()
			afterPragma = true
		case ".func", ".entry", ".visible", ".extern", ".weak":
			return end
		default:
			if p.next(); !afterPragma {
				end = p.prevEnd
			}
		}
	}
	return end
}

// finish gives s its text, which runs from start to the last token taken.
func (p *parser) finish(s *Symbol, start int) {
	if p.err != nil {
		return
	}
	s.Name, s.text = s.name.of(p.src), p.src[start:p.prevEnd]
	s.name, s.SharedSize = s.name.shift(-start), p.sharedSize
	for _, u := range p.uses {
		if u.local != noLocal {
			continue
		}
		if name := u.of(p.src); !isSpecialRegister(name) {
			s.outer = append(s.outer, u.shift(-start))
		} else if !slices.Contains(s.SpecialRegisters, name) {
			s.SpecialRegisters = append(s.SpecialRegisters, name)
		}
	}
	for _, l := range p.locals {
		if l.space == "" && !strings.HasPrefix(l.name, "$L__") {
			s.labels = append(s.labels, l.name)
		}
		if l.name[0] != '%' && (l.space != ".param" || l.depth == 1) {
			s.citable = append(s.citable, l.name)
		}
	}
	s.files = make([]span, len(p.fileNumbers))
	for i, number := range p.fileNumbers {
		s.files[i] = number.shift(-start)
	}
}

func (p *parser) params() []Param {
	if !p.accept("(") {
		return nil
	}
	var params []Param
	for more := !p.is(')'); more; more = p.accept(",") {
		if !isSpace(p.tok) {
			p.expected("a parameter")
		}
		t := p.varType()
		d := p.declarator(t)
		p.declare(d.name, local{space: t.space, elemSize: t.size})
		params = append(params, Param{
			Name: d.name.of(p.src), Type: t.name, Array: d.array, Size: d.size,
			Align: t.alignment(), register: t.space == ".reg",
		})
	}
	p.expect(")")
	return params
}

// A varType is the part of a declaration before the names.
type varType struct {
	space, name string
	size        int64 // of one element, or one vector of them
	align       int   // 0 if not given
}

func (t varType) alignment() int {
	if t.align > 0 {
		return t.align
	}
	return int(t.size)
}

func (p *parser) varType() varType {
	var t varType
	t.space = withoutQualifier(p.tok)
	p.next()
	if t.space == ".const" && p.accept("[") { // a bank, before PTX 2.2
		p.integer("a bank number")
		p.expect("]")
	}
	lanes, pointer := int64(1), false
	for p.kind == tokDirective {
		word := p.tok
		p.next()
		switch {
		case word == ".align":
			// After .ptr, the alignment is that of the data pointed to.
			if n := p.integer("an alignment"); !pointer {
				t.align = int(n)
			}
		case word == ".attribute":
			p.skipParens()
		case word == ".ptr":
			pointer = true
		case word == ".v2" || word == ".v4" || word == ".v8":
			lanes = int64(word[2] - '0')
		case t.name == "" && !isSpace(word):
			t.name = word
		}
	}
	if t.name == "" {
		p.expected("a type")
	}
	t.size = lanes * typeSize(t.name)
	return t
}

// typeSize returns 0 for a predicate, an opaque type or an unknown one.
func typeSize(name string) int64 {
	switch name {
	case ".b8", ".u8", ".s8":
		return 1
	case ".b16", ".u16", ".s16", ".f16", ".bf16":
		return 2
	case ".b32", ".u32", ".s32", ".f32", ".f16x2", ".bf16x2":
		return 4
	case ".b64", ".u64", ".s64", ".f64":
		return 8
	case ".b128":
		return 16
	}
	return 0
}

func (p *parser) skipParens() {
	p.expect("(")
	for depth := 1; depth > 0 && p.kind != tokEOF; p.next() {
		if p.is('(') {
			depth++
		} else if p.is(')') {
			depth--
		}
	}
}

// A declarator is a name with its dimensions.
type declarator struct {
	name    span
	count   int64 // n in name<n>
	array   bool
	size    int64 // in bytes; 0 if the first dimension is left open
	rowSize int64 // in bytes, leaving out an open dimension
}

func (p *parser) declarator(t varType) declarator {
	d := declarator{name: p.take(tokName, "a name"), rowSize: t.size}
	if p.accept("<") {
		d.count = p.integer("a count")
		p.expect(">")
	}
	open := false
	for p.accept("[") {
		d.array = true
		if p.accept("]") {
			open = true
			continue
		}
		start := p.at.start
		n := p.integer("an array length")
		if n > 0 && d.rowSize > maxInteger/n {
			p.failAt(start, "this array is larger than any address space")
		}
		d.rowSize *= n
		p.expect("]")
	}
	if !open {
		d.size = d.rowSize
	}
	return d
}

// initializer parses an optional "= value", and returns how many elements its
// outer braces hold.
func (p *parser) initializer() (elements int64) {
	if !p.accept("=") {
		return 0
	}
	elements = 1
	for depth := 0; p.kind != tokEOF && !p.is(';') && (depth > 0 || !p.is(',')); p.next() {
		switch {
		case p.kind == tokName:
			p.use()
		case p.is('{'):
			depth++
		case p.is('}'):
			depth--
		case p.is(',') && depth == 1:
			elements++
		}
	}
	return elements
}

// maxTypeText bounds the text that is repeated for each name of a declaration.
const maxTypeText = 256

// variables parses a module-level declaration. It gives each of "a, b" a text
// of its own, since a link may keep one and drop the other.
func (p *parser) variables() []*Symbol {
	start := p.at.start
	t := p.varType()
	typeText := p.src[start:p.prevEnd] + " "
	var symbols []*Symbol
	for more := true; more; {
		p.reset()
		nameStart := p.at.start
		d := p.declarator(t)
		s := &Symbol{
			Kind: Variable, Defined: true, Space: t.space, DataSize: d.size,
			name: d.name, head: p.prevEnd - start, align: t.alignment(),
		}
		if n := p.initializer(); d.size == 0 && n <= maxInteger/max(d.rowSize, 1) {
			s.DataSize = n * d.rowSize
		}
		end := p.prevEnd
		if more = p.accept(","); !more {
			p.expect(";")
		}
		switch {
		case p.err != nil:
		case d.count > 0:
			p.failAt(nameStart, "name<count> is supported inside functions only; declare each variable by name")
		case !more && symbols == nil:
			p.finish(s, start)
		case len(typeText) > maxTypeText:
			p.failAt(start, "the type of this list of variables is over %d bytes long; declare each on its own", maxTypeText)
		default:
			if s, _ = parseSymbol(typeText + p.src[nameStart:end] + ";"); s == nil {
				p.failAt(nameStart, "this variable is malformed")
			}
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// parseSymbol parses the text of one symbol in detail. It returns nil if that
// is not what text holds.
func parseSymbol(text string) (*Symbol, *body) {
	p := parser{scanner: scan(text), detailed: true}
	symbols := p.symbols()
	if len(symbols) != 1 || p.kind != tokEOF {
		return nil, nil
	}
	return symbols[0], &p.body
}

// isSpecialRegister reports whether name is one that PTX predefines.
func isSpecialRegister(name string) bool {
	if len(name) < len("%tid") || name[0] != '%' {
		return false
	}
	switch base, number := splitNumber(name); base {
	case "%envreg", "%pm", "%pm0_", "%pm1_", "%pm2_", "%pm3_", "%pm4_", "%pm5_", "%pm6_", "%pm7_",
		"%clock", "%reserved_smem_offset_":
		return len(number) <= 2
	case "%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid", "%gridid",
		"%is_explicit_cluster", "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid",
		"%cluster_ctarank", "%cluster_nctarank",
		"%lanemask_eq", "%lanemask_le", "%lanemask_lt", "%lanemask_ge", "%lanemask_gt",
		"%clock_hi", "%globaltimer", "%globaltimer_lo", "%globaltimer_hi",
		"%reserved_smem_offset_begin", "%reserved_smem_offset_end", "%reserved_smem_offset_cap",
		"%total_smem_size", "%aggr_smem_size", "%dynamic_smem_size", "%current_graph_exec":
		return number == ""
	}
	return false
}

// splitNumber splits "%r12" into "%r" and "12".
func splitNumber(name string) (base, number string) {
	i := len(name)
	for i > 0 && classes[name[i-1]] == classDigit {
		i--
	}
	return name[:i], name[i:]
}
