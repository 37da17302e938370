package main

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
	"github.com/ptxlink/ptxlink/link"
)

// An nvccJob is one command of nvcc's, taken apart into the steps that NVIDIA documents: nvcc -c for each source,
// the device link, which is ours, and nvcc --no-device-link. So the real nvcc may be any wrapper of NVIDIA's.
type nvccJob struct {
	*standIn
	*nvccLine
	stdout, stderr io.Writer

	sources  []string
	objects  map[string]string         // of the sources, once they are compiled
	contents map[string]input.Contents // of the inputs, by their words
}

var (
	cudaExtensions = []string{".cu", ".cup"}
	hostExtensions = []string{".c", ".cc", ".cxx", ".cpp", ".C", ".i", ".ii", ".s"}
)

func (j *nvccJob) sortInputs() {
	for _, path := range j.items.inputs() {
		if j.items.has("x") || slices.Contains(slices.Concat(cudaExtensions, hostExtensions), filepath.Ext(path)) {
			j.sources = append(j.sources, path)
		}
	}
}

// makesRelocatable reports whether a source compiles to device code that awaits a link.
func (j *nvccJob) makesRelocatable(source string) bool {
	language, named := j.items.last("x")
	rdc, _ := j.items.last("relocatable-device-code")
	return (language == "cu" || !named && slices.Contains(cudaExtensions, filepath.Ext(source))) &&
		(rdc == "true" || j.items.has("device-c", "dlink-time-opt", "lto", "extensible-whole-program"))
}

// endsInHostLink reports whether nvcc would make a program or a shared library.
func (j *nvccJob) endsInHostLink() bool {
	return j.emit == "" && j.image == "" && !j.items.has("relocatable-link", "host-relocatable-link") &&
		!slices.ContainsFunc(j.items.all(), func(item nvccItem) bool {
			return item.role == nvccOtherPhase && item.name != "link" && item.name != "run"
		})
}

// isArchiveOnly reports whether nvcc would make a static library with no device link in it.
func (j *nvccJob) isArchiveOnly() bool {
	return j.emit == "staticlib" && !j.deviceLink && j.phases == nil
}

// isOurs reports whether the command has a step for ptxlink.
func (j *nvccJob) isOurs() bool {
	endsInDeviceLink := j.deviceLink && j.phases == nil && j.image != "ptx" // for which nvlink compiles LTO IR
	switch {
	case j.items.has("help"):
		return false
	case endsInDeviceLink && j.sources == nil:
		return true
	case j.items.has("dryrun"):
		return false
	case j.isCompileOnly() || j.isArchiveOnly():
		return j.mayNeedSparePTX()
	case !endsInDeviceLink && !j.endsInHostLink():
		return false
	}
	return j.survey() || slices.ContainsFunc(j.sources, j.makesRelocatable)
}

// survey finds what the compiled inputs hold, and reports whether any awaits a device link. Most programs have none.
func (j *nvccJob) survey() (awaitsLink bool) {
	var dirs []string
	for i, arg := range j.nvccLine.args {
		if arg == "-L" && i+1 < len(j.nvccLine.args) {
			dirs = append(dirs, j.nvccLine.args[i+1])
		}
	}
	if j.items.has("library") {
		dirs = append(dirs, nvccLibraryPaths(j.root())...)
	}
	j.contents = map[string]input.Contents{}
	for _, item := range j.items.all() {
		var inputs []link.Input
		if item.name == "library" {
			for name := range strings.SplitSeq(item.value, ",") {
				inputs = append(inputs, link.Input{Path: name, Library: true})
			}
		} else if item.isInput && !slices.Contains(j.sources, item.words[0]) {
			inputs = append(inputs, link.Input{Path: item.words[0]})
		}
		for _, in := range inputs {
			if path, err := input.Locate(input.Input{Path: in.Path, Library: in.Library}, dirs); err == nil && !isShared(in, dirs) {
				contents := max(input.Survey(context.Background(), path), j.contentsOf(item))
				j.contents[strings.Join(item.words, " ")], awaitsLink = contents, awaitsLink || contents == input.Relocatable
			}
		}
	}
	return awaitsLink
}

func (j *nvccJob) contentsOf(item nvccItem) input.Contents {
	return j.contents[strings.Join(item.words, " ")]
}

func (j *nvccJob) run(ctx context.Context) int {
	if j.deviceLink && j.sources == nil {
		code := j.linkLikeNVCC(ctx, j.items.rewrite(j.forDeviceLink))
		if code == 0 {
			j.tellCargo()
		}
		return code
	}
	forgetFlagVariables()
	var scratch tool.Runner
	defer func() { _ = scratch.Close() }() // the result stands
	linked, err := scratch.Path("device_link.o")
	if err != nil {
		return report(j.stderr, &link.Error{Message: err.Error(), Help: "set TMPDIR to a folder that you can write to"})
	}
	if code := j.compileSources(ctx, filepath.Dir(linked)); code != 0 {
		return code
	}
	if j.isArchiveOnly() {
		return j.runReal(ctx, j.items.rewrite(j.forHostLink), j.stderr)
	}
	for source, object := range j.objects {
		j.contents[source] = input.Survey(ctx, object)
	}
	args := j.items.rewrite(j.forDeviceLink)
	if j.deviceLink {
		return j.linkLikeNVCC(ctx, args)
	}
	// The objects may have been through a device link already, which is no cause for a warning here.
	if code := j.linkLikeNVCC(ctx, append(args, "-dlink", "-o", linked), input.NothingToRegister); code != 0 {
		return code
	}
	return j.runReal(ctx, append([]string{"--no-device-link", linked}, j.items.rewrite(j.forHostLink)...), j.stderr)
}

// forDeviceLink is the edit that makes the device link's command line.
func (j *nvccJob) forDeviceLink(item nvccItem) []string {
	switch {
	case j.contentsOf(item) == input.Unreadable: // it may launch any kernel
		return []string{"-Xnvlink=-ignore-host-info"}
	case item.isInput && j.objects[item.words[0]] != "":
		return []string{j.objects[item.words[0]]}
	case item.name == "optimize", item.role == nvccOtherPhase: // nvcc's -O is for host code
		return nil
	case item.role == nvccArch && item.value == "native" && !hasGPU(): // nvcc compiled for its default, which is what the inputs share
		return nil
	case !j.deviceLink && (item.name == "o" || item.name == "output-file"):
		return nil
	}
	return item.words
}

func hasGPU() bool {
	devices, _ := driver.Devices() // there are none without a driver
	return len(devices) > 0
}

// forHostLink is the edit that makes the last step's command line.
func (j *nvccJob) forHostLink(item nvccItem) []string {
	switch {
	case item.isInput && j.objects[item.words[0]] != "":
		return []string{j.objects[item.words[0]]}
	case j.contentsOf(item) == input.DeviceOnly:
		return nil
	case slices.Contains([]string{"x", "generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile",
		"dependency-output", "dependency-target-name", "generate-dependency-targets"}, item.name):
		return nil
	}
	return forNVCC(item)
}
