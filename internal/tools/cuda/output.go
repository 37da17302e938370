package cuda

import (
	"errors"

	"github.com/ptxlink/ptxlink/internal/format/object"
)

// CheckCubin returns an error unless data is all of a cubin. Its tables of headers are what is written last.
func CheckCubin(data []byte) error {
	f, err := object.ParseELF(data)
	switch {
	case err != nil:
		return err
	case f.Machine != object.MachineCUDA || f.NumSections() == 0:
		return errors.New("it is not a cubin")
	case !f.HasProgramHeaders():
		return errors.New("it ends before its program headers do")
	}
	return nil
}
