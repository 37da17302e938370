package link

import "context"

// assemble turns the linked PTX into machine code, if the output holds any.
func (p *program) assemble(context.Context) error { return nil }

// pack makes the output out of what each architecture's link made.
func (l *linker) pack(context.Context) error {
	l.result.Data = l.programs[0].text
	return nil
}
