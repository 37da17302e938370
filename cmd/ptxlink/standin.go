package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/link"
)

// A standIn is ptxlink in the place of nvcc, nvlink, clang or ptxas. What ptxlink setup writes starts it as
//
//	ptxlink --as=NAME [--toolkit=DIR] [--last-resort=DIR] [--launcher] [--hooks=DIR] [--hook] [--flag=FLAG]... -- ARG...
//
// and that form stays, since those files outlive an upgrade. A link named nvcc or nvlink works too.
type standIn struct {
	name                string
	toolkit, lastResort string   // the one to use, and the one that setup found
	launcher            bool     // the first argument is the real program
	hooks               string   // the folder of those for clang
	flags               []string // for every link
	args                []string

	real     string   // empty if there is none
	launched []string // if real is another launcher, such as ccache, the compiler that it is to start
	tried    []string // see triedVariable
}

// triedVariable lists the wrappers, such as ccache, that a command has been handed to. One may hand it back.
const triedVariable = "PTXLINK_HANDED_TO"

// asStandIn returns nil for any other command line.
func asStandIn(argv []string) (*standIn, error) {
	s := &standIn{name: strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), args: argv[1:]}
	if len(s.args) > 0 && strings.HasPrefix(s.args[0], "--as=") {
		if !s.readOwnArgs() {
			return nil, &link.Error{Message: "--as is for the files that ptxlink setup writes", Help: "run ptxlink setup again", Usage: true}
		}
	} else if s.name != "nvcc" && s.name != "nvlink" {
		return nil, nil
	}
	s.tried = filepath.SplitList(os.Getenv(triedVariable))
	return s, s.findReal()
}

func (s *standIn) readOwnArgs() (valid bool) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.StringVar(&s.name, "as", "", "")
	set.StringVar(&s.toolkit, "toolkit", "", "")
	set.StringVar(&s.lastResort, "last-resort", "", "")
	set.BoolVar(&s.launcher, "launcher", false, "")
	set.StringVar(&s.hooks, "hooks", "", "")
	set.StringArrayVar(&s.flags, "flag", nil, "")
	isHook := set.Bool("hook", false, "")
	if set.Parse(s.args) != nil {
		return false
	}
	s.args = set.Args()
	return (!*isHook || takeHookArgs(set) == nil) && (!s.launcher || len(s.args) > 0) &&
		(slices.Contains([]string{"nvcc", "nvlink", "ptxas"}, s.name) || cuda.IsClang(s.name))
}

func (s *standIn) findReal() error {
	switch {
	case s.launcher:
		s.takeLaunched()
	case cuda.IsClang(s.name):
		s.real = cuda.FindOnPath(s.name, s.tried)
	case s.toolkit == "":
		s.real = cuda.FindReal(s.name, s.lastResort, s.tried)
	default:
		toolkit, err := cuda.Find(s.toolkit)
		if err != nil {
			return &link.Error{Message: "the toolkit that ptxlink setup was given is gone: " + s.toolkit, Help: "run ptxlink setup again"}
		}
		s.real, _ = toolkit.Tool(s.name) // a device link can do without it
	}
	return nil
}

// takeLaunched takes the compiler from the front of the arguments. Before it there may be other launchers, which CMake was given.
func (s *standIn) takeLaunched() {
	compiler := 0
	for i := 1; i < len(s.args) && !strings.HasPrefix(s.args[i], "-"); i++ {
		if _, err := exec.LookPath(s.args[i]); err == nil {
			compiler = i
		}
	}
	isStandIn := cuda.IsStandIn(s.args[compiler])
	s.real, s.launched, s.args = s.args[0], s.args[1:compiler+1], s.args[compiler+1:]
	if path, err := exec.LookPath(s.real); err == nil {
		s.real = path
	}
	if isStandIn { // which knows its own toolkit
		s.name, s.args = "", append(slices.Clone(s.flags), s.args...)
	}
}

func (s *standIn) run(stdout, stderr io.Writer) int {
	switch s.name {
	case "nvcc":
		return s.runAsNVCC(stdout, stderr)
	case "nvlink":
		return s.runAsNvlink(stdout, stderr)
	case "ptxas":
		return s.runAsPtxas(stderr)
	case "":
		return s.handOver(s.args, stderr)
	}
	return s.runAsClang(stderr)
}

// root returns the toolkit to link with, which is the real program's, or "" to have the link look for one.
func (s *standIn) root() string {
	root := s.toolkit
	if root == "" && s.real != "" {
		programs := append([]string{s.real}, s.launched...)
		root = cuda.RootOf(programs[len(programs)-1])
	}
	if root == "" {
		if _, err := cuda.Find(""); err != nil {
			return s.lastResort
		}
	}
	return root
}

