package link

import (
	"errors"

	"github.com/ptxlink/ptxlink/internal/object"
)

// native reads machine code: a host object, a fatbin or a cubin.
func (o *opener) native(where origin, kind object.Kind, data []byte) error {
	if len(object.EmbeddedBitcode(data)) > 0 {
		return o.bitcode(where, data)
	}
	o.foundHostCode(where, kind.String())
	return nil
}

// checkHostCode refuses the inputs that hold no GPU code.
func (l *linker) checkHostCode() error {
	var errs []error
	for _, e := range l.hostOnly {
		errs = append(errs, e)
	}
	return errors.Join(errs...)
}

// selectModules returns the modules that take part in the link for p's architecture.
func (p *program) selectModules() ([]*module, error) { return p.linker.modules, nil }
