// Package stream reads and writes pipes and terminals, which can block for
// ever, in such a way that cancelling a context ends the wait.
package stream

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Use opens the file at path as os.OpenFile does, and passes it to use. If ctx
// ends first it returns ctx's error at once, perhaps while use is still running.
func Use(ctx context.Context, path string, flag int, use func(*os.File) error) error {
	opened := make(chan struct{})
	err := wait(ctx, func() error {
		f, err := os.OpenFile(path, flag, 0o666)
		close(opened)
		if err != nil {
			return err
		}
		// Closing ends a read or a write, where the system allows that.
		defer context.AfterFunc(ctx, func() { _ = f.Close() })()
		if err = ctx.Err(); err == nil {
			err = use(f)
		}
		if closeErr := f.Close(); err == nil {
			err = closeErr
		}
		return err
	})
	select {
	case <-opened:
	default:
		release(path)
	}
	return err
}

// release ends an open of a FIFO that waits for the other end, by being that
// end. Left waiting, it would hold a thread and take the next peer for itself.
func release(path string) {
	if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		if f, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0); err == nil {
			_ = f.Close()
		}
	}
}

// A Writer writes to a file that is open already, until a context ends.
type Writer struct {
	File *os.File
	ctx  context.Context
}

// Cancellable returns a Writer for w if that is a file, which may be a pipe that
// no one reads. Any other is returned as it is, since it may not be safe to
// leave in the middle of a write.
func Cancellable(ctx context.Context, w io.Writer) io.Writer {
	if f, ok := w.(*os.File); ok {
		return &Writer{f, ctx}
	}
	return w
}

func (w *Writer) Write(p []byte) (int, error) {
	own := bytes.Clone(p) // the write may outlast this call
	err := wait(w.ctx, func() error {
		_, err := w.File.Write(own)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// wait runs call, and leaves it behind if ctx ends first.
func wait(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- call() }()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return ctx.Err()
}
