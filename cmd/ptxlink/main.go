// Ptxlink links GPU code from Rust and CUDA C++. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/link"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	delayFirstCollection()
	ctx, cancel := context.WithCancel(context.Background())
	// Watching for signals takes a thread, which need not start before the link does.
	go func() {
		interrupted, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		<-interrupted.Done()
		stop() // a second signal ends the process at once, even if it is stuck reading a pipe
		cancel()
	}()
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// delayFirstCollection lets the heap reach 32 MB before Go collects garbage as
// usual. Most links are over by then.
func delayFirstCollection() {
	usual := debug.SetGCPercent(800)
	runtime.AddCleanup(new([16]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetOut(stdout)
	root.SetErr(stderr)
	addVersion(root)
	addBuiltinExamples(root) // after SetOut, which the completion commands read as they are made
	root.SetArgs(withDefaultCommand(root, args))
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		_, _ = fmt.Fprintln(stderr, "ptxlink: interrupted")
		return exitInterrupted
	}
	return report(stderr, err)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ptxlink",
		Short: "Link GPU code from Rust and CUDA C++",
		Long: "ptxlink links GPU code from Rust and CUDA C++.\n\n" +
			"With no command it links, so that rustc can call it: see ptxlink link --help.",
		Example:       "  ptxlink kernel.o libphysics.rlib -o kernel.ptx\n  rustc --target nvptx64-nvidia-cuda --crate-type cdylib -C linker=ptxlink kernel.rs",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error { return usageError(c, err.Error()) })
	root.AddCommand(
		newLinkCommand(),
		newWrappersCommand(),
		newInspectCommand(),
		newExtractCommand(),
		newDoctorCommand(),
	)
	return root
}

// withDefaultCommand puts "link" before arguments that start with no command.
func withDefaultCommand(root *cobra.Command, args []string) []string {
	own := []string{"help", "completion", "-h", "--help", "--version", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}
	if len(args) > 0 && (slices.Contains(own, args[0]) || slices.ContainsFunc(root.Commands(), func(c *cobra.Command) bool { return c.Name() == args[0] })) {
		return args
	}
	return append([]string{"link"}, args...)
}

// usageError reports a wrong command line, which exits with 2.
func usageError(c *cobra.Command, message string) error {
	return &link.Error{Message: message, Help: "see " + c.CommandPath() + " --help", Usage: true}
}

// report prints each error that err joins, and returns the exit code.
func report(w io.Writer, err error) int {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		code := exitFailed
		for _, e := range joined.Unwrap() {
			code = max(code, report(w, e))
		}
		return code
	}
	var e *link.Error
	if !errors.As(err, &e) {
		e = &link.Error{Message: err.Error()}
	}
	_, _ = fmt.Fprintln(w, "ptxlink: error:", e)
	if e.Usage {
		return exitUsage
	}
	return exitFailed
}
