package ar_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestReadsWhatArchiversWrite(t *testing.T) {
	dir := t.TempDir()
	names := []string{"fifteen_bytes.o", "a name that is too long for a header.o"}
	for i, name := range names {
		cmd := testenv.Command(t, testenv.LLVM(t, "llvm-mc"), "-triple=x86_64-linux", "-filetype=obj", "-o", filepath.Join(dir, name))
		cmd.Stdin = strings.NewReader([]string{".globl f\nf:", ".globl g\ng:"}[i])
		testenv.Output(t, cmd)
	}
	llvmAr, gnuAr := testenv.LLVM(t, "llvm-ar"), testenv.Program(t, "ar")
	for _, c := range []struct {
		archiver, flag string
		wide           bool
	}{
		{llvmAr, "--format=gnu", false}, {llvmAr, "--format=gnu", true}, {llvmAr, "--format=bsd", false}, {llvmAr, "--format=darwin", true},
		{llvmAr, "--format=coff", false}, {llvmAr, "--thin", false}, {gnuAr, "-D", false}, {gnuAr, "-T", false},
	} {
		testenv.Check(t, os.RemoveAll(filepath.Join(dir, "x.a")))
		cmd := testenv.Command(t, c.archiver, append([]string{"-rcs", c.flag, "x.a"}, names...)...)
		if cmd.Dir = dir; c.wide {
			cmd.Env = append(cmd.Env, "SYM64_THRESHOLD=0")
		}
		testenv.Output(t, cmd)
		a, err := ar.Parse(testenv.ReadFile(t, dir, "x.a"))
		testenv.Check(t, err)
		var got []string
		for symbol, offset := range a.Symbols() {
			m, err := a.MemberAt(offset)
			testenv.Check(t, err)
			got = append(got, string(symbol), m.Name)
			if !a.Thin() && !bytes.HasPrefix(m.Data, testenv.ReadFile(t, dir, m.Name)) {
				t.Errorf("%v: %s has other data", c, m.Name)
			}
		}
		if want := []string{"f", names[0], "g", names[1]}; !slices.Equal(got, want) {
			t.Errorf("%v: the index is %q, want %q", c, got, want)
		}
	}
}

func TestArchiversReadWhatIsWritten(t *testing.T) {
	var buf bytes.Buffer
	testenv.Check(t, ar.Write(&buf, []ar.File{{Name: "a name that needs the table", Data: []byte("odd")}, {Name: "b", Data: []byte("even")}}))
	path := filepath.Join(t.TempDir(), "x.a")
	testenv.Check(t, os.WriteFile(path, buf.Bytes(), 0o600))
	for _, archiver := range []string{testenv.LLVM(t, "llvm-ar"), testenv.Program(t, "ar")} {
		if got := testenv.Run(t, archiver, "t", path) + testenv.Run(t, archiver, "p", path); got != "a name that needs the table\nb\noddeven" {
			t.Errorf("%s printed %q", archiver, got)
		}
	}
}
