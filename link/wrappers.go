package link

import "context"

// supplyWrappers returns a module that defines those of names that are
// cooperative-groups wrappers, or nil if none is.
func (p *program) supplyWrappers(_ context.Context, _ []string) (*module, error) { return nil, nil }
