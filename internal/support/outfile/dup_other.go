//go:build !unix

package outfile

import (
	"errors"
	"os"
)

// duplicate is never reached, since descriptors have no paths here.
func duplicate(int) (*os.File, error) { return nil, errors.ErrUnsupported }
