package hostobj

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const (
	callbacks = "callback 1 _a\ncallback 1 _b\n"
	records   = "kernel 1 stub k k -1 0\nvariable 1 shadow c c 0 12 1 0\nvariable 1 old v v 1 4294967296 0 0\n"
	ending    = "end 1\nmain\nunregister 1\n"
)

// A host is a way to build and run programs.
type host struct {
	name          string
	flags, runner []string
}

// hosts are this machine, and AArch64 under an emulator.
var hosts = []host{
	{name: "native"},
	{"aarch64", []string{"--target=aarch64-linux-gnu"}, []string{"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"}},
}

func (h host) cc(t *testing.T, args ...string) {
	testenv.Run(t, testenv.LLVM(t, "clang"), append(args, h.flags...)...)
}

// library compiles user.c, and archives it with its device-link object.
func (h host) library(t *testing.T, dir string, macros []string) string {
	path := filepath.Join(dir, "libuser.a")
	h.cc(t, append([]string{"-c", "-fPIC", "testdata/user.c", "-o", path}, macros...)...)
	user := testenv.ReadFile(t, path)
	o := read(t, user)
	l := Link{Machine: o.Machine, Fatbin: []byte("linked\x00"), Modules: o.Modules, Records: slices.Repeat(o.Records, 2)}
	linked, defines, err := l.Write()
	testenv.Check(t, err)
	if got := read(t, linked).Registers; !slices.Equal(got, o.Modules) {
		t.Errorf("the object registers %q, want %q", got, o.Modules)
	}
	if len(o.Records) > 0 {
		user, err = Require(user, l.Anchor())
		testenv.Check(t, err)
		if !read(t, user).Anchored {
			t.Error("the anchor is not seen")
		}
	}
	var archive bytes.Buffer
	testenv.Check(t, ar.Write(&archive, []ar.File{{Name: "link.o", Data: linked, Symbols: defines}, {Name: "user.o", Data: user, Symbols: o.Defines}}))
	testenv.Check(t, os.WriteFile(path, archive.Bytes(), 0o600))
	return path
}

func read(t *testing.T, data []byte) *Object {
	f, err := object.ParseELF(data)
	testenv.Check(t, err)
	o, err := Read(f)
	testenv.Check(t, err)
	return o
}

func TestRegistersWithTheRuntime(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the object is for Linux")
	}
	for _, c := range []struct {
		name   string
		macros []string
		want   string
	}{
		{"modules", []string{"-DMODULES"}, "fatbin 466243b1 2 linked code_a code_b\n" + callbacks + ending},
		{"records", []string{"-DRECORDS"}, "fatbin 466243b1 1 linked\n" + records + ending},
		{"both", []string{"-DMODULES", "-DRECORDS"}, "fatbin 466243b1 2 linked code_a code_b\n" + callbacks + records + ending},
	} {
		for _, h := range hosts {
			t.Run(c.name+"/"+h.name, func(t *testing.T) {
				if h.runner != nil {
					testenv.Program(t, h.runner[0])
					testenv.Program(t, "aarch64-linux-gnu-ld")
				}
				dir := t.TempDir()
				library, shared, program := h.library(t, dir, c.macros), filepath.Join(dir, "libuser.so"), filepath.Join(dir, "program")
				h.cc(t, "-shared", "-Wl,-u,touch,-z,text,--fatal-warnings", library, "-o", shared)
				for _, how := range [][]string{{library, "-no-pie"}, {library, "-pie", "-Wl,--gc-sections"}, {shared}} {
					h.cc(t, append([]string{"testdata/runtime.c", "-Wl,--fatal-warnings", "-o", program}, how...)...)
					command := append(slices.Clone(h.runner), program)
					if got := testenv.Run(t, command[0], command[1:]...); got != c.want {
						t.Errorf("linked with %q, it printed\n%s\nwant\n%s", how, got, c.want)
					}
				}
			})
		}
	}
}

// FuzzRead checks that no object makes Read or Require panic or swell.
func FuzzRead(f *testing.F) {
	for _, machine := range []uint16{object.MachineAMD64, object.MachineARM64} {
		seed, _, err := (&Link{Machine: machine, Modules: []string{"_a"}, Records: []Record{{Symbol: ".offloading.entry.k"}}}).Write()
		testenv.Check(f, err)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := object.ParseELF(data)
		if err != nil {
			return
		}
		if _, err := Read(file); err != nil {
			return
		}
		if longer, err := Require(data, anchorPrefix); err == nil && len(longer) > 4*len(data)+256 {
			t.Errorf("%d bytes became %d", len(data), len(longer))
		}
	})
}
