package ptxir

import (
	"strings"
)

// A slab hands out values from large blocks, which it can use again.
type slab[T any] struct {
	blocks [][]T
	block  int // how many have been started
	free   []T
}

// take returns n values, which may hold anything.
func (s *slab[T]) take(n int) []T {
	for len(s.free) < n {
		if s.block == len(s.blocks) {
			s.blocks = append(s.blocks, make([]T, max(n, 32<<min(s.block, 6))))
		}
		s.free, s.block = s.blocks[s.block], s.block+1
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

func (s *slab[T]) reset() { s.block, s.free = 0, nil }

// A bodyParser holds what parsing a function needs. The next function takes the last one's memory.
type bodyParser struct {
	symbolTable
	statementSlab slab[Statement]
	operandSlab   slab[Operand]
	localSlab     slab[Local]
	statements    []*Statement
	operands      []Operand // a stack, of those that are being collected
	opcodes       [256]*Opcode
}

func (p *bodyParser) startFunction() {
	p.reset()
	p.statementSlab.reset()
	p.operandSlab.reset()
	p.localSlab.reset()
	p.statements = p.statements[:0]
}

func (p *parser) add(kind StatementKind) *Statement {
	in := &p.statementSlab.take(1)[0]
	*in = Statement{Kind: kind, Assembly: p.inAssembly}
	p.statements = append(p.statements, in)
	return in
}

// collected takes the operands from an index on off the stack.
func (p *parser) collected(first int) []Operand {
	operands := p.operandSlab.take(len(p.operands) - first)
	copy(operands, p.operands[first:])
	p.operands = p.operands[:first]
	return operands
}

func (p *parser) newLocal(l Local) *Local {
	local := &p.localSlab.take(1)[0]
	if *local = l; p.err == nil {
		p.declare(local)
	}
	return local
}

// body parses from a function's opening brace to its closing one.
func (p *parser) body() {
	outside := len(p.scopes)
	p.open()
	p.comments, p.inAssembly = p.comments[:0], false
	for p.next(); ; {
		for _, comment := range p.comments {
			in := p.add(Comment)
			p.operands = append(p.operands, Operand{Kind: Raw, Text: comment})
			in.Assembly, in.Operands = true, p.collected(len(p.operands)-1)
		}
		switch p.comments = p.comments[:0]; {
		case p.kind == tokName || p.is('@'):
			p.labelOrInstruction()
		case p.kind == tokDirective:
			p.directive()
		case p.is('{'):
			if len(p.scopes) > maxScopeDepth {
				p.failAt(p.at.start, "braces are nested more than %d deep", maxScopeDepth)
			}
			p.add(Open)
			p.open()
			p.next()
		case p.is('}'):
			if p.close(); len(p.scopes) == outside {
				p.inAssembly = false
				p.next()
				return
			}
			p.add(Close)
			p.next()
		case p.is(';'):
			p.next()
		default:
			p.expected(`an instruction or "}"`)
			return
		}
	}
}

func (p *parser) labelOrInstruction() {
	in := p.add(Instruction)
	if p.accept("@") {
		in.Guard = &p.operandSlab.take(1)[0]
		negated := p.accept("!")
		if p.kind != tokName {
			p.expected("a predicate")
			return
		}
		p.name(in.Guard)
		in.Guard.Negated = negated
		if p.next(); p.kind != tokName {
			p.expected("an instruction")
			return
		}
	}
	word, hash := p.extendWord()
	if p.next(); p.is(':') && in.Guard == nil && !strings.Contains(word, ".") {
		p.label(in, word)
		return
	}
	if p.kind == tokDirective { // white space may come between modifiers
		var whole strings.Builder
		for whole.WriteString(word); p.kind == tokDirective; p.next() {
			whole.WriteString(p.tok)
		}
		word = whole.String()
	}
	if in.Op = p.opcodes[hash]; in.Op == nil || in.Op.Text != word {
		in.Op = Op(word)
		p.opcodes[hash] = in.Op
	}
	p.instructionOperands(in)
	// An assembly may hold only the end of an instruction.
	in.Assembly = in.Assembly || len(p.comments) > 0 && p.firstComment < p.prevEnd
}

// extendWord takes the current name along with the modifiers that touch it.
func (p *parser) extendWord() (word string, hash byte) {
	src, end := p.src, p.at.end
	for end+1 < len(src) && src[end] == '.' && isNameByte(src[end+1]) {
		end = modifierEnd(src, end+1)
	}
	p.at.end, word = end, src[p.at.start:end]
	n := len(word)
	return word, byte(n*41) + word[0]*13 + word[n/4]*7 + word[n/2]*29 + word[n*3/4]*3 + word[n-1]*17
}

func (p *parser) label(in *Statement, name string) {
	in.Kind, in.Local = Label, p.newLocal(Local{Name: name})
	if p.next(); !p.accept(".callprototype") {
		return
	}
	in.Kind, in.Local.Signature = Prototype, &Signature{Results: paramsOf(p.params(false))}
	p.take(tokName, `"_"`)
	in.Local.Signature.Params = paramsOf(p.params(false))
	in.Operands = p.pieces(isSemicolon)
	p.expect(";")
}

func (p *parser) instructionOperands(in *Statement) {
	first := len(p.operands)
	for more := !p.is(';'); more; more = p.acceptByte(',') {
		p.operand(in.Op.Name == "call")
	}
	if in.Operands = p.collected(first); !p.acceptByte(';') {
		p.expected(`";"`)
	}
	if in.Op.Name == "bra" || in.Op.Name == "brx" {
		p.noteBranches(in)
	}
}

func (p *parser) noteBranches(in *Statement) {
	for i := range in.Operands {
		if o := &in.Operands[i]; o.Kind == Named {
			p.branches = append(p.branches, o)
		}
	}
}

func (p *parser) directive() {
	if p.tok == ".loc" {
		p.location()
		return
	}
	start, assembly := p.at.start, p.inAssembly
	extern := p.accept(".extern")
	if spaceOf(p.tok) == Generic {
		in := p.add(Directive)
		if in.Op = Op(p.src[start:p.at.end]); p.kind != tokEOF {
			p.next()
		}
		in.Operands = p.pieces(isSemicolon)
		if p.expect(";"); in.Op.Name == ".branchtargets" {
			p.noteBranches(in)
		}
		return
	}
	t := p.varType()
	for more := true; more; more = p.acceptByte(',') {
		in, l := p.add(Declaration), p.declarator(t)
		l.Extern = extern
		if in.Assembly, in.Local = assembly, p.newLocal(l); p.acceptByte('=') {
			in.Operands = p.pieces(endsOperand)
		}
	}
	p.expect(";")
}

// location parses the one statement that has no semicolon:
//
//	.loc 1 20 5, function_name $L__info_string0, inlined_at 2 7 3
func (p *parser) location() {
	in, first := p.add(Location), len(p.operands)
	p.next()
	done := p.at.start
	piece := func(o Operand) {
		if done < p.at.start {
			p.operands = append(p.operands, Operand{Kind: Raw, Text: p.src[done:p.at.start]})
		}
		o.Text, o.at, done = p.tok, p.at.start, p.at.end
		p.operands = append(p.operands, o)
	}
	position := func() {
		number, _ := parseInteger(p.tok)
		piece(Operand{Kind: File, Value: number})
		p.take(tokNumber, "a file number")
		p.take(tokNumber, "a line number")
		p.take(tokNumber, "a column number")
	}
	for position(); p.acceptByte(','); {
		if p.accept("inlined_at") {
			position()
			continue
		}
		if p.expect("function_name"); p.kind != tokName && p.kind != tokDirective {
			p.expected("a label in .debug_str")
		}
		piece(Operand{Kind: Named})
		if p.next(); p.acceptByte('+') {
			p.take(tokNumber, "an offset")
		}
	}
	if p.err == nil && done < p.prevEnd {
		p.operands = append(p.operands, Operand{Kind: Raw, Text: p.src[done:p.prevEnd]})
	}
	in.Operands = p.collected(first)
}
