package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// runAsNVCC does the device link that a command asks for, and leaves the rest of it to NVIDIA's nvcc.
func (s *standIn) runAsNVCC(stdout, stderr io.Writer) int {
	args := s.withFlagVariables()
	line, err := translateNVCC(args, linkFlagSet(), readArguments)
	job := &nvccJob{standIn: s, nvccLine: line, stdout: stdout, stderr: stderr}
	job.sortInputs()
	switch {
	case !job.isOurs():
		return s.handOver(job.theirs(args), stderr)
	case job.isCompileOnly(): // whose flags only nvcc need understand
		return job.compileOnly(job.theirs(args))
	case err != nil:
		return s.giveUp(err, job.theirs(args), stderr)
	}
	return job.run(watchSignals())
}

// nvcc adds the flags in these to its command line.
const prependVariable, appendVariable = "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"

func (s *standIn) withFlagVariables() []string {
	before, _ := splitOptions(os.Getenv(prependVariable))
	after, _ := splitOptions(os.Getenv(appendVariable))
	return slices.Concat(before, s.args, after)
}

// forgetFlagVariables is for when their flags are on the command line that nvcc gets.
func forgetFlagVariables() {
	_, _ = os.Unsetenv(prependVariable), os.Unsetenv(appendVariable) // which fails only for a bad name
}

// theirs returns the arguments to hand over. A command with none of our flags goes as it came.
func (j *nvccJob) theirs(args []string) []string {
	theirs := j.items.rewrite(forNVCC)
	if slices.Equal(theirs, args) {
		return j.standIn.args
	}
	forgetFlagVariables()
	return theirs
}

// linkLikeNVCC links with nvcc's arguments, and returns the exit code. It prints no warning whose message is among quiet.
func (j *nvccJob) linkLikeNVCC(ctx context.Context, args []string, quiet ...string) int {
	return j.link(ctx, args, j.stdout, j.stderr, func(c *cobra.Command, flags *linkFlags) error {
		strict, _ := j.items.last("Werror")
		flags.AllowMissingArch = flags.AllowMissingArch || !strings.Contains(strict, "all-warnings")
		flags.isQuiet = func(message string) bool { return j.items.has("disable-warnings") || slices.Contains(quiet, message) }
		return runLink(c, flags)
	})
}

// tellCargo says where the CUDA runtime is, if a build script has asked for this link.
// The cc crate looks for it beside the nvcc that it runs, and passes on what that prints.
func (j *nvccJob) tellCargo() {
	out := os.Getenv("OUT_DIR")
	if out == "" || os.Getenv("CARGO_CFG_TARGET_ARCH") == "" || !slices.ContainsFunc(j.items.inputs(), func(path string) bool { return strings.HasPrefix(path, out) }) {
		return
	}
	if library := cuda.NewFinder(j.root()).Library("libcudart_static.a"); library != "" && !strings.ContainsAny(library, "\r\n") {
		_, _ = fmt.Fprintln(j.stdout, "cargo:rustc-link-search=native="+filepath.Dir(library))
	}
}
