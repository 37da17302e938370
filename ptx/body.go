package ptx

import (
	"strconv"
	"strings"
)

// maxScopeDepth bounds nested braces. Compilers use about three levels.
const maxScopeDepth = 256

// A body records what each name in one symbol's text means.
type body struct {
	locals      []local
	uses        []use // in text order, declarations included
	fileNumbers []span
	sharedSize  int64
	stmts       []statement // only when the parser is detailed

	scopes   []scope
	open     []int          // the locals of the open scopes, innermost last
	nameIDs  map[string]int // so that a name is hashed once for each appearance
	bindings []binding      // by name ID
	numbered bool           // some local is declared as name<n>
}

// A local is a label, parameter, register or variable of a function.
type local struct {
	name     string
	nameID   int
	numbered bool   // declared as name<n>
	space    string // "" for a label
	elemSize int64
	count    int64 // n in name<n>
	depth    int
	hides    int // the local of the same name in an outer scope
	stmt     int // the statement that declares it; meaningless for a parameter
}

const noLocal = -1

// A binding holds the innermost visible locals of one name.
type binding struct{ plain, numbered int }

func (b *binding) of(l *local) *int {
	if l.numbered {
		return &b.numbered
	}
	return &b.plain
}

// A use is one appearance of a name. For %r12 of %r<20>, it spans only "%r".
type use struct {
	span
	local  int
	branch bool // it may be a label that has yet to appear
}

type scope struct {
	firstUse  int
	firstOpen int
	hasLabel  bool
}

type stmtKind uint8

const (
	stmtInstruction stmtKind = iota
	stmtDeclaration
	stmtLoc
	stmtOther // a label, a brace or another directive
)

type statement struct {
	span
	kind   stmtKind
	opcode span // without modifiers; a guard such as @!%p1 comes before it
	uses   span // indexes in body.uses
}

func (b *body) reset() {
	b.sharedSize = 0
	b.locals, b.uses, b.fileNumbers, b.stmts = b.locals[:0], b.uses[:0], b.fileNumbers[:0], b.stmts[:0]
	// Names such as param0 recur, but labels do not, and a small table is a fast one.
	if b.nameIDs == nil || len(b.nameIDs) > 512 {
		b.nameIDs, b.bindings = make(map[string]int, 64), b.bindings[:0]
	}
}

func (b *body) lookup(name string) binding {
	if id, ok := b.nameIDs[name]; ok {
		return b.bindings[id]
	}
	return binding{noLocal, noLocal}
}

func (p *parser) openScope() {
	if len(p.scopes) > maxScopeDepth {
		p.failAt(p.at.start, "braces are nested more than %d deep", maxScopeDepth)
	}
	p.scopes = append(p.scopes, scope{firstUse: len(p.uses), firstOpen: len(p.open)})
}

func (p *parser) closeScope() {
	depth := len(p.scopes)
	closing := p.scopes[depth-1]
	if closing.hasLabel {
		p.bindForwardLabels(p.uses[closing.firstUse:], depth)
	}
	for i := len(p.open) - 1; i >= closing.firstOpen; i-- {
		l := &p.locals[p.open[i]]
		*p.bindings[l.nameID].of(l) = l.hides
	}
	p.scopes, p.open = p.scopes[:depth-1], p.open[:closing.firstOpen]
}

// bindForwardLabels revisits the branches in a scope, now that its labels are known.
func (p *parser) bindForwardLabels(uses []use, depth int) {
	for i, u := range uses {
		if !u.branch || u.local != noLocal && (p.locals[u.local].depth >= depth || p.locals[u.local].space != "") {
			continue
		}
		if l := p.lookup(u.of(p.src)).plain; l != noLocal && p.locals[l].space == "" && p.locals[l].depth == depth {
			uses[i].local = l
		}
	}
}

// ignores reports whether name is a register that this parse need not track.
func (p *parser) ignores(name string) bool {
	return name[0] == '%' && !p.detailed && !isSpecialRegister(name)
}

func (p *parser) declare(name span, l local) {
	if p.err != nil || p.ignores(name.of(p.src)) {
		return
	}
	l.name, l.numbered, l.depth, l.stmt = name.of(p.src), l.count > 0, len(p.scopes), len(p.stmts)
	var known bool
	if l.nameID, known = p.nameIDs[l.name]; !known {
		l.nameID, p.nameIDs[l.name] = len(p.bindings), len(p.bindings)
		p.bindings = append(p.bindings, binding{noLocal, noLocal})
	}
	visible := p.bindings[l.nameID].of(&l)
	l.hides, *visible = *visible, len(p.locals)
	current := &p.scopes[len(p.scopes)-1]
	current.hasLabel = current.hasLabel || l.space == ""
	p.open, p.numbered = append(p.open, len(p.locals)), p.numbered || l.numbered
	p.uses = append(p.uses, use{span: name, local: len(p.locals)})
	p.locals = append(p.locals, l)
}

// use records the current token, which is a name.
func (p *parser) use() {
	if p.ignores(p.tok) {
		return
	}
	u := use{span: p.at, local: p.lookup(p.tok).plain}
	if base, digits := splitNumber(p.tok); digits != "" && p.numbered {
		if l := p.lookupNumbered(base, digits); l > u.local {
			u = use{span: span{p.at.start, p.at.start + len(base)}, local: l}
		}
	}
	p.uses = append(p.uses, u)
}