// link reads a link's arguments, finds its libraries as nvlink would, and leaves the rest to finish. It returns the exit code.
func (s *standIn) link(ctx context.Context, args []string, stdout, stderr io.Writer, finish func(*cobra.Command, *linkFlags) error) int {
	flags := &linkFlags{}
	c := &cobra.Command{Use: "ptxlink", DisableFlagParsing: true, SilenceErrors: true, SilenceUsage: true}
	flags.register(c.Flags())
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := flags.parse(c, args); err != nil {
			return err
		}
		if !flags.nvcc.deviceLink {
			flags.LibraryPaths = append(flags.LibraryPaths, nvlinkLibraryPaths()...)
		}
		if static := slices.DeleteFunc(slices.Clone(flags.Inputs), func(in link.Input) bool { return isShared(in, flags.LibraryPaths) }); len(static) > 0 {
			flags.Inputs = static
		}
		return finish(c, flags)
	}
	return execute(ctx, c, func() []string { return slices.Concat([]string{"--cuda-path=" + s.root()}, s.flags, args) }, stdout, stderr)
}

// markTried returns an error if the real program cannot be given a command. Otherwise it tells a stand-in that
// the program may call back, as a wrapper does, to look further.
func (s *standIn) markTried() error {
	switch {
	case s.real == "" && cuda.IsClang(s.name):
		return &link.Error{Message: fmt.Sprintf("this %s is ptxlink, and no other is on PATH", s.name), Help: "put clang's folder on PATH, or run ptxlink setup again"}
	case s.real == "":
		return &link.Error{
			Message: fmt.Sprintf("this %s is ptxlink, which takes only device links, and NVIDIA's %[1]s was not found", s.name),
			Help:    "put the toolkit's bin folder on PATH, or run ptxlink setup again with --cuda-path",
		}
	case s.launcher: // it is given the real program each time, and never searches
		return nil
	case slices.Contains(s.tried, s.real):
		return &link.Error{Message: s.real + " calls ptxlink, which would call it again", Help: "run ptxlink setup again with --cuda-path"}
	case cuda.IsStandIn(s.real) || cuda.IsGenuine(s.real): // what nvcc runs may need nvcc too
		return nil
	}
	return os.Setenv(triedVariable, strings.Join(append(slices.Clone(s.tried), s.real), string(os.PathListSeparator)))
}

// handOver gives the process to the real program. It returns only if that cannot be done, or on Windows.
func (s *standIn) handOver(args []string, stderr io.Writer) int {
	if err := s.markTried(); err != nil {
		return report(stderr, err)
	}
	code, err := tool.Become(s.real, slices.Concat(s.launched, args))
	if err != nil {
		return report(stderr, s.cannotRun(err))
	}
	return code
}

// runReal runs the real program for one step, and returns its exit code.
func (s *standIn) runReal(ctx context.Context, args []string, stderr io.Writer) int {
	if err := s.markTried(); err != nil {
		return report(stderr, err)
	}
	code, err := tool.Attend(ctx, s.real, slices.Concat(s.launched, args))
	if ctx.Err() != nil {
		return exitInterrupted
	} else if err != nil {
		return report(stderr, s.cannotRun(err))
	}
	return code
}

func (s *standIn) cannotRun(cause error) error {
	return &link.Error{Message: fmt.Sprintf("cannot run %s: %v", s.real, cause), Help: "check the toolkit with ptxlink doctor"}
}

// giveUp hands over a device link whose flags are not understood, as those of a later CUDA may not be.
func (s *standIn) giveUp(cause error, args []string, stderr io.Writer) int {
	if s.real == "" {
		return report(stderr, &link.Error{Message: cause.Error(), Help: "see " + s.name + " --help", Usage: true})
	}
	_, _ = fmt.Fprintln(stderr, "ptxlink: warning:", text.Printable(fmt.Sprintf("%v; leaving this link to %s", cause, s.real)))
	return s.handOver(args, stderr)
}

func readArguments(path string) ([]byte, error) { return mapfile.Read(context.Background(), path) }

// linkFlagSet returns the flags of the link command.
func linkFlagSet() *pflag.FlagSet {
	c := newLinkCommand()
	c.InitDefaultHelpFlag()
	return c.Flags()
}

// isOnlyOurs reports a flag that a build may give to every step, and that the real programs must not see.
// The exceptions are also a host compiler's, which nvcc may be forwarding to.
func isOnlyOurs(own *pflag.FlagSet, flag string) bool {
	name, ok := strings.CutPrefix(flag, "--")
	return ok && own.Lookup(name) != nil && lookUpNVCC(flag).role == notNVCC && lookUpNvlink(flag).role == notNvlink &&
		!slices.Contains([]string{"output", "undefined", "whole-archive", "no-whole-archive", "target", "cuda-path"}, name)
}

// partOurFlags takes those flags from the rest, unless one is the value of a flag for which wantsValue is true.
func partOurFlags(args []string, own *pflag.FlagSet, wantsValue func(flag string) bool) (rest, ours []string) {
	for i := 0; i < len(args); i++ {
		flag, _, joined := strings.Cut(args[i], "=")
		list, hasValue := &rest, wantsValue(flag)
		if isOnlyOurs(own, flag) {
			list, hasValue = &ours, own.Lookup(flag[2:]).NoOptDefVal == ""
		}
		if *list = append(*list, args[i]); hasValue && !joined && i+1 < len(args) {
			i++
			*list = append(*list, args[i])
		}
	}
	return rest, ours
}
