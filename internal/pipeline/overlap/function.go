package overlap

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A function is a body, in basic blocks.
type function struct {
	declarations []string
	// counts holds how many registers of each class, such as "%rd", are declared.
	counts map[string]int
	blocks []*block
	labels int // that have been made
}

// A block goes to taken if its test holds, and else to next. With neither, it ends the function.
type block struct {
	label        string
	instructions []*instruction
	after        string // the lines between those and its branch
	test         string // a predicate, perhaps after a "!"
	taken, next  *block
	// followers are new blocks, to be printed after it.
	followers []*block

	index        int
	predecessors []*block
	returns      bool // some path from it does; the others end in a panic
	noUnroll     bool
	remains      bool // it starts a loop that does only what a quick one has left
}

func (b *block) successors() []*block {
	return slices.DeleteFunc([]*block{b.taken, b.next}, func(s *block) bool { return s == nil })
}

// A parser reads a body line by line.
type parser struct {
	*function
	isKernel         bool
	unreadable       bool
	current          *block // nil after a branch
	falls            *block // into the next one
	byLabel          map[string]*block
	location, before string
}

// parse returns nil for a body that has a jump which it cannot follow.
func parse(body string, isKernel bool) *function {
	p := &parser{function: &function{counts: map[string]int{}}, isKernel: isKernel, byLabel: map[string]*block{}}
	if strings.Contains(body, "brx.idx") {
		return nil
	}
	for body != "" {
		size := statementSize(body)
		if size <= 0 {
			return nil
		}
		p.read(body[:size])
		body = body[size:]
	}
	if p.before != "" {
		p.block()
		p.current.after, p.before = p.current.after+p.before, ""
	}
	// LLVM's labels are the only ones, and each that is used is there.
	defined := 0
	for _, b := range p.blocks {
		if b.label != "" {
			defined++
		}
	}
	if p.unreadable || defined != len(p.byLabel) || len(p.blocks) == 0 {
		return nil
	}
	p.connect()
	return p.function
}

// statementSize returns the length of the first line, or of the assembly or the scope that it opens.
func statementSize(text string) int {
	size := strings.IndexByte(text, '\n') + 1
	if strings.TrimSpace(text[:size]) == beginAssembly {
		if end := strings.Index(text, endAssembly+"\n"); end >= 0 {
			return end + len(endAssembly) + 1
		}
		return 0
	}
	for depth := strings.Count(text[:size], "{") - strings.Count(text[:size], "}"); depth > 0; {
		line := text[size : size+strings.IndexByte(text[size:], '\n')+1]
		if line == "" {
			return 0
		}
		size, depth = size+len(line), depth+strings.Count(line, "{")-strings.Count(line, "}")
	}
	// A prototype, or an older LLVM's call, is within a scope. Any other statement ends with its line.
	return size
}

func (p *parser) read(text string) {
	line := strings.TrimSpace(text)
	code, _, _ := strings.Cut(line, "//")
	code = strings.TrimSpace(code)
	switch {
	case strings.HasPrefix(line, beginAssembly):
		p.add(text)
	case strings.HasPrefix(code, "$L__BB") && strings.HasSuffix(code, ":"):
		p.unreadable = p.unreadable || p.labelled(strings.TrimSuffix(code, ":")).label != ""
		p.start(p.labelled(strings.TrimSuffix(code, ":")))
		p.current.label = strings.TrimSuffix(code, ":")
	case strings.HasPrefix(code, ".loc\t"), strings.HasPrefix(code, ".loc "):
		p.location, p.before = text, p.before+text
	case code == `.pragma "nounroll";`:
		p.block().noUnroll = true
	case strings.HasPrefix(code, ".") && len(p.blocks) == 0:
		p.declare(text, code)
	case code == "", strings.HasSuffix(code, ":"):
		p.before += text
	case strings.HasPrefix(code, "bra"), strings.HasPrefix(code, "@") && strings.Contains(code, " bra"):
		p.branch(strings.Fields(strings.TrimSuffix(code, ";")))
	default:
		if p.add(text); code == "ret;" || code == "exit;" || code == "trap;" {
			p.current.returns = code == "ret;"
			p.current, p.falls = nil, nil
		}
	}
}

