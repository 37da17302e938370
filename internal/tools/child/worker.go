// Package child starts this program again as LLVM's worker, and sets up the environment of compilers.
//
// It imports little beyond os, so that Go initialises it before nearly all other packages: see package early.
package child

import (
	"os"
	"slices"
	"sync/atomic"
)

// A process that is started with workerVariable set and with WorkerName as its own name is a worker, whatever program it is.
const (
	workerVariable = "PTXLINK_WORKER"
	WorkerName     = "ptxlink-llvm"
)

// IsWorker reports whether this process was started as one.
func IsWorker() bool {
	return os.Getenv(workerVariable) != "" && len(os.Args) > 0 && os.Args[0] == WorkerName
}

// A Worker is a process with pipes for its standard streams.
type Worker struct {
	pid                   int
	Stdin, Stdout, Stderr *os.File
}

// spare holds a worker that nothing has taken yet.
var spare atomic.Pointer[Worker]

// Prestart starts the worker that Start will next return. If nothing takes it, it ends with this process.
func Prestart() {
	if w, err := Start(); err == nil { // or else that call will fail in the same way
		spare.Store(w)
	}
}

// Start returns a worker that waits for its first message.
func Start() (*Worker, error) {
	if w := spare.Swap(nil); w != nil {
		return w, nil
	}
	own := []string{workerVariable + "=1", "GOMAXPROCS=1"}                                    // Go then starts with fewer threads; the worker raises it
	return spawn([]string{WorkerName}, slices.Concat(own, QuietCrashes(), withAllocator(""))) // it grows its own heaps
}
