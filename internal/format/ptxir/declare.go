package ptxir

import (
	"math"

	"github.com/ptxlink/ptxlink/internal/target"
)

// symbols parses what follows a linkage: a function, or one or more variables.
func (p *parser) symbols() []*Symbol {
	var symbols []*Symbol
	switch {
	case p.tok == ".func" || p.tok == ".entry":
		symbols = append(symbols, p.function())
	case spaceOf(p.tok) != Generic:
		symbols = p.variables()
	default:
		p.expected("a kernel, function, variable or directive")
	}
	if p.err != nil {
		return nil
	}
	return symbols
}

// function leaves the symbol with its body, which lasts until the next is parsed, and with no summary.
func (p *parser) function() *Symbol {
	start := p.at.start
	s, b := &Symbol{Kind: Function, InAssembly: p.inModuleAssembly}, &Body{}
	if p.tok == ".entry" {
		s.Kind = Kernel
	}
	p.next()
	p.startFunction()
	p.open()
	if from := p.at.start; p.accept(".attribute") {
		p.skipParens()
		s.attribute = p.src[from:max(from, p.prevEnd)]
	}
	b.Results = p.params(true)
	name := p.take(tokName, "a name")
	b.Params = p.params(true)
	s.head = p.prevEnd - start
	if end := p.functionDirectives(s); s.Kind == Function {
		s.head = end - start // a prototype repeats .noreturn, but not a kernel's .maxntid
	}
	if s.Defined = p.is('{'); s.Defined {
		p.body()
	} else if !p.accept(";") {
		p.expected(`"{" or ";"`)
	}
	if p.err != nil {
		return nil
	}
	p.close()
	b.Statements = p.statements
	s.Name, s.name, s.text, s.body, s.textStart = name.of(p.src), name.shift(-start), p.src[start:p.prevEnd], b, start
	s.Signature = Signature{paramsOf(b.Results), paramsOf(b.Params)}
	return s
}

// functionDirectives parses those before a body, and returns where they end, leaving out pragmas.
func (p *parser) functionDirectives(s *Symbol) (end int) {
	end = p.prevEnd
	for afterPragma := false; p.kind == tokDirective; {
		switch p.tok {
		case ".pragma":
			s.Directives, afterPragma = append(s.Directives, FunctionDirective{Name: ".pragma", text: p.pragma()}), true
		case ".func", ".entry", ".visible", ".extern", ".weak":
			return end
		default:
			d, start := FunctionDirective{Name: p.tok}, p.at.start
			for p.next(); p.kind == tokNumber || p.is(','); p.next() {
				if n, ok := parseInteger(p.tok); ok {
					d.Values = append(d.Values, n)
				}
			}
			d.text = p.src[start:max(start, p.prevEnd)]
			if s.Directives = append(s.Directives, d); !afterPragma {
				end = p.prevEnd
			}
		}
	}
	return end
}

// params parses a list of them, if there is one. Those of a prototype are not declared.
func (p *parser) params(declare bool) []*Local {
	if !p.accept("(") {
		return nil
	}
	var params []*Local
	for more := !p.is(')'); more; more = p.accept(",") {
		if spaceOf(p.tok) == Generic {
			p.expected("a parameter")
		}
		l := p.declarator(p.varType())
		if l.Formal = true; declare {
			params = append(params, p.newLocal(l))
		} else {
			params = append(params, new(l))
		}
	}
	p.expect(")")
	return params
}

func paramsOf(locals []*Local) (params []Param) {
	if len(locals) > 0 {
		params = make([]Param, len(locals))
	}
	for i, l := range locals {
		params[i] = l.Param()
	}
	return params
}

