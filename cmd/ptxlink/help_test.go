package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

// A listedFlag is from a tool's --help.
type listedFlag struct {
	spellings  []string
	wantsValue bool
}

func eachListedFlag(t *testing.T, tool string, check func(*testing.T, listedFlag)) {
	for _, root := range []string{testenv.CUDA(t), testenv.OtherCUDA(t, "12.4"), testenv.OtherCUDA(t, "13.2"), testenv.OtherCUDA(t, "newest")} {
		t.Run(filepath.Base(root), func(t *testing.T) {
			help := testenv.Run(t, filepath.Join(root, "bin", tool), "--help")
			found := regexp.MustCompile(`(?m)^(--[\w-]+)( +<[^(\n]*| +[^-( \n][^(\n]*|) *(?:\((-[\w-]+)\))?`).FindAllStringSubmatch(help, -1)
			if len(found) < 25 {
				t.Fatalf("only %d flags are listed", len(found))
			}
			for _, f := range found {
				// --lto is rustc's too, and as harmless. Some flags are listed without the value that they take.
				spellings := slices.DeleteFunc([]string{f[1], f[3]}, func(s string) bool { return s == "" || s == "--lto" })
				unlisted := []string{"--dependency-output", "--qpp-config", "--nvvmpath", "--uidx-file", "--device-stack-protector"}
				check(t, listedFlag{spellings, f[2] != "" || slices.Contains(unlisted, f[1])})
			}
		})
	}
}

func TestEveryFlagOfNVCCIsKnown(t *testing.T) {
	eachListedFlag(t, "nvcc", func(t *testing.T, f listedFlag) {
		for _, name := range f.spellings {
			if flag := lookUpNVCC(name); flag.role == notNVCC || flag.wantsValue != f.wantsValue {
				t.Errorf("%s is %+v in the table, and in --help %+v", name, flag, f)
			}
			if role := lookUpNVCC(name).role; role != nvccIgnored || name == "--Werror" || name == "-Werror" {
				continue
			}
			for _, words := range map[bool][][]string{false: {{name}}, true: {{name, "-oops"}, {name + "=-oops"}}}[f.wantsValue] {
				if got, _, err := translateForTest(append(words, "a.o")); got != "a.o" || err != nil {
					t.Errorf("%q a.o became %s (%v)", words, got, err)
				}
			}
		}
	})
}

func TestEveryFlagOfNvlinkIsKnown(t *testing.T) {
	eachListedFlag(t, "nvlink", func(t *testing.T, f listedFlag) {
		for _, name := range f.spellings {
			if flag := lookUpNvlink(name); flag.role == notNvlink || flag.wantsValue != f.wantsValue {
				t.Errorf("%s is %+v in the table, and in --help %+v", name, flag, f)
			}
		}
	})
}
