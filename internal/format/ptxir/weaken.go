package ptxir

import "strings"

// strongMark names a register that nothing uses, by which a later link knows a kernel that is weak only for ptxas's sake.
const strongMark = "__ptxlink_strong"

// Weaken makes a visible kernel weak. With mark set, that can be undone once it is printed and read again.
func (s *Symbol) Weaken(mark bool) {
	if s.Linkage = Weak; mark && !strings.Contains(s.Text(), strongMark) {
		w := &Builder{Body: s.Body()}
		w.Add(Declare(NewVariable(strongMark, RegisterSpace, Param{Type: ".pred"})))
		w.AtEntry(w.Code)
	}
}

// UndoWeaken makes a kernel with that mark visible again, so that a second of its name is an error.
func (s *Symbol) UndoWeaken() {
	if s.Kind == Kernel && s.Linkage == Weak && strings.Contains(s.Text(), strongMark) {
		s.Linkage = Visible
	}
}
