// Package provide finds or builds the libraries that a link may need and its user
// does not name: libdevice, the device runtime, and the wrappers of cooperative groups.
package provide

import (
	"context"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/llvmir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A Request says where the libraries may come from.
type Request struct {
	Toolkit cuda.Finder
	// ToolkitNamed is set if the user named the toolkit, which must then have libdevice.
	ToolkitNamed bool
	NoLibdevice  bool

	Emit           target.Format
	AllowUndefined bool
	Threads        int
	Runner         *tool.Runner
	// Cache keeps compiled wrappers. It may be nil.
	Cache *cache.Store
}

// Libraries opens each library once, when it is first asked for. It is safe for concurrent use.
type Libraries struct {
	Request
	set   *input.Set
	files *input.Files
	log   *diag.Log

	// Libdevice and Runtime return nil if there is none to be had.
	Libdevice func() (*input.Module, error)
	Runtime   func() (*input.Source, error)

	libdevicePath string
}

// New returns the libraries for a link of set.
func New(ctx context.Context, set *input.Set, files *input.Files, request Request, log *diag.Log) *Libraries {
	l := &Libraries{Request: request, set: set, files: files, log: log}
	l.Libdevice = sync.OnceValues(func() (*input.Module, error) { return l.openLibdevice(ctx) })
	l.Runtime = sync.OnceValues(func() (*input.Source, error) { return l.openRuntime(ctx) })
	return l
}

// LibdevicePath returns the file that Libdevice has opened, or "".
func (l *Libraries) LibdevicePath() string { return l.libdevicePath }

func (l *Libraries) read(ctx context.Context, path string) ([]byte, error) {
	f := l.files.Open(ctx, path)
	return f.Data, f.Err
}

func (l *Libraries) openLibdevice(ctx context.Context) (*input.Module, error) {
	if l.NoLibdevice {
		return nil, nil
	}
	toolkit, err := l.Toolkit()
	var path string
	if err == nil {
		path, err = toolkit.Libdevice()
	}
	if err != nil && l.ToolkitNamed {
		return nil, &diag.Error{Message: diag.As(err).Message, Help: cuda.InstallHelp}
	} else if err != nil {
		l.log.Say("no libdevice, so maths comes from the inputs: " + diag.As(err).Message)
		return nil, nil // a toolkit that was not asked for may be missing
	}
	data, err := l.read(ctx, path)
	if err != nil {
		return nil, err
	}
	where := input.Origin{File: path, Lazy: true, Searched: true}
	code, err := llvmir.Parse(data)
	if err != nil {
		return nil, diag.Damaged(where, err)
	}
	l.libdevicePath = path
	l.log.Say("using " + path)
	return input.FromBitcode(where, code), nil
}
