package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// isCompileOnly reports whether nvcc would stop at objects.
func (j *nvccJob) isCompileOnly() bool {
	return j.emit == "" && j.image == "" && j.phases != nil && !slices.ContainsFunc(j.items.all(), func(item nvccItem) bool {
		return item.role == nvccOtherPhase && item.name != "compile" && item.name != "device-c"
	})
}

// mayNeedSparePTX reports whether the command compiles code for a link with --whole-program.
// With -concat, a fatbin's entries are compressed together and cannot be parted.
func (j *nvccJob) mayNeedSparePTX() bool {
	return slices.ContainsFunc(j.sources, j.makesRelocatable) && !j.items.has("concat") && j.wantsPTX(j.nvccLine.args)
}

var (
	compiledArch = regexp.MustCompile(`cicc"? .* -arch compute_(\w+) `)
	embeddedPTX  = regexp.MustCompile(`--image3=kind=ptx,sm=(\w+),`)
)

// unembeddedPTX returns the architectures, as 90a, whose PTX nvcc makes only on its way to machine code.
// It asks nvcc, since a wrapper may add flags, and only nvcc knows what -arch=native and all-major mean.
func (j *nvccJob) unembeddedPTX(ctx context.Context, args []string) (archs []string) {
	if j.markTried() != nil {
		return nil
	}
	var runner tool.Runner
	out, err := runner.Run(ctx, j.real, slices.Concat(j.launched, args, []string{"--dryrun"})...)
	if plan := string(out.Stderr); err == nil && !strings.Contains(plan, "--image3=kind=nvvm") { // nvlink optimises LTO IR itself
		for _, found := range compiledArch.FindAllStringSubmatch(plan, -1) {
			archs = append(archs, found[1])
		}
		for _, found := range embeddedPTX.FindAllStringSubmatch(plan, -1) {
			archs = slices.DeleteFunc(archs, func(arch string) bool { return arch == found[1] })
		}
	}
	slices.Sort(archs)
	return slices.Compact(archs)
}

// compile runs nvcc -c, and returns the exit code. The objects get spare PTX for archs, which costs no more compiling.
func (j *nvccJob) compile(ctx context.Context, args, objects, archs []string) int {
	var aside []string
	for _, arch := range archs {
		args, aside = append(args, "-gencode=arch=compute_"+arch+",code=compute_"+arch), append(aside, "sm_"+arch)
	}
	return j.compileWithSparePTX(ctx, args, objects, aside, j.stderr)
}

// compileOnly runs a command that stops at objects.
func (j *nvccJob) compileOnly(args []string) int {
	archs := j.unembeddedPTX(context.Background(), args)
	if len(archs) == 0 {
		return j.handOver(args, j.stderr)
	}
	var objects []string
	for _, source := range j.sources {
		objects = append(objects, filepath.Join(j.folder, stem(source)+".o"))
	}
	if output, named := j.items.last("o", "output-file"); named {
		objects = []string{output}
	}
	return j.compile(watchSignals(), args, objects, archs)
}

// compileSources compiles each to an object in dir, as many at once as --threads allows, and returns the exit code.
func (j *nvccJob) compileSources(ctx context.Context, dir string) int {
	var group errgroup.Group
	threads, _ := j.items.last("threads", "t")
	if n, err := strconv.Atoi(threads); err != nil || n != 0 {
		group.SetLimit(max(n, 1))
	}
	j.objects = map[string]string{}
	failed := make(chan int, len(j.sources))
	for i, source := range j.sources {
		// Two sources may have one name, and messages know an object by it.
		object := filepath.Join(dir, strconv.Itoa(i), stem(source)+".o")
		if j.objects[source] != "" {
			continue
		} else if err := os.Mkdir(filepath.Dir(object), 0o777); err != nil {
			failed <- report(j.stderr, err)
			break
		}
		j.objects[source] = object
		group.Go(func() error {
			if len(failed) == 0 {
				args, archs := j.compileArgs(source, object), []string(nil)
				if j.makesRelocatable(source) && j.mayNeedSparePTX() {
					archs = j.unembeddedPTX(ctx, args)
				}
				if code := j.compile(ctx, args, []string{object}, archs); code != 0 {
					failed <- code
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	close(failed)
	return <-failed
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (j *nvccJob) compileArgs(source, object string) []string {
	args := j.items.rewrite(func(item nvccItem) []string {
		if item.isInput || slices.Contains([]nvccFlagRole{nvccOtherPhase, nvccObject, nvccLibrary, nvccImage}, item.role) ||
			slices.Contains([]string{"o", "output-file", "run-args", "relocatable-link", "host-linker-script"}, item.name) {
			return nil
		}
		return forNVCC(item)
	})
	// nvcc names the make rule and its file after the output, and not after a temporary object.
	if j.items.has("generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile") {
		target, rule := stem(source)+".o", filepath.Join(j.folder, stem(source)+".d")
		if output, named := j.items.last("o", "output-file"); named {
			target, rule = output, strings.TrimSuffix(output, filepath.Ext(output))+".d"
		}
		if !j.items.has("dependency-target-name") {
			args = append(args, "-MT", target)
		}
		if !j.items.has("dependency-output") {
			args = append(args, "-MF", rule)
		}
	}
	return append(args, "-c", source, "-o", object)
}
