package stream_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/support/stream"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestCancelEndsAWaitForTheOtherEnd(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	testenv.Run(t, testenv.Program(t, "mkfifo"), pipe)
	for _, flag := range []int{os.O_RDONLY, os.O_WRONLY} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		err := stream.Use(ctx, pipe, flag, func(*os.File) error {
			<-ctx.Done()
			return ctx.Err()
		})
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("flag %d: got %v", flag, err)
		}
	}
}

func TestCancelEndsAWriteToAFullPipe(t *testing.T) {
	r, w, err := os.Pipe()
	testenv.Check(t, err)
	defer w.Close()
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.Read(make([]byte, 1))
		cancel()
	}()
	if _, err := stream.Cancellable(ctx, w).Write(make([]byte, 4<<20)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
