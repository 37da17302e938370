//go:build !linux && !darwin

package child

import "errors"

func spawn(_, _ []string) (*Worker, error) { return nil, errors.ErrUnsupported }

// Wait has nothing to wait for, since no worker starts here.
func (*Worker) Wait() string { return "" }
