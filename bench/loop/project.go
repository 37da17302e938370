package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

// twins are the kernels of testdata/compute that the programs launch.
var twins = []string{"saxpy", "reduction", "softmax", "layer_norm", "transpose", "stencil", "histogram", "mandelbrot", "matmul"}

// A language says how a project has its kernels, which are all in one file.
type language struct {
	name, file, extension string
	scope                 string // keeps one twin's constants and functions from the others'
}

var (
	rust = language{"rust", "src/lib.rs", ".rs", "pub mod"}
	cuda = language{"cuda", "kernels.cu", ".cu", "namespace"}
)

// sources returns the files of the language's project, before any edit.
func (l language) sources(root string) (map[string]string, error) {
	archive, err := txtar.ParseFile(filepath.Join(root, "bench/loop/testdata", l.name+".txtar"))
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, file := range archive.Files {
		files[file.Name] = strings.ReplaceAll(string(file.Data), "$ROOT", root)
	}
	for _, name := range twins {
		text, err := os.ReadFile(filepath.Join(root, "testdata/compute", name+l.extension))
		if err != nil {
			return nil, err
		}
		code, _, _ := strings.Cut(string(text), "#[test]")
		code = strings.NewReplacer(" run(", " "+name+"(", "#![cfg_attr", "// #![cfg_attr").Replace(code)
		files[l.file] += fmt.Sprintf("\n%s %s {\n%s}\n", l.scope, name, code)
	}
	return files, nil
}

func (c change) apply(source string) (string, error) {
	if !strings.Contains(source, c.old) {
		return "", fmt.Errorf("the kernels have no %q to edit", c.old)
	}
	return strings.Replace(source, c.old, c.new, 1), nil
}

// A project is one language's package, in one of cargo's profiles.
type project struct {
	language
	tools
	dir, profile, source string
	image                []byte
}

// open writes a project and builds it. Its folder is kept from run to run, for the compiled dependencies.
func open(l language, t tools, profile string) (*project, error) {
	files, err := l.sources(t.root)
	if err != nil {
		return nil, err
	}
	p := &project{language: l, tools: t, dir: toolchain.Cache("bench-loop", l.name), profile: profile, source: files[l.file]}
	if err := toolchain.WriteFiles(p.dir, files); err != nil {
		return nil, err
	}
	_, err = p.run()
	return p, err
}

// edit makes a change, and times cargo run.
func (p *project) edit(c change) (took time.Duration, err error) {
	if p.source, err = c.apply(p.source); err != nil {
		return 0, err
	}
	if err := os.WriteFile(filepath.Join(p.dir, p.file), []byte(p.source), 0o644); err != nil {
		return 0, err
	}
	before := p.image
	if took, err = p.run(); err == nil && c.old != "" && bytes.Equal(p.image, before) {
		err = fmt.Errorf("%s: the fatbin is the same with %q", p.name, c.new)
	}
	return took, err
}

// run times cargo run, and checks that the program has the latest fatbin.
func (p *project) run() (time.Duration, error) {
	cmd := exec.Command(p.cargo, "run", "--profile", p.profile)
	cmd.Dir, cmd.Env = p.dir, p.env
	start := time.Now()
	if _, err := toolchain.Output(cmd); err != nil {
		return 0, err
	}
	took := time.Since(start)

	folder := filepath.Join(p.dir, "target", strings.Replace(p.profile, "dev", "debug", 1))
	program, err := os.ReadFile(filepath.Join(folder, "kernels"))
	if err != nil {
		return 0, err
	}
	if p.image, err = latest(filepath.Join(folder, "build/kernels-*/out/kernels.fatbin")); err != nil {
		return 0, err
	}
	if !bytes.Contains(program, p.image) {
		return 0, errors.New(p.name + ": the program lacks the latest fatbin")
	}
	return took, nil
}

// latest reads the file that was last written of those that match.
func latest(pattern string) ([]byte, error) {
	paths, _ := filepath.Glob(pattern)
	newest, date := pattern, time.Time{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.ModTime().After(date) {
			newest, date = path, info.ModTime()
		}
	}
	return os.ReadFile(newest)
}