// varType parses the part of a declaration before the names. Its Size is that of one element, or one vector of them.
func (p *parser) varType() Local {
	start := p.at.start
	t := Local{Space: spaceOf(p.tok), Lanes: 1}
	p.next()
	if t.Space == ConstSpace && p.accept("[") { // a bank, before PTX 2.2
		p.integer("a bank number")
		p.expect("]")
	}
	for pointer := false; p.kind == tokDirective; {
		word := p.tok
		p.next()
		switch {
		case word == ".align":
			// After .ptr, the alignment is that of the data pointed to.
			if n := p.integer("an alignment"); !pointer {
				t.Align = int(n)
			}
		case word == ".attribute":
			p.skipParens()
		case word == ".ptr":
			pointer = true
		case word == ".v2" || word == ".v4" || word == ".v8":
			t.Lanes = int(word[2] - '0')
		case t.Type == "" && spaceOf(word) == Generic:
			t.Type = Type(word)
		}
	}
	if t.Type == "" {
		p.expected("a type")
	}
	t.bits, t.spelling = t.Type.Bits(), p.src[start:max(start, p.prevEnd)]
	if t.Size = int64(t.Lanes * t.bits / 8); t.Align == 0 {
		t.Align = int(t.Size)
	}
	return t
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

// declarator parses a name with its dimensions.
func (p *parser) declarator(t Local) Local {
	l, _ := p.declaratorAndRow(t)
	return l
}

// declaratorAndRow also returns the size that leaves out an open dimension.
func (p *parser) declaratorAndRow(l Local) (_ Local, rowSize int64) {
	l.Name, rowSize = p.take(tokName, "a name").of(p.src), l.Size
	if p.acceptByte('<') {
		l.Count = int(min(p.integer("a count"), math.MaxInt32))
		p.expect(">")
	}
	open, dimensions := false, p.at.start
	for p.acceptByte('[') {
		if l.Array = true; p.acceptByte(']') {
			open = true
			continue
		}
		start := p.at.start
		n := p.integer("an array length")
		if n > 0 && rowSize > maxInteger/n {
			p.failAt(start, "this array is larger than any address space")
		}
		rowSize *= n
		p.expect("]")
	}
	if l.Size = rowSize; open {
		l.Size = 0
	}
	if l.Array && p.err == nil {
		l.dimensions = p.src[dimensions:p.prevEnd]
	}
	return l, rowSize
}

// initializer parses a variable's "= value", if it has one, and returns how many elements its outer braces hold.
func (p *parser) initializer(s *Symbol, start int) (elements int64) {
	if !p.accept("=") {
		return 0
	}
	elements = 1
	for depth, afterNumber, inMask := 0, false, false; p.kind != tokEOF && !p.is(';') && (depth > 0 || !p.is(',')); p.next() {
		if inMask { // which takes one byte of a value, as 0xFF(name) does
			s.Needs.add(Needs{PTX: target.DecodePTX(map[bool]int{true: 71, false: 73}[p.kind == tokName])})
		}
		switch inMask, afterNumber = afterNumber && p.is('('), p.kind == tokNumber; {
		case p.kind == tokName:
			s.mentions = append(s.mentions, mention{name: p.tok, at: p.at.start - start})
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
	var symbols []*Symbol
	for more := true; more; {
		nameStart := p.at.start
		l, rowSize := p.declaratorAndRow(t)
		s := &Symbol{
			Name: l.Name, Kind: Variable, Defined: true, Space: l.Space, DataSize: l.Size, Align: l.Align, InAssembly: p.inModuleAssembly,
			name: span{nameStart, nameStart + len(l.Name)}.shift(-start), head: p.prevEnd - start,
		}
		if n := p.initializer(s, start); l.Size == 0 && n <= maxInteger/max(rowSize, 1) {
			s.DataSize = n * rowSize
		}
		end := p.prevEnd
		if more = p.accept(","); !more {
			p.expect(";")
		}
		switch {
		case p.err != nil:
		case l.Count > 0:
			p.failAt(nameStart, "name<count> is supported inside functions only; declare each variable by name")
		case !more && symbols == nil:
			s.text = p.src[start:p.prevEnd]
		case len(t.spelling) >= maxTypeText:
			p.failAt(start, "the type of this list of variables is over %d bytes long; declare each on its own", maxTypeText)
		default:
			if s = parseSymbol(t.spelling + " " + p.src[nameStart:end] + ";"); s == nil {
				p.failAt(nameStart, "this variable is malformed")
			}
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// parseSymbol parses the text of one symbol, and keeps its body. It returns nil if that is not what text holds.
func parseSymbol(text string) *Symbol {
	p := parser{scanner: scan(text)}
	symbols := p.symbols()
	if len(symbols) != 1 || p.kind != tokEOF {
		return nil
	}
	return symbols[0]
}
