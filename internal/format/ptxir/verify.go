package ptxir

import (
	"fmt"
	"slices"
)

// A VerifyError is something in a function's body that ptxas would refuse or misread.
type VerifyError struct {
	Function, Problem string
	// Statement is the one at fault, or "".
	Statement string
}

func (e *VerifyError) Error() string {
	if e.Statement == "" {
		return fmt.Sprintf("in %s, %s", e.Function, e.Problem)
	}
	return fmt.Sprintf("in %s, %s: %.200s", e.Function, e.Problem, e.Statement)
}

// Verify checks each body that has changed. The error joins a [*VerifyError] for each that is wrong.
func (m *Module) Verify(threads int) error {
	return m.Each(threads, (*Symbol).isStale, m.VerifyFunction)
}

// VerifyFunction checks one body: that its scopes close, that what it uses is declared, that its
// operands suit their opcodes, and that its calls match their callees. Inline assembly is for ptxas to judge.
func (m *Module) VerifyFunction(s *Symbol) error {
	v := verifier{module: m, body: s.Body()}
	// Only ptxas can tell whether assembly declares a name in a way that the parser does not know.
	v.checksNames = s.FromLLVM && !s.InAssembly
	in, problem := v.run()
	if problem == "" {
		return nil
	}
	e := &VerifyError{Function: s.Name, Problem: problem}
	if in != nil {
		e.Statement = in.String()
	}
	return e
}

type verifier struct {
	module      *Module
	body        *Body
	checksNames bool
}

func (v *verifier) run() (_ *Statement, problem string) {
	scopes := []*scope{{open: true}}
	defer func() {
		for _, s := range scopes {
			s.open = false // so that the next run takes no local for declared
		}
	}()
	inner, ok := placeLabels(v.body, scopes[0])
	if !ok {
		return nil, "the braces do not match"
	}
	for _, l := range slices.Concat(v.body.Results, v.body.Params) {
		if l.scope = scopes[0]; l.IsEmptyParam() {
			return nil, "the parameter " + l.Name + " has no size"
		}
	}
	for _, in := range v.body.Statements {
		current := scopes[len(scopes)-1]
		switch in.Kind {
		case Open:
			inner[0].open = true
			scopes, inner = append(scopes, inner[0]), inner[1:]
		case Close:
			current.open, scopes = false, scopes[:len(scopes)-1]
		case Declaration:
			if in.Local.scope == current && !in.Assembly {
				return in, "a local is declared twice"
			} else if in.Local.scope = current; in.Local.IsEmptyParam() && !in.Assembly {
				return in, "a parameter has no size"
			}
		case Instruction, Directive:
			if problem := v.statement(in); problem != "" {
				return in, problem
			}
		default:
		}
	}
	return nil, ""
}

// placeLabels gives each label its scope, in all of which it can be used. It returns the inner scopes in order.
func placeLabels(b *Body, outermost *scope) (inner []*scope, ok bool) {
	scopes := []*scope{outermost}
	for _, in := range b.Statements {
		switch in.Kind {
		case Open:
			inner = append(inner, &scope{})
			scopes = append(scopes, inner[len(inner)-1])
		case Close:
			if scopes = scopes[:len(scopes)-1]; len(scopes) == 0 {
				return nil, false
			}
		case Label, Prototype:
			in.Local.scope = scopes[len(scopes)-1]
		default:
		}
	}
	return inner, len(scopes) == 1
}

func (v *verifier) statement(in *Statement) string {
	for o := range in.Leaves() {
		switch l := o.Local; {
		case l == nil:
			if name := o.Symbol(); name != "" && v.checksNames && !in.Assembly && name != "WARP_SZ" && v.module.byName[name] == nil {
				return name + " is not declared"
			}
		case l.scope == nil || !l.scope.open:
			return l.Name + " is not in scope"
		case o.Number > 0 && int(o.Number) >= l.Count:
			return "the family " + l.Name + " has no such member"
		}
	}
	if in.Kind != Instruction || in.Assembly || in.Op.Effects&Opaque != 0 {
		return ""
	}
	if in.Guard != nil && in.Guard.Kind == Register && in.Guard.Local.Type != Pred {
		return "the guard is no predicate"
	}
	if len(in.Operands) < len(in.Op.operands) {
		return "an operand is missing"
	}
	for i := range len(in.Op.operands) {
		if problem := checkOperand(in, i); problem != "" {
			return fmt.Sprintf("operand %d %s", i+1, problem)
		}
	}
	if in.Op.Effects&Calls != 0 {
		return v.call(in)
	} else if to := &in.Operands; in.Op.Name == "bra" && (*to)[0].Local != nil && !(*to)[0].Local.IsLabel() {
		return "the branch is to no label"
	}
	return ""
}

func checkOperand(in *Statement, i int) string {
	op, o := in.Op, &in.Operands[i]
	if o.Kind == Expression {
		return ""
	} else if isAddress := op.operands[i] == 'A'; isAddress != (o.Kind == Address) && op.operands[i] != '-' && op.operands[i] != '?' {
		return map[bool]string{true: "is no address", false: "is an address"}[isAddress]
	}
	t, values := op.OperandType(i), in.Values(i)
	bits := t.Bits()
	switch {
	case o.Kind == Pair:
		values = values[:1]
	case o.Kind == Vector && op.Name == "mov" && op.Lanes == 1:
		bits /= max(len(values), 1) // it packs or unpacks them
	case o.Kind == Vector && t != "" && op.Name != "cvt" && len(values) != op.Lanes:
		return "has the wrong number of elements"
	}
	for j := range values {
		switch value := &values[j]; {
		case i == 0 && op.HasResult && (value.Kind == Integer || value.Kind == Float || value.Kind == Special):
			return "cannot be set"
		case value.Kind != Register || t == "" || value.Local.Lanes > 1:
		case (t == Pred) != (value.Local.Type == Pred), bits > value.Bits(), bits > 0 && bits < value.Bits() && !op.TakesWider():
			return "is a register of " + string(value.Local.Type) + ", where " + string(t) + " is wanted"
		}
	}
	return ""
}

func (v *verifier) call(in *Statement) string {
	call, _ := in.Call()
	want := call.Prototype()
	if callee := v.module.byName[call.Callee.Symbol()]; callee != nil {
		want = &callee.Signature
	}
	if want == nil {
		return ""
	}
	matches := func(actual Operand, formal Param) bool {
		// Registers and constants are converted, and an open array takes any bytes.
		return actual.Kind != Named || actual.Local == nil || formal.Size == 0 || sameLayout(actual.Local.Param(), formal)
	}
	args, params := call.Args, want.Params
	if n := len(params); n == len(args)+1 && params[n-1].Array && params[n-1].Size == 0 {
		params = params[:n-1] // variadic arguments may be left out
	}
	results := want.Results
	if len(results) == 1 && results[0].Empty {
		results = nil // a pass has yet to come to the callee
	}
	if !slices.EqualFunc(args, params, matches) || !slices.EqualFunc(call.Results, results, matches) {
		return "the call does not match " + paramList(want.Results) + " " + paramList(want.Params)
	}
	return ""
}
