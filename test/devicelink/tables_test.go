package devicelink

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/testenv"
)

const (
	idTable         = "fffffffffefffffffdfffffffcffffff"
	massTable       = "0a000000140000001e00000028000000"
	doubleMassTable = "000000000000244000000000000034400000000000003e400000000000004440"
	onlyPTX         = "-gencode=arch=compute_90,code=compute_90"
)

// tableFiles compiles the two files of testdata/tables.cu.
func (p project) tableFiles(extension string, flags ...string) (first, second string) {
	flags = append([]string{"-rdc=true", "-std=c++17"}, flags...)
	return p.compile("first"+extension, p.source("tables"), flags...), p.compile("second"+extension, p.source("tables"), append(flags, "-DSECOND")...)
}

// tablesRead returns the contents of Part's tables that a function of a linked cubin refers to, itself or through its calls.
func tablesRead(t *testing.T, cubin *object.ELF, function string) (tables []string) {
	symbols, err := cubin.Symbols()
	testenv.Check(t, err)
	for section := range cubin.Sections() {
		if string(cubin.SectionAt(int(section.Info)).Name) != ".text."+function {
			continue
		}
		for relocation := range cubin.Relocations(section) {
			switch s := symbols[relocation.Symbol]; {
			case s.Type == object.SymbolFunc && string(s.Name) != function:
				tables = append(tables, tablesRead(t, cubin, string(s.Name))...)
			case s.Type != object.SymbolFunc && strings.Contains(string(s.Name), "Part"):
				if home := cubin.SectionAt(s.Section); string(home.Name) == ".nv.global" {
					tables = append(tables, fmt.Sprint(s.Size, " zeros"))
				} else {
					tables = append(tables, hex.EncodeToString(home.Data[s.Value:][:s.Size]))
				}
			}
		}
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// checkTables links to a cubin, in which each kernel must read all four of Part's tables.
func (p project) checkTables(masses string, args ...string) {
	p.t.Helper()
	p.ptxlink(append(args, "-o", "out.cubin")...)
	cubin, err := object.ParseELF(testenv.ReadFile(p.t, p.path("out.cubin")))
	testenv.Check(p.t, err)
	for _, kernel := range []string{"first", "second"} {
		if got := tablesRead(p.t, cubin, kernel); !slices.Equal(got, []string{masses, "16 zeros", "256 zeros", idTable}) {
			p.t.Errorf("linking %q, %s reads %q", args, kernel, got)
		}
	}
}

// The other tests show nothing unless nvcc gives one name to different tables.
func TestTheNamesOfTablesClash(t *testing.T) {
	first, second := newProject(t).tableFiles(".ptx", "-arch=sm_90", "-ptx")
	for file, tables := range map[string][]string{first: {"$1[16] = {10,", "$3[256];"}, second: {"$1[16] = {255,", "$3[16];"}} {
		for _, table := range tables {
			if !strings.Contains(string(testenv.ReadFile(t, file)), " _ZN4PartC1Ev"+table) {
				t.Errorf("%s lacks Part's table %s", filepath.Base(file), table)
			}
		}
	}
}

func TestEachFileKeepsItsOwnTables(t *testing.T) {
	for name, flags := range map[string][]string{
		"cubins":            {"-arch=sm_90"},
		"sm_75":             {"-arch=sm_75"},
		"sm_120":            {"-arch=sm_120"},
		"PTX alone":         {onlyPTX, "-fmad=false"},
		"debug":             {"-arch=sm_90", "-G"},
		"debug PTX alone":   {onlyPTX, "-G"},
		"one copy is kept":  {"-arch=sm_90", "-DINLINING=__noinline__"},
		"tables of 2 sizes": {"-arch=sm_90", "-DMASS=double"},
	} {
		t.Run(name, func(t *testing.T) {
			p, masses := newProject(t), massTable
			if slices.Contains(flags, "-DMASS=double") {
				masses = doubleMassTable
			}
			first, second := p.tableFiles(".o", append(flags, "-c")...)
			p.checkTables(masses, first, second)
			p.checkTables(masses, second, p.archive("libfirst.a", first))
			// A relocatable cubin shows what its code refers to, however it was assembled.
			p.checkTables(masses, first, second, "--whole-program", "--relocatable")
			if p.ptxlink(first, second, "-o", "out.cubin"); strings.Count(strings.Join(p.symbols("out.cubin"), "\n"), "launches$1") != 1 {
				t.Errorf("want the user's variable once:\n%q", p.symbols("out.cubin"))
			}
		})
	}
}

func TestBareFilesKeepTheirOwnTables(t *testing.T) {
	for _, kind := range []string{"cubin", "fatbin", "ptx"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t)
			first, second := p.tableFiles("."+kind, "-arch=sm_90", "-"+kind)
			p.checkTables(massTable, first, second, "--relocatable")
			object, _ := p.tableFiles(".o", "-arch=sm_90", "-c")
			p.checkTables(massTable, object, second)
		})
	}
}

func TestOtherToolkitsKeepEachFilesTables(t *testing.T) {
	for _, release := range []string{"12.4", "13.2", "newest"} {
		t.Run(release, func(t *testing.T) {
			p, root := newProject(t), testenv.OtherCUDA(t, release)
			source := p.write("tables.cu", []byte(p.source("tables")))
			nvcc := func(args ...string) {
				p.run(filepath.Join(root, "bin", "nvcc"), append(args, "-dc", "-std=c++17", source)...)
			}
			nvcc("-arch=sm_90", "-o", "first.o")
			nvcc("-arch=sm_90", "-DSECOND", "-o", "second.o")
			nvcc(onlyPTX, "-DSECOND", "-o", "ptx.o")
			p.checkTables(massTable, "first.o", "second.o", "--cuda-path", root)
			p.checkTables(massTable, "first.o", "ptx.o", "--cuda-path", root)
			p.checkTables(massTable, "first.o", "second.o", "--cuda-path", root, "--whole-program", "--relocatable")
		})
	}
}

func TestGPUEachFileKeepsItsOwnTables(t *testing.T) {
	for name, flags := range map[string][]string{
		"inlined":           {"-arch=sm_90"},
		"called":            {"-arch=sm_90", "-DINLINING=__noinline__"},
		"tables of 2 sizes": {"-arch=sm_90", "-DMASS=double"},
		"PTX alone":         {onlyPTX},
		"debug":             {"-arch=sm_90", "-G"},
		"LTO":               {"-arch=sm_90", "-dlto"},
	} {
		t.Run(name, func(t *testing.T) {
			checkProgram(t, "-2 20 -3 30 7", func(p project) {
				first, second := p.tableFiles(".o", append(flags, "-c")...)
				p.cc("program", p.staticlib("libout.a", first, p.archive("libsecond.a", second))...)
			})
		})
	}
}
