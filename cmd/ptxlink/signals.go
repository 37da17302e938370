package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// watchSignals returns a context that ends when the user or a build system
// asks the process to stop.
func watchSignals() context.Context {
	// A write to a closed pipe now fails, where it would have ended the process
	// with its temporary files in place. Ignoring the signal would do that for
	// every child too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stop := make(chan os.Signal, 1)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(stop, s)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-stop
		cancel()
		// One request can come twice, to the process and to its group. A later
		// one is from someone who has tired of waiting, and ends the process.
		time.Sleep(time.Second)
		signal.Stop(stop)
	}()
	return ctx
}