// lookupNumbered finds the innermost base<n> whose range holds the number.
func (p *parser) lookupNumbered(base, digits string) int {
	l := p.lookup(base).numbered
	if l == noLocal {
		return noLocal
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	for range maxScopeDepth {
		if err != nil || l == noLocal {
			break
		}
		if n < p.locals[l].count {
			return l
		}
		l = p.locals[l].hides
	}
	return noLocal
}

// statements parses a function's body, from its opening brace.
func (p *parser) statements() {
	outside := len(p.scopes)
	for {
		s := statement{kind: stmtOther}
		s.start, s.uses.start = p.at.start, len(p.uses)
		switch {
		case p.kind == tokName || p.is('@'):
			p.labelOrInstruction(&s)
		case p.kind == tokDirective:
			s.kind = p.bodyDirective()
		case p.is('{'):
			p.openScope()
			p.next()
		case p.is('}'):
			p.closeScope()
			p.next()
		case p.is(';'):
			p.next()
		default:
			p.expected(`an instruction or "}"`)
			return
		}
		if p.detailed {
			s.end, s.uses.end = p.prevEnd, len(p.uses)
			p.stmts = append(p.stmts, s)
		}
		if len(p.scopes) == outside {
			return
		}
	}
}

func (p *parser) labelOrInstruction(s *statement) {
	guarded := p.is('@')
	if guarded {
		p.next()
		p.accept("!")
		if p.kind == tokName {
			p.use()
		}
		p.take(tokName, "a predicate")
	}
	name := p.at
	if p.kind != tokName {
		p.expected("an instruction")
	}
	if strings.HasPrefix(p.src[name.end:], ".") {
		p.nextOfInterest()
	} else if p.next(); p.is(':') && !guarded {
		p.declare(name, local{})
		p.next()
		return
	}
	s.kind, s.opcode = stmtInstruction, name
	p.operands(name.of(p.src) == "bra")
}

// operands records the names up to a semicolon, and takes that too.
func (p *parser) operands(branch bool) {
	for braces := 0; ; p.nextOfInterest() {
		switch p.kind {
		case tokName:
			first := len(p.uses)
			if p.use(); branch && len(p.uses) > first {
				p.uses[first].branch = true
			}
		case tokEOF:
			p.expected(`";"`)
			return
		case tokPunct:
			switch c := p.tok[0]; {
			case c == ';':
				p.next()
				return
			case c == '{':
				braces++
			case c == '}' && braces > 0:
				braces--
			case c == '}' || c == '@':
				p.expected(`an operand or ";"`)
				return
			}
		default:
		}
	}
}

// nextOfInterest is next for operands. Most of a module is modifiers, numbers
// and numbered registers, and it passes over those without making tokens.
func (p *parser) nextOfInterest() {
	src, i := p.src, p.at.end
	for i < len(src) {
		switch c := src[i]; {
		case classes[c] == classSpace, c == ',', c == '[', c == ']', c == '+':
			i++
			continue
		case classes[c] == classDigit:
			i = nameEnd(src, i+1)
			continue
		case c == '.', c == '%' && !p.detailed && i+1 < len(src) && (src[i+1] == 'f' || src[i+1] == 'r'):
			// Of the special registers, only %reserved_smem_offset_* starts so.
			if end := nameEnd(src, i+1); end-i < len("%reserved") && end < len(src) && src[end] != ':' {
				i = end
				continue
			}
		}
		break
	}
	p.at.end = i
	p.next()
}

func (p *parser) bodyDirective() stmtKind {
	if p.tok == ".loc" {
		p.loc()
		return stmtLoc
	}
	p.accept(".extern")
	if !isSpace(p.tok) {
		p.operands(p.tok == ".branchtargets") // or .pragma, .callprototype and the like
		return stmtOther
	}
	t := p.varType()
	for more := true; more; more = p.accept(",") {
		d := p.declarator(t)
		p.declare(d.name, local{space: t.space, elemSize: t.size, count: d.count})
		if t.space == ".shared" {
			p.sharedSize = min(p.sharedSize+d.size, maxInteger)
		}
		p.initializer()
	}
	p.expect(";")
	return stmtDeclaration
}

// loc parses the one statement that has no semicolon:
//
//	.loc 1 20 5, function_name $L__info_string0, inlined_at 2 7 3
func (p *parser) loc() {
	p.next()
	p.position()
	for p.accept(",") {
		if p.accept("inlined_at") {
			p.position()
			continue
		}
		p.expect("function_name")
		if p.kind != tokName && p.kind != tokDirective {
			p.expected("a label in .debug_str")
		}
		p.uses = append(p.uses, use{span: p.at, local: noLocal})
		if p.next(); p.accept("+") {
			p.take(tokNumber, "an offset")
		}
	}
}

func (p *parser) position() {
	p.fileNumbers = append(p.fileNumbers, p.take(tokNumber, "a file number"))
	p.take(tokNumber, "a line number")
	p.take(tokNumber, "a column number")
}
