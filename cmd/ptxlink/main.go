// Ptxlink links GPU code from Rust and CUDA C++. Run it with --help for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/support/stream"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
	"github.com/ptxlink/ptxlink/internal/tools/rustc"
	"github.com/ptxlink/ptxlink/link"
)

// Exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitClosedPipe  = 141 // as a shell reports SIGPIPE
)

func main() {
	if isFromRustc(os.Args) {
		llvm.Prestart() // starting and loading LLVM is most of a small link
	}
	tuneHeap(os.Args)
	if len(os.Args) > 1 && rustc.IsCompiler(os.Args[1]) {
		os.Exit(wrapRustc(os.Args[1:]))
	}
	if s, err := asStandIn(os.Args); err != nil {
		os.Exit(report(os.Stderr, err))
	} else if s != nil {
		os.Exit(s.run(os.Stdout, os.Stderr))
	}
	os.Exit(run(watchSignals(), os.Args[1:], os.Stdout, os.Stderr))
}

// isFromRustc reports whether a command line looks like one of rustc's, whose link is sure to need LLVM.
func isFromRustc(args []string) bool {
	return slices.Contains(args, "--target") && slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ".rlib") })
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	return execute(ctx, root, func() []string {
		addVersion(root)
		addBuiltinExamples(root) // the completion commands read root's output as they are made
		return withDefaultCommand(root, args)
	}, stdout, stderr)
}

// execute runs a command, and returns the exit code. prepare gives the arguments, once the command has its streams.
func execute(ctx context.Context, root *cobra.Command, prepare func() []string, stdout, stderr io.Writer) int {
	root.SetOut(stream.Cancellable(ctx, stdout))
	root.SetErr(stream.Cancellable(ctx, stderr))
	root.SetArgs(prepare())
	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, syscall.EPIPE): // the reader has all that it wants, as head does
		return exitClosedPipe
	case ctx.Err() == nil:
		if code := report(root.ErrOrStderr(), err); ctx.Err() == nil {
			return code
		}
	}
	lastWord, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_, _ = fmt.Fprintln(stream.Cancellable(lastWord, stderr), "ptxlink: interrupted")
	return exitInterrupted
}

// outputStyle returns the style for what c prints.
func outputStyle(c *cobra.Command) text.Style {
	if w, ok := c.OutOrStdout().(*stream.Writer); ok {
		return text.StyleFor(w.File)
	}
	return text.StyleFor(c.OutOrStdout())
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ptxlink",
		Short: "Link GPU code from Rust and CUDA C++",
		Long: "ptxlink links GPU code from Rust and CUDA C++.\n\n" +
			"With no command it links, so that rustc can call it: see ptxlink link --help.\n" +
			"As ptxlink rustc, or as cargo's RUSTC_WRAPPER, it keeps rustc from copying instructions such as mma into branches.",
		Example:       "  ptxlink kernel.o libphysics.rlib -o kernel.ptx\n  rustc --target nvptx64-nvidia-cuda --crate-type cdylib -C linker=ptxlink kernel.rs",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(
		newLinkCommand(),
		newWrappersCommand(),
		newInspectCommand(),
		newExtractCommand(),
		newPruneCommand(),
		newDoctorCommand(),
		newSetupCommand(),
		newCrateCommand(),
		newCMakeCrateCommand(),
		newCacheCommand(),
		newPassesCommand(),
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

// flagError is usageError for what pflag returns, which for a number or a truth value is in strconv's words.
func flagError(c *cobra.Command, err error) error {
	message := err.Error()
	if cause, ok := errors.AsType[*strconv.NumError](err); ok {
		wanted := "give a whole number"
		if cause.Func == "ParseBool" {
			wanted = "give true or false"
		} else if errors.Is(cause, strconv.ErrRange) {
			wanted = "give a smaller number"
		}
		message = strings.Replace(message, cause.Error(), wanted, 1)
	}
	return usageError(c, message)
}

// report prints each error that err joins, and returns the exit code.
func report(w io.Writer, err error) int {
	code := exitFailed
	for _, err := range diag.Flatten(err) {
		e := diag.As(err)
		if _, _ = fmt.Fprintln(w, "ptxlink: error:", e); e.Usage {
			code = exitUsage
		}
	}
	return code
}
