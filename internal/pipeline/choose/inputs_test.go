package choose_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/ptxir"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// source returns a CUDA file that holds one kernel. Its images are named as by
// nvcc's -gencode: sm_90 is a cubin, and compute_90 is PTX.
func source(t *testing.T, file, images string) *input.Source {
	return sourceOf(t, input.Origin{File: file}, images, &input.Module{Symbols: []input.Symbol{{Name: "k", Kind: input.Kernel, Binding: input.Strong}}})
}

// member returns a CUDA file in an archive that holds one function, and so may be left out.
func member(t *testing.T, images string) *input.Source {
	return sourceOf(t, input.Origin{File: "lib.a", Member: "f.o", Lazy: true}, images, &input.Module{Symbols: []input.Symbol{{Name: "f", Binding: input.Strong}}})
}

func sourceOf(t *testing.T, where input.Origin, images string, m *input.Module) *input.Source {
	s := &input.Source{Origin: where}
	for name := range strings.FieldsSeq(images) {
		arch, err := target.ParseArch(name)
		testenv.Check(t, err)
		kind := fatbin.Cubin
		if arch.Virtual {
			kind = fatbin.PTX
		}
		s.Images = append(s.Images, &input.Image{Kind: kind, Arch: arch.Real(), Open: func(bool) (*input.Module, error) { return m, nil }})
	}
	return s
}

func ptxFile(t *testing.T, version, arch string, lazy bool) *input.Module {
	code, err := ptxir.Parse([]byte(".version " + version + "\n.target " + arch + "\n.address_size 64\n"))
	testenv.Check(t, err)
	return input.FromPTX(input.Origin{File: "k.ptx", Lazy: lazy}, code)
}

// installed lays out a toolkit whose programs are all one shell script, and returns its root.
func installed(t *testing.T, release, script string, programs ...string) string {
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "bin"), 0o777))
	testenv.Check(t, os.WriteFile(filepath.Join(root, "version.txt"), []byte("CUDA Version "+release), 0o666))
	for _, name := range programs {
		testenv.Check(t, os.WriteFile(filepath.Join(root, "bin", name), []byte("#!/bin/sh\n"+script+"\n"), 0o777))
	}
	return root
}

// ofRelease finds a toolkit that has no programs, or for "" none.
func ofRelease(release string) cuda.Finder {
	return func() (*cuda.Toolkit, error) {
		version, ok := target.ParseCUDA(release)
		if !ok {
			return nil, errors.New("no CUDA toolkit found")
		}
		return &cuda.Toolkit{Root: "/cuda", Source: "PATH", Version: version}, nil
	}
}

// checkSaid checks that some errors or warnings hold a text, or that there are none if it is empty.
func checkSaid(t *testing.T, what string, said []*diag.Error, want string) {
	t.Helper()
	var got string
	for _, e := range said {
		got += e.Error() + "\n"
	}
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("the %s is %q, want %q", what, got, want)
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	var said []*diag.Error
	if err != nil {
		said = append(said, &diag.Error{Message: strings.Join(strings.Fields(err.Error()), " ")})
	}
	checkSaid(t, "error", said, want)
}