func (p *parser) declare(text, code string) {
	if name, count, ok := strings.Cut(strings.TrimSuffix(code, ">;"), "<"); ok && strings.HasPrefix(code, ".reg ") {
		p.counts[name[max(strings.IndexByte(name, '%'), 0):]], _ = strconv.Atoi(count)
	}
	p.declarations = append(p.declarations, text)
}

func (p *parser) labelled(label string) *block {
	if p.byLabel[label] == nil {
		p.byLabel[label] = &block{}
	}
	return p.byLabel[label]
}

func (p *parser) start(b *block) {
	if p.falls != nil {
		p.falls.next = b
	}
	p.current, p.falls, p.blocks = b, b, append(p.blocks, b)
}

func (p *parser) block() *block {
	if p.current == nil {
		p.start(&block{})
	}
	return p.current
}

func (p *parser) add(text string) {
	in, b := &instruction{text: text, location: p.location, before: p.before}, p.block()
	// Assembly may have registers of its own, which cannot be followed.
	if in.kind = classify(in.statement(), p.isKernel); in.kind <= farLoad && strings.Contains(text, beginAssembly) {
		in.kind = fixed
	}
	b.instructions, p.before = append(b.instructions, in), ""
}

func (p *parser) branch(words []string) {
	to := p.labelled(words[len(words)-1])
	test, conditional := strings.CutPrefix(words[0], "@")
	p.unreadable = p.unreadable || conditional && classOf(predicate(test)) != "%p"
	b := p.falls
	if conditional || b == nil {
		b = p.block()
	}
	b.after, p.before, p.current = b.after+p.before, "", nil
	if conditional {
		b.test, b.taken = test, to
	} else {
		b.next, p.falls = to, nil
	}
}

// connect finds each block's predecessors, and whether it can return.
func (f *function) connect() {
	var returning []*block
	for i, b := range f.blocks {
		b.index = i
		for _, s := range b.successors() {
			s.predecessors = append(s.predecessors, b)
		}
		if b.returns {
			returning = append(returning, b)
		}
	}
	for ; len(returning) > 0; returning = returning[1:] {
		for _, b := range returning[0].predecessors {
			if !b.returns {
				b.returns, returning = true, append(returning, b)
			}
		}
	}
}

func (f *function) labelOf(b *block) string {
	if b.label == "" {
		f.labels++
		b.label = "$L__overlap_" + strconv.Itoa(f.labels)
	}
	return b.label
}

func inOrder(blocks, all []*block) []*block {
	for _, b := range blocks {
		all = inOrder(b.followers, append(all, b))
	}
	return all
}

func (f *function) print(size int) []byte {
	out := make([]byte, 0, size)
	undeclared := map[string]string{"%p": "pred", "%r": "b32", "%rd": "b64"} // the classes that a writer needs
	for _, text := range f.declarations {
		if name, _, ok := strings.Cut(text, "<"); ok && strings.Contains(name, "%") {
			class := name[strings.IndexByte(name, '%'):]
			text = fmt.Sprintf("%s<%d>;\n", name, f.counts[class])
			delete(undeclared, class)
		}
		out = append(out, text...)
	}
	for _, class := range slices.Sorted(maps.Keys(undeclared)) {
		out = fmt.Appendf(out, "\t.reg .%s \t%s<%d>;\n", undeclared[class], class, f.counts[class]+1)
	}
	blocks := inOrder(f.blocks, nil)
	branches := make([]string, len(blocks))
	for i, b := range blocks {
		if b.taken != nil {
			branches[i] = "\t@" + b.test + " bra \t" + f.labelOf(b.taken) + ";\n"
		}
		if b.next != nil && (i+1 == len(blocks) || blocks[i+1] != b.next) {
			branches[i] += "\tbra.uni \t" + f.labelOf(b.next) + ";\n"
		}
	}
	for i, b := range blocks {
		if b.label != "" {
			out = append(out, b.label+":\n"...)
		}
		if b.noUnroll {
			out = append(out, "\t.pragma \"nounroll\";\n"...)
		}
		for _, in := range b.instructions {
			out = append(append(out, in.before...), in.text...)
		}
		out = append(append(out, b.after...), branches[i]...)
	}
	return out
}
