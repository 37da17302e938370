package choose_test

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/choose"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

func TestToolkit(t *testing.T) {
	// The first is the one that a search finds. 12.2 lacks nvlink.
	var path []string
	for _, release := range []string{"13.0", "12.8", "12.4", "13.2"} {
		path = append(path, filepath.Join(installed(t, release, "exit 1", "ptxas", "nvlink", "fatbinary"), "bin"))
	}
	path = append(path, filepath.Join(installed(t, "12.2", "exit 1", "ptxas", "fatbinary"), "bin"))
	t.Setenv("PATH", strings.Join(path, string(filepath.ListSeparator)))
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "VIRTUAL_ENV", "HOME"} {
		t.Setenv(name, "")
	}
	if all := cuda.FindAll(); len(all) > len(path) {
		t.Skipf("%s would be among the choices", all[len(path)])
	}

	madeBy := func(release, images string) *input.Source {
		version, _ := target.ParseCUDA(release)
		return sourceOf(t, input.Origin{File: release + ".o"}, images, &input.Module{Machine: &input.MachineCode{Toolkit: version}})
	}
	for name, c := range map[string]struct {
		sources sources
		modules modules
		archs   string
		emit    target.Format // an object if empty
		named   bool

		want, warns string
	}{
		"no machine code":               {want: "13.0"},
		"the first found made it":       {sources: sources{madeBy("13.0", "sm_80")}, want: "13.0"},
		"an older one made it":          {sources: sources{madeBy("12.4", "sm_80")}, want: "12.4"},
		"a newer one made it":           {sources: sources{madeBy("13.2", "sm_80")}, want: "13.2"},
		"the newest maker counts":       {sources: sources{madeBy("12.4", "sm_80"), madeBy("12.8", "sm_80"), madeBy("12.4", "sm_80")}, want: "12.8"},
		"the oldest that can read it":   {sources: sources{madeBy("12.6", "sm_80")}, want: "12.8", warns: "12.6.o was built by CUDA 12.6, and is linked with CUDA 12.8"},
		"its maker lacks a program":     {sources: sources{madeBy("12.2", "sm_80")}, want: "12.4", warns: "as the inputs do"},
		"its maker lacks the GPU":       {sources: sources{madeBy("12.4", "sm_80 compute_80")}, archs: "sm_100", want: "12.8", warns: "name CUDA 12.4 with --cuda-path"},
		"its maker cannot read the PTX": {sources: sources{madeBy("12.4", "sm_80")}, modules: modules{ptxFile(t, "8.7", "sm_80", false)}, want: "12.8", warns: "is linked with CUDA 12.8"},
		"none can read it":              {sources: sources{madeBy("14.0", "sm_80")}, want: "13.0"},
		"a named one is kept":           {sources: sources{madeBy("12.4", "sm_80")}, named: true, want: "13.0", warns: "where the inputs need only"},
		"a link to PTX has no choice":   {sources: sources{madeBy("12.4", "sm_80 compute_80")}, emit: target.ToPTX, want: "13.0"},
		"bare PTX tells of no maker":    {sources: sources{madeBy("12.4", "compute_80")}, want: "13.0"},
	} {
		t.Run(name, func(t *testing.T) {
			var log diag.Log
			request := choose.ToolkitRequest{
				Request: choose.Request{Archs: strings.Fields(c.archs), Emit: cmp.Or(c.emit, target.ToObject), Toolkit: cuda.NewFinder("")},
				Named:   c.named,
				Threads: 2,
				Guard:   func(read func() error) error { return read() },
			}
			got, err := choose.Toolkit(&input.Set{Sources: c.sources, Modules: c.modules}, request, &log)()
			testenv.Check(t, err)
			if got.Version.String() != c.want {
				t.Errorf("got %s, want CUDA %s", got, c.want)
			}
			checkSaid(t, "warning", log.Warnings(), c.warns)
		})
	}
}
