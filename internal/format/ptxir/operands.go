package ptxir

import (
	"strconv"
	"strings"
)

// operand parses one onto the stack. What has none of the usual forms is an Expression, for ptxas to judge.
func (p *parser) operand(inCall bool) {
	start, comments, inAssembly, first := p.prevEnd, len(p.comments), p.inAssembly, len(p.operands)
	p.operands = append(p.operands, Operand{})
	var ok bool
	switch {
	case p.kind != tokPunct:
		if ok = p.value(&p.operands[first]); ok && p.is('|') {
			ok = p.pair(first)
		}
	case p.is('['):
		ok = p.address(&p.operands[first])
	case p.is('{'):
		ok = p.group(first, Vector, '}')
	case p.is('(') && inCall:
		ok = p.group(first, List, ')')
	default:
		ok = p.value(&p.operands[first])
	}
	if ok && endsOperand(&p.scanner) || p.err != nil {
		return
	}
	p.at.end, p.inAssembly, p.operands = start, inAssembly, p.operands[:first]
	p.next()
	p.comments = p.comments[:min(comments, len(p.comments))]
	pieces := p.pieces(endsOperand)
	p.operands = append(p.operands, Operand{Kind: Expression, Elements: pieces})
}

func isSemicolon(s *scanner) bool { return s.is(';') }

func endsOperand(s *scanner) bool { return s.kind == tokPunct && (s.tok[0] == ',' || s.tok[0] == ';') }

// name makes o of the current token.
func (p *parser) name(o *Operand) {
	switch r := p.lookup(p.tok); {
	case r.Local != nil:
		*o = r.Operand()
	case p.tok == "_":
		*o = Operand{Kind: Sink}
	case isSpecialRegister(p.tok):
		*o = Operand{Kind: Special, Text: p.tok}
	default:
		*o = Operand{Kind: Named, Text: p.tok, at: p.at.start}
	}
}

// value parses a register, a name or a number.
func (p *parser) value(o *Operand) bool {
	negated := p.acceptByte('!')
	if p.kind != tokName {
		return !negated && p.number(o)
	}
	p.name(o)
	o.Negated = negated
	switch p.next(); {
	case p.kind == tokDirective && len(p.tok) == len(".x") && (o.Kind == Register || o.Kind == Special):
		o.Lane = p.tok[1]
		p.next()
	case o.Kind == Named && p.is('+'):
		return p.offset(o)
	}
	return true
}

func (p *parser) number(o *Operand) bool {
	start := p.at.start
	negative := p.acceptByte('-')
	if p.kind != tokNumber || negative && p.at.start != start+1 {
		return false
	}
	digits := p.tok
	*o = Operand{Kind: Integer, Text: p.src[start:p.at.end]}
	p.next()
	if len(digits) > 2 && digits[0] == '0' && (digits[1]|0x20 == 'f' || digits[1]|0x20 == 'd') || strings.IndexByte(digits, '.') >= 0 {
		o.Kind = Float
		return true
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(digits, "U"), 0, 64)
	if o.Value = int64(n); negative {
		o.Value = -o.Value
	}
	return err == nil
}

// offset parses "+4" or "+-4".
func (p *parser) offset(o *Operand) bool {
	var n Operand
	p.next()
	ok := p.number(&n) && n.Kind == Integer
	o.Value = n.Value
	return ok
}

func (p *parser) address(o *Operand) bool {
	if p.next(); p.kind != tokName {
		ok := p.number(o) && o.Kind == Integer
		o.Kind, o.Text = Address, ""
		return ok && p.acceptByte(']')
	}
	if p.name(o); o.Kind != Register && o.Kind != Named {
		return false
	}
	o.Kind = Address
	p.next()
	return (!p.is('+') || p.offset(o)) && p.acceptByte(']')
}

// group parses the elements of the operand at an index of the stack.
func (p *parser) group(at int, kind OperandKind, end byte) bool {
	p.next()
	for more := !p.is(end); more; more = p.acceptByte(',') {
		if p.operands = append(p.operands, Operand{}); !p.value(&p.operands[len(p.operands)-1]) {
			return false
		}
	}
	elements := p.collected(at + 1)
	p.operands[at] = Operand{Kind: kind, Elements: elements}
	return p.acceptByte(end)
}

func (p *parser) pair(at int) bool {
	p.next()
	p.operands = append(p.operands, p.operands[at], Operand{})
	ok := p.value(&p.operands[at+2])
	elements := p.collected(at + 1)
	p.operands[at] = Operand{Kind: Pair, Elements: elements}
	return ok
}

// pieces returns the names, and the text between them, up to a semicolon or a token outside brackets that ends picks.
func (p *parser) pieces(ends func(*scanner) bool) []Operand {
	first, done := len(p.operands), p.at.start
	text := func(end int) {
		if done < end && p.err == nil {
			p.operands = append(p.operands, Operand{Kind: Raw, Text: p.src[done:end]})
		}
	}
	for depth := 0; !p.is(';') && (depth > 0 || !ends(&p.scanner)); p.next() {
		switch {
		case p.kind == tokEOF:
			p.expected(`";"`)
			return p.collected(first)
		case p.kind == tokName:
			text(p.at.start)
			p.operands, done = append(p.operands, Operand{}), p.at.end
			p.name(&p.operands[len(p.operands)-1])
		case p.is('{') || p.is('(') || p.is('['):
			depth++
		case p.is('@') || p.is('}') && depth == 0:
			p.expected(`an operand or ";"`)
		case p.is('}') || p.is(')') || p.is(']'):
			depth = max(depth-1, 0)
		}
	}
	text(p.prevEnd)
	return p.collected(first)
}
