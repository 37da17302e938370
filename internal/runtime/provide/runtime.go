package provide

import (
	"context"
	"errors"
	"fmt"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// RuntimeLibrary is the device side of the CUDA runtime, through which one
// kernel launches another.
const RuntimeLibrary = "libcudadevrt.a"

// openRuntime returns nil if there is no cudadevrt to be had.
func (l *Libraries) openRuntime(ctx context.Context) (*input.Source, error) {
	if l.set.NamedRuntime != nil {
		return l.set.NamedRuntime, nil
	}
	path := l.Toolkit.Library(RuntimeLibrary)
	if path == "" {
		return nil, nil
	}
	data, err := l.read(ctx, path)
	if err != nil {
		return nil, err
	}
	where := input.Origin{File: path}
	host, container, err := readRuntime(data)
	if err != nil {
		return nil, &diag.Error{Message: fmt.Sprintf("%s: %v", where, err), Help: "install the CUDA toolkit again"}
	}
	host.Origin = where
	return l.set.NewSource(where, host, container), nil
}

func readRuntime(library []byte) (*input.Host, fatbin.Fatbin, error) {
	archive, err := ar.Parse(library)
	if err != nil {
		return nil, fatbin.Fatbin{}, err
	}
	for member := range archive.Members() {
		found, _ := fatbin.Find(member.Data)
		if f, err := object.ParseELF(member.Data); err == nil && len(found) == 1 {
			if read, err := hostobj.Read(f); err == nil {
				return &input.Host{Object: *read, Data: member.Data, Relocatable: true}, found[0], nil
			}
		}
	}
	return nil, fatbin.Fatbin{}, errors.New("no member has readable device code")
}
