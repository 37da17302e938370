package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/link"
)

// A standIn is ptxlink in the place of nvcc or nvlink. What ptxlink setup writes starts it as
//
//	ptxlink --as=NAME [--toolkit=DIR] [--last-resort=DIR] [--launcher] [--flag=FLAG]... -- ARG...
//
// and that form stays, since those files outlive an upgrade. A link with the tool's name works too.
type standIn struct {
	name                string
	toolkit, lastResort string   // the one to use, and the one that setup found
	launcher            bool     // the first argument is the real program
	flags               []string // for every link
	args                []string
	real                string // empty if there is none
}

// triedVariable lists the wrappers, such as ccache, that a command has been handed to. One may hand it back.
const triedVariable = "PTXLINK_HANDED_TO"

// asStandIn returns nil for any other command line.
func asStandIn(argv []string) (*standIn, error) {
	s := &standIn{name: strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), args: argv[1:]}
	if len(s.args) > 0 && strings.HasPrefix(s.args[0], "--as=") {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.StringVar(&s.name, "as", "", "")
		set.StringVar(&s.toolkit, "toolkit", "", "")
		set.StringVar(&s.lastResort, "last-resort", "", "")
		set.BoolVar(&s.launcher, "launcher", false, "")
		set.StringArrayVar(&s.flags, "flag", nil, "")
		if err := set.Parse(s.args); err != nil || s.name != "nvcc" && s.name != "nvlink" || s.launcher && set.NArg() == 0 {
			return nil, &link.Error{Message: "--as is for the files that ptxlink setup writes", Help: "run ptxlink setup again", Usage: true}
		}
		s.args = set.Args()
	} else if s.name != "nvcc" && s.name != "nvlink" {
		return nil, nil
	}
	return s, s.findReal()
}

func (s *standIn) findReal() error {
	if s.launcher {
		if s.real, s.args = s.args[0], s.args[1:]; !cuda.IsStandIn(s.real) {
			return nil
		}
		// The project's compiler is a stand-in too, and knows its own toolkit.
		s.args = append(slices.Clone(s.flags), s.args...)
		s.name = ""
		return nil
	}
	if s.toolkit == "" {
		s.real = cuda.FindReal(s.name, s.lastResort, filepath.SplitList(os.Getenv(triedVariable)))
		return nil
	}
	toolkit, err := cuda.Find(s.toolkit)
	if err != nil {
		return &link.Error{Message: "the toolkit that ptxlink setup was given is gone: " + s.toolkit, Help: "run ptxlink setup again"}
	}
	s.real, _ = toolkit.Tool(s.name) // a device link can do without it
	return nil
}

func (s *standIn) run(stdout, stderr io.Writer) int {
	switch s.name {
	case "nvcc":
		return s.runAsNVCC(stdout, stderr)
	case "nvlink":
		return s.runAsNvlink(stdout, stderr)
	}
	return s.handOver(s.args, stderr)
}

// root returns the toolkit to link with, which is the real program's, or "" to have the link look for one.
func (s *standIn) root() string {
	root := s.toolkit
	if root == "" && s.real != "" {
		root = cuda.RootOf(s.real)
	}
	if root == "" {
		if _, err := cuda.Find(""); err != nil {
			return s.lastResort
		}
	}
	return root
}

// linkArgs go before a link's own arguments.
func (s *standIn) linkArgs() []string { return append([]string{"--cuda-path=" + s.root()}, s.flags...) }

// handOver gives the process to the real program. It returns only if that cannot be done, or on Windows.
func (s *standIn) handOver(args []string, stderr io.Writer) int {
	if s.real == "" {
		return report(stderr, &link.Error{
			Message: fmt.Sprintf("this %s is ptxlink, which takes only device links, and NVIDIA's %[1]s was not found", s.name),
			Help:    "put the toolkit's bin folder on PATH, or run ptxlink setup again with --cuda-path",
		})
	}
	if cuda.RootOf(s.real) == "" {
		tried := append(filepath.SplitList(os.Getenv(triedVariable)), s.real)
		if slices.Contains(tried[:len(tried)-1], s.real) {
			return report(stderr, &link.Error{Message: s.real + " calls ptxlink, which would call it again", Help: "run ptxlink setup again with --cuda-path"})
		}
		_ = os.Setenv(triedVariable, strings.Join(tried, string(os.PathListSeparator))) // a path has no NUL
	}
	code, err := tool.Become(s.real, args)
	if err != nil {
		return report(stderr, &link.Error{Message: fmt.Sprintf("cannot run %s: %v", s.real, err), Help: "check the toolkit with ptxlink doctor"})
	}
	return code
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

// onlyOurs are the flags that a build may give to every step, and that the real programs must not see.
var onlyOurs = []string{
	"whole-program", "recursion-depth", "stack-size", "no-cache", "cache-limit", "split", "report", "why", "map", "reproduce", "time-trace",
	"export-symbol", "allow-undefined", "engine", "llvm", "no-libdevice", "max-unpacked", "max-nesting",
}

// withoutOurFlags drops onlyOurs, unless one is the value of a flag for which wantsValue is true.
func withoutOurFlags(args []string, own *pflag.FlagSet, wantsValue func(flag string) bool) (rest []string) {
	for i := 0; i < len(args); i++ {
		flag, _, joined := strings.Cut(args[i], "=")
		if name, ok := strings.CutPrefix(flag, "--"); ok && slices.Contains(onlyOurs, name) {
			if !joined && own.Lookup(name).NoOptDefVal == "" {
				i++
			}
		} else if rest = append(rest, args[i]); !joined && wantsValue(flag) && i+1 < len(args) {
			i++
			rest = append(rest, args[i])
		}
	}
	return rest
}
