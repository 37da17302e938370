package pack_test

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/pipeline/pack"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// listingFatbinary stands in for fatbinary. It writes an empty fatbin whose header ends with a word for each flag, and KIND:SM:CONTENTS for each image.
const listingFatbinary = `
output=${2#--create=}
shift 2
for arg; do
  case $arg in
  --image3=*) kind=${arg#*kind=} sm=${arg#*,sm=}; printf '%s ' "${kind%%,*}:${sm%%,*}:$(cat "${arg#*,file=}")" ;;
  *) printf '%s ' "$arg" ;;
  esac
done >"$output.words"
size=$((16 + $(wc -c <"$output.words")))
{ printf "\120\355\125\272\1\0\\$(printf %o $size)\0"; head -c 8 /dev/zero; cat "$output.words"; } >"$output"`

// listed returns the words in listingFatbinary's output.
func listed(fatbin []byte) string { return strings.TrimSpace(string(fatbin[min(16, len(fatbin)):])) }

// toolkitWith lays out a toolkit whose fatbinary is a shell script.
func toolkitWith(t *testing.T, release, fatbinary string) cuda.Finder {
	root := t.TempDir()
	for name, contents := range map[string]string{
		"version.txt": "CUDA Version " + release, "bin/ptxas": "", "bin/fatbinary": "#!/bin/sh\n" + fatbinary,
		"lib64/libcudart.so": "", "lib64/libcudart_static.a": "", "lib64/libcudadevrt.a": "",
	} {
		testenv.Check(t, os.MkdirAll(filepath.Join(root, filepath.Dir(name)), 0o777))
		testenv.Check(t, os.WriteFile(filepath.Join(root, name), []byte(contents), 0o777))
	}
	return cuda.NewFinder(root)
}

// programs returns one for each architecture, whose cubin and text are cubin-90 and text-90 or the like.
func programs(t *testing.T, archs string) (all []pack.Program) {
	for name := range strings.FieldsSeq(archs) {
		arch, err := target.ParseArch(name)
		testenv.Check(t, err)
		p := pack.Program{Graph: &resolve.Graph{Arch: arch, Live: []*resolve.Definition{{Name: "k"}}}}
		p.Text, p.Cubin = []byte("text-"+arch.Number()), []byte("cubin-"+arch.Number())
		all = append(all, p)
	}
	return all
}

// run packs, with a toolkit and a runner of its own unless the request has them.
func run(t *testing.T, hosts []*input.Host, linked []pack.Program, request pack.Request) (pack.Output, error) {
	if request.Toolkit == nil {
		request.Toolkit = toolkitWith(t, "13.0", listingFatbinary)
	}
	request.Runner = cmp.Or(request.Runner, new(tool.Runner))
	defer request.Runner.Close()
	return pack.Pack(t.Context(), &input.Set{Hosts: hosts}, linked, request)
}

func noToolkit() (*cuda.Toolkit, error) { return nil, errors.New("no CUDA toolkit found") }

func TestAnOutputOfOneArchitectureNeedsNoToolkit(t *testing.T) {
	for emit, want := range map[target.Format]string{target.ToPTX: "text-90", target.ToBitcode: "text-90", target.ToLLVMText: "text-90", target.ToCubin: "cubin-90"} {
		got, err := run(t, nil, programs(t, "sm_90"), pack.Request{Emit: emit, Toolkit: noToolkit, CUDARuntime: "static"})
		if err != nil || string(got.Data) != want || got.LinkFlags != nil {
			t.Errorf("%s: got %q, %v, want %s", emit, got, err, want)
		}
	}
}

