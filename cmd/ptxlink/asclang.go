package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// clang does its own registering of kernels, and runs nvlink and ptxas for the machine code. So the stand-in for clang
// only points it at the stand-ins for those two, which setup writes in a folder of their own: the hooks.

// hookVariable holds, as JSON, more of a hook's own arguments: what one command of clang's adds to those of setup.
const hookVariable = "PTXLINK_HOOK_ARGS"

// forNVPTX gives the next argument to the linker of NVIDIA's GPUs alone.
const forNVPTX = "-Xoffload-linker-nvptx64-nvidia-cuda"

// A clangJob is one command of clang's.
type clangJob struct {
	*standIn
	theirs []string // the arguments for clang
	ours   []string // the link flags among the others
	words  []string // theirs, with what is in response files
	stderr io.Writer
}

func (s *standIn) runAsClang(stderr io.Writer) int {
	if len(s.args) > 0 && strings.HasPrefix(s.args[0], "-cc1") {
		return s.handOver(s.args, stderr)
	}
	j := &clangJob{standIn: s, stderr: stderr}
	j.theirs, j.ours = partOurFlags(s.args, linkFlagSet(), func(flag string) bool {
		return strings.HasPrefix(flag, "-X") || slices.Contains([]string{"-mllvm", "-o"}, flag)
	})
	j.words, _ = expandResponseFiles(j.theirs, readArguments, 0) // clang reports a file that cannot be read
	relocatable := j.last("-fgpu-rdc", "-fcuda-rdc") > j.last("-fno-gpu-rdc", "-fno-cuda-rdc")
	links := j.last("-c") < 0 && (relocatable || j.last("--offload-link") >= 0)
	if j.last("-E", "-S", "-M", "-MM", "-fsyntax-only", "-###", "--cuda-device-only", "--offload-device-only") >= 0 || s.real == "" ||
		!links && (!relocatable || !s.wantsPTX(j.ours)) {
		return s.handOver(j.theirs, stderr)
	}
	return j.run(links)
}

// last returns the place of the last of some flags, or -1.
func (j *clangJob) last(flags ...string) int {
	for i, word := range slices.Backward(j.words) {
		if slices.Contains(flags, word) {
			return i
		}
	}
	return -1
}

// values returns what follows prefix in each argument that has it.
func (j *clangJob) values(prefix string) (values []string) {
	for _, word := range j.words {
		if value, ok := strings.CutPrefix(word, prefix); ok {
			values = append(values, value)
		}
	}
	return values
}

// isDeviceOnly tells the inputs that a host linker would refuse.
func isDeviceOnly(arg string) bool {
	return !strings.HasPrefix(arg, "-") && slices.Contains([]string{".rlib", ".ptx", ".cubin", ".fatbin"}, filepath.Ext(arg))
}

var plannedPtxas = regexp.MustCompile(`(?m)^ "([^"\n]*/ptxas)" `)

func (j *clangJob) run(links bool) int {
	args := slices.Clone(j.theirs)
	for i := len(args) - 1; links && i >= 0; i-- {
		if isDeviceOnly(args[i]) && (i == 0 || args[i-1] != "-o" && !strings.HasPrefix(args[i-1], "-X")) {
			j.ours, args = append(j.ours, args[i]), slices.Delete(args, i, i+1)
		}
	}
	plan := j.ask(append(slices.Clone(args), "-###")...)
	toolkit := j.root()
	if named := j.values("--cuda-path="); named != nil {
		toolkit = named[len(named)-1]
	}
	isNewDriver := strings.Contains(plan, `offload-binary" `) || strings.Contains(plan, `offload-packager" `)
	if found := plannedPtxas.FindStringSubmatch(plan); found != nil && j.wantsPTX(j.ours) {
		if !isNewDriver && !links {
			return j.compileWithOldDriver(plan)
		} else if root := cuda.RootOf(found[1]); isNewDriver && root != "" && j.hooks != "" {
			toolkit, args = root, append(args, "--ptxas-path="+filepath.Join(j.hooks, "bin", "ptxas"))
		}
	}
	if links && j.hooks != "" && strings.Contains(plan, `clang-linker-wrapper" `) && (isNewDriver || j.last("--offload-link") >= 0) {
		// Before version 19, clang ran the nvlink of the toolkit that it found, and could be given no other.
		if !filepath.IsAbs(j.ask("-print-prog-name=clang-nvlink-wrapper")) {
			return j.giveUp(fmt.Errorf("%s has no clang-nvlink-wrapper, through which ptxlink joins its links", j.name), j.theirs, j.stderr)
		}
		args = append(args, forNVPTX, "--cuda-path="+j.hooks)
	}
	var hookArgs []string
	if toolkit != "" {
		hookArgs = append(hookArgs, "--toolkit="+toolkit)
	}
	for _, flag := range j.ours {
		hookArgs = append(hookArgs, "--flag="+flag)
	}
	encoded, _ := json.Marshal(hookArgs)         // strings always can be
	_ = os.Setenv(hookVariable, string(encoded)) // and JSON has no NUL
	return j.handOver(args, j.stderr)
}

// ask returns what clang prints for some arguments, or "" if it fails. Then so will the command itself.
func (j *clangJob) ask(args ...string) string {
	if j.markTried() != nil {
		return ""
	}
	var runner tool.Runner
	out, _ := runner.Run(context.Background(), j.real, slices.Concat(j.launched, args)...)
	return strings.TrimSuffix(string(out.Stdout)+string(out.Stderr), "\n")
}

var (
	plannedImage  = regexp.MustCompile(`"--image3=kind=(elf|ptx),sm=(\w+),|"--image=profile=(sm|compute)_(\w+),`)
	plannedObject = regexp.MustCompile(`(?m)^.*"-emit-obj" .* "-o" "((?:[^"\\\n]|\\.)*)"`)
	plannedEscape = regexp.MustCompile(`\\(.)`)
)

// compileWithOldDriver keeps the PTX that --no-cuda-include-ptx would drop. That driver's objects are like nvcc's.
func (j *clangJob) compileWithOldDriver(plan string) int {
	var archs, embedded, objects []string
	for _, found := range plannedImage.FindAllStringSubmatch(plan, -1) {
		if arch := "sm_" + found[2] + found[4]; found[1] == "elf" || found[3] == "sm" {
			archs = append(archs, arch)
		} else {
			embedded = append(embedded, arch)
		}
	}
	for _, found := range plannedObject.FindAllStringSubmatch(plan, -1) {
		objects = append(objects, plannedEscape.ReplaceAllString(found[1], "$1"))
	}
	archs = slices.DeleteFunc(archs, func(arch string) bool { return slices.Contains(embedded, arch) })
	if len(archs) == 0 || len(objects) == 0 {
		return j.handOver(j.theirs, j.stderr)
	}
	return j.compileWithSparePTX(watchSignals(), append(j.theirs, "--cuda-include-ptx=all"), objects, archs, j.stderr)
}

// takeHookArgs adds what clang's stand-in has left for a hook.
func takeHookArgs(set *pflag.FlagSet) error {
	var args []string
	if encoded := os.Getenv(hookVariable); encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &args); err != nil {
			return err
		}
	}
	return set.Parse(args)
}
