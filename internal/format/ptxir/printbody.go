package ptxir

import (
	"strconv"
	"strings"
)

// A bodyPrinter writes functions, laid out as LLVM lays them out.
type bodyPrinter struct{ out []byte }

func (p *bodyPrinter) write(text string) { p.out = append(p.out, text...) }

func (p *bodyPrinter) number(n int64) { p.out = strconv.AppendInt(p.out, n, 10) }

// function gives s the text of its body.
func (p *bodyPrinter) function(s *Symbol) {
	if p.out = p.out[:0]; cap(p.out) < len(s.text) {
		p.out = make([]byte, 0, len(s.text)+len(s.text)/4)
	}
	p.head(s)
	if s.HasBody() {
		p.write("\n{\n")
		for _, in := range s.body.Statements {
			p.statement(in)
		}
		p.write("}")
	} else {
		p.write(";")
	}
	s.text, s.textStart = string(p.out), 0
}

func (p *bodyPrinter) head(s *Symbol) {
	if s.Kind == Kernel {
		p.write(".entry ")
	} else {
		p.write(".func ")
	}
	if s.attribute != "" {
		p.write(s.attribute + " ")
	}
	if len(s.body.Results) > 0 {
		p.params(s.body.Results, "", ", ", "")
		p.write(" ")
	}
	s.name = span{len(p.out), len(p.out) + len(s.Name)}
	p.write(s.Name)
	p.params(s.body.Params, "\n\t", ",\n\t", "\n")
	s.head = len(p.out)
	inPrototype := s.Kind == Function
	for _, d := range s.Directives {
		p.write("\n" + d.text)
		if inPrototype = inPrototype && d.Name != ".pragma"; inPrototype {
			s.head = len(p.out)
		}
	}
}

func (p *bodyPrinter) params(params []*Local, first, between, last string) {
	p.write("(")
	for i, l := range params {
		if i == 0 {
			p.write(first)
		} else {
			p.write(between)
		}
		p.local(l)
	}
	if len(params) > 0 {
		p.write(last)
	}
	p.write(")")
}

func (p *bodyPrinter) local(l *Local) {
	if l.Extern {
		p.write(".extern ")
	}
	if p.write(l.spelling); l.spelling == "" {
		if p.write(string(l.Space)); l.Array {
			p.write(" .align ")
			p.number(int64(max(l.Align, 1)))
		}
		p.write(" " + string(l.Type))
	}
	if p.write(" "); l.Space != ParamSpace && l.Space != SharedSpace {
		p.write("\t")
	}
	if p.write(l.Name); l.Count > 0 {
		p.write("<")
		p.number(int64(l.Count))
		p.write(">")
	}
	if p.write(l.dimensions); l.Array && l.dimensions == "" {
		if p.write("["); l.Size > 0 {
			p.number(l.Size / max(l.Type.Size(), 1))
		}
		p.write("]")
	}
}

func (p *bodyPrinter) statement(in *Statement) {
	if in.Kind != Label {
		p.write("\t")
	}
	end := ";\n"
	switch in.Kind {
	case Instruction:
		p.instruction(in)
	case Label:
		p.write(in.Local.Name)
		end = ":\n"
	case Declaration:
		if p.local(in.Local); len(in.Operands) > 0 {
			p.write(" = ")
			p.operands(in.Operands, "")
		}
	case Prototype:
		p.prototype(in)
	case Open:
		end = "{\n"
	case Close:
		end = "}\n"
	case Location:
		p.write(".loc\t")
		fallthrough
	case Comment:
		p.operands(in.Operands, "")
		end = "\n"
	case Directive:
		p.write(in.Op.Text + " ")
		p.operands(in.Operands, "")
	}
	p.write(end)
}

func (p *bodyPrinter) instruction(in *Statement) {
	if in.Guard != nil {
		p.write("@")
		p.operand(in.Guard)
		p.write(" ")
	}
	if p.write(in.Op.Text); len(in.Operands) > 0 {
		if p.write(" "); in.Op.Effects&Calls == 0 {
			p.write("\t")
		}
		p.operands(in.Operands, ", ")
	}
}

func (p *bodyPrinter) prototype(in *Statement) {
	unnamed := func(params []Param) (locals []*Local) {
		for _, param := range params {
			space := ParamSpace
			if param.InRegister {
				space = RegisterSpace
			}
			locals = append(locals, NewVariable("_", space, param))
		}
		return locals
	}
	p.write(in.Local.Name + " : .callprototype ")
	p.params(unnamed(in.Local.Signature.Results), "", ", ", "")
	p.write(" _ ")
	if p.params(unnamed(in.Local.Signature.Params), "", ", ", ""); len(in.Operands) > 0 {
		p.write(" ")
		p.operands(in.Operands, "")
	}
}

func (p *bodyPrinter) operands(operands []Operand, between string) {
	for i := range operands {
		if i > 0 {
			p.write(between)
		}
		p.operand(&operands[i])
	}
}

func (p *bodyPrinter) operand(o *Operand) {
	if o.Negated {
		p.write("!")
	}
	switch o.Kind {
	case Register, Special:
		if p.name(o); o.Lane != 0 {
			p.out = append(p.out, '.', o.Lane)
		}
	case Integer:
		if p.write(o.Text); o.Text == "" {
			p.number(o.Value)
		}
	case Named:
		p.name(o)
		p.offset(o)
	case Address:
		if p.write("["); o.Local == nil && o.Text == "" {
			p.number(o.Value)
		} else {
			p.name(o)
			p.offset(o)
		}
		p.write("]")
	case Vector:
		p.write("{")
		p.operands(o.Elements, ", ")
		p.write("}")
	case List:
		p.write("(")
		p.operands(o.Elements, ", ")
		p.write(")")
	case Pair:
		p.operands(o.Elements, "|")
	case Expression:
		p.operands(o.Elements, "")
	case Sink:
		p.write("_")
	case Float, Raw, File:
		p.name(o)
	}
}

func (p *bodyPrinter) name(o *Operand) {
	if o.Local == nil {
		o.at = len(p.out)
		p.write(o.Text)
	} else if p.write(o.Local.Name); o.Local.Count > 0 {
		p.number(int64(o.Number))
	}
}

func (p *bodyPrinter) offset(o *Operand) {
	if o.Value != 0 {
		p.write("+")
		p.number(o.Value)
	}
}

// String returns the statement on one line, for a message.
func (in *Statement) String() string {
	var p bodyPrinter
	p.statement(in.Clone())
	return strings.Join(strings.Fields(string(p.out)), " ")
}