func TestAFatbinsImagesAndFlags(t *testing.T) {
	withTarget := func(directive string) func(*pack.Program) {
		return func(p *pack.Program) {
			var err error
			p.Module, err = ptxir.Parse([]byte(".version 8.8\n.target " + directive + "\n.address_size 64\n"))
			testenv.Check(t, err)
		}
	}
	withMachineCode := func(p *pack.Program) { p.Modules = []*input.Module{{Machine: new(input.MachineCode)}} }
	const images90 = "elf:90:cubin-90 ptx:90:text-90"
	for name, c := range map[string]struct {
		archs   string
		last    func(*pack.Program) // changes the last program
		request pack.Request
		cuda    string
		want    string
	}{
		"the newest keeps its PTX":        {archs: "sm_80 sm_90", want: "elf:80:cubin-80 " + images90},
		"PTX for one GPU is not kept":     {archs: "sm_80 sm_90a", want: "elf:80:cubin-80 ptx:80:text-80 elf:90a:cubin-90a"},
		"nor is a family's":               {archs: "sm_90 sm_100f", want: images90 + " elf:100f:cubin-100f"},
		"nor what an input ties to one":   {archs: "sm_90 sm_100", last: withTarget("sm_100f"), want: images90 + " elf:100:cubin-100"},
		"nor is a part of the program":    {archs: "sm_80 sm_90", last: withMachineCode, want: "elf:80:cubin-80 ptx:80:text-80 elf:90:cubin-90"},
		"there may be none to keep":       {archs: "sm_90a", want: "elf:90a:cubin-90a"},
		"the user has chosen the PTX":     {archs: "compute_80 sm_90", want: "ptx:80:text-80 elf:90:cubin-90"},
		"an input ties PTX to its family": {archs: "sm_100", last: withTarget("sm_100f"), want: "elf:100:cubin-100 ptx:100f:text-100"},
		"relocatable":                     {archs: "sm_90", request: pack.Request{Relocatable: true}, want: "--device-c " + images90},
		"debug":                           {archs: "sm_90", last: withTarget("sm_90, debug"), want: "-g " + images90},
		"a flag goes once":                {archs: "sm_90", last: withTarget("sm_90, debug"), request: pack.Request{FatbinArgs: []string{"--compress-all", "-g", "--compress-all"}}, want: "-g --compress-all " + images90},
		"CUDA 12.8 has modes":             {archs: "sm_90", cuda: "12.8", request: pack.Request{FatbinArgs: []string{"--compress-mode=size"}}, want: "--compress-mode=size " + images90},
		"size before 12.8":                {archs: "sm_90", cuda: "12.4", request: pack.Request{FatbinArgs: []string{"--compress-mode=size"}}, want: "--compress-all " + images90},
		"none before 12.8":                {archs: "sm_90", cuda: "12.4", request: pack.Request{FatbinArgs: []string{"--compress-mode=none"}}, want: "--compress=false " + images90},
		"speed before 12.8":               {archs: "sm_90", cuda: "12.4", request: pack.Request{FatbinArgs: []string{"--compress-mode=speed"}}, want: "--compress=true " + images90},
	} {
		t.Run(name, func(t *testing.T) {
			linked := programs(t, c.archs)
			if c.last != nil {
				c.last(&linked[len(linked)-1])
			}
			c.request.Emit, c.request.Toolkit = target.ToFatbin, toolkitWith(t, cmp.Or(c.cuda, "13.0"), listingFatbinary)
			output, err := run(t, nil, linked, c.request)
			testenv.Check(t, err)
			if got := listed(output.Data); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAFatbinThatCannotBeMadeSaysWhy(t *testing.T) {
	for want, toolkit := range map[string]cuda.Finder{
		"a fatbin is made by CUDA's fatbinary": noToolkit,
		"the disk is full":                     toolkitWith(t, "13.0", "echo the disk is full >&2; exit 1"),
	} {
		for _, emit := range []target.Format{target.ToFatbin, target.ToStaticLib} {
			if got, err := run(t, nil, programs(t, "sm_90"), pack.Request{Emit: emit, Toolkit: toolkit}); err == nil || !strings.Contains(err.Error(), want) || got.Data != nil {
				t.Errorf("%s: got %q, %v, want the error %q", emit, got, err, want)
			}
		}
	}
}

func TestADryRunShowsTheCommandAndMakesNothing(t *testing.T) {
	var echo strings.Builder
	request := pack.Request{Emit: target.ToObject, CUDARuntime: "shared", Toolkit: toolkitWith(t, "13.0", "exit 1"), Runner: &tool.Runner{DryRun: true, Echo: &echo}}
	got, err := run(t, nil, programs(t, "sm_90"), request)
	if err != nil || got.Data != nil || len(got.LinkFlags) == 0 || !strings.Contains(echo.String(), "--image3=kind=elf,sm=90,") {
		t.Errorf("got %q, %v, after the commands %q", got, err, &echo)
	}
}
