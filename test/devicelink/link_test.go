package devicelink

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestSymbolsEqualNvccs(t *testing.T) {
	p := newProject(t)
	for _, args := range [][]string{
		{only80, only90, p.nvcc("roots", only80, only90), p.archive("libmath.a", p.nvcc("math", only80, only90))},
		{"-arch=sm_90", p.nvcc("nested"), p.nvcc("math"), "-lcudadevrt", "-lm"},
		{"-arch=sm_90", p.nvcc("roots"), p.nvcc("math", "-arch=sm_80")},
		{"-arch=sm_90", p.clang("roots", oldDriver), p.clang("math", oldDriver)},
		{"-arch=sm_90", "-dlto", p.nvcc("roots", "-arch=sm_90", "-dlto"), p.nvcc("math", "-arch=sm_90", "-dlto")},
	} {
		p.run(testenv.CUDATool(t, "nvcc"), append(args, "-dlink", "-o", "theirs.o")...)
		p.ptxlink(append(args, "-dlink", "-o", "ours.o")...)
		if got, want := p.symbols("ours.o"), p.symbols("theirs.o"); !slices.Equal(got, want) {
			t.Errorf("%q: got\n%s\nwant\n%s", args, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

func TestLTOInlinesAcrossFiles(t *testing.T) {
	p := newProject(t)
	const callee = `extern "C" __device__ unsigned gcd(unsigned a, unsigned b) { return a - b; }`
	for lto, flags := range map[bool][]string{false: {"-arch=sm_90"}, true: {"-arch=sm_90", "-dlto"}} {
		p.ptxlink("-o", "link.o", p.nvcc("gcd", flags...), p.compile("callee.o", callee, append(flags, "-dc")...))
		if code := p.run(testenv.CUDATool(t, "cuobjdump"), "-sass", "link.o"); strings.Contains(code, "CALL") == lto {
			t.Errorf("with %q:\n%s", flags, code)
		}
	}
}

func TestDefaultIsTheSharedArchitectures(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		for want, inputs := range map[string][]string{
			"sm_80 sm_90": {p.nvcc("roots", only80, only90), p.nvcc("math", only80, only90)},
			"sm_80":       {p.nvcc("roots", only80, only90), p.nvcc("math", only80)},
			"sm_90":       {p.nvcc("roots"), p.nvcc("math", "-arch=sm_80")},
		} {
			p.ptxlink(append(inputs, "-o", "link.o")...)
			var archs []string
			for _, symbol := range p.symbols("link.o") {
				archs = append(archs, strings.Fields(symbol)[0])
			}
			if got := strings.Join(slices.Compact(archs), " "); got != want {
				t.Errorf("linked for %s, want %s", got, want)
			}
		}
	})
}

func TestLinkFlagsNameOnlyWhatIsNeeded(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		nested := p.staticlib("libnested.a", p.nvcc("nested"), p.nvcc("math"))[0]
		for _, c := range []struct {
			want string
			args []string
		}{
			{"-lcudart_static -lrt -lpthread -ldl -lstdc++", []string{p.nvcc("roots"), p.nvcc("math"), "-lcudadevrt"}},
			{"-lcudadevrt -lcudart -lstdc++", []string{p.nvcc("nested"), p.nvcc("math"), "-cudart", "shared"}},
			{"-lcudadevrt -lcudart -lstdc++", []string{nested, p.clang("math", newDriver), "--cudart=shared"}},
			{"-lcudart -lstdc++", []string{p.nvcc("roots", "-arch=sm_90", "-dlto"), p.nvcc("math", onlyLTO), "-cudart=shared"}},
			{"-lcudart", []string{p.clang("math", newDriver), "--cudart=shared"}},
		} {
			folder, libraries, _ := strings.Cut(strings.TrimSpace(p.ptxlink(append(c.args, "--print-link-flags")...)), " ")
			if !strings.HasPrefix(folder, "-L/") || libraries != c.want {
				t.Errorf("%q: got %s %s, want %s", c.args, folder, libraries, c.want)
			}
		}
	})
}

func TestStaticLibraryHoldsEachObjectOnce(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		p.write("plain.c", []byte("int plain(void) { return 1; }"))
		p.run(testenv.Program(t, "cc"), "-c", "plain.c")
		p.archive("libhost.a", p.named("other.o", p.path("plain.o")))
		inputs := []string{p.nvcc("roots"), p.archive("libmath.a", p.nvcc("math"), "plain.o"), p.nvcc("math"), "-L.", "-lhost"}
		p.staticlib("first.a", inputs...)
		if got := p.run(testenv.Program(t, "ar"), "t", "first.a"); got != "roots.o\nmath.o\nplain.o\ndevice_link.o\n" {
			t.Errorf("its members are\n%s", got)
		}
		p.staticlib("second.a", append(inputs, "--threads=1")...)
		if !bytes.Equal(testenv.ReadFile(t, p.path("first.a")), testenv.ReadFile(t, p.path("second.a"))) {
			t.Error("the same inputs gave other bytes")
		}
	})
}

func TestObjectsJoinedByTheHostLinker(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		for _, objects := range [][]string{{p.nvcc("roots"), p.nvcc("math")}, {p.clang("roots", newDriver), p.clang("math", newDriver)}} {
			p.ptxlink(append(objects, "-o", "apart.a")...)
			p.run(testenv.Program(t, "ar"), "x", "apart.a", "device_link.o")
			p.run(testenv.Program(t, "cc"), append(objects, "-r", "-o", "joined.o")...)
			p.cc("program", p.staticlib("libout.a", "joined.o")...)
			if got, want := p.symbols("program"), p.symbols("device_link.o"); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestObjectsLinkToWhatTheDriverLoads(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		p.ptxlink(p.nvcc("roots"), p.nvcc("math"), "-o", "out.ptx")
		p.run(testenv.CUDATool(t, "ptxas"), "-arch=sm_90", "out.ptx", "-o", "ptx.cubin")
		p.ptxlink(p.nvcc("roots"), p.nvcc("math"), "-o", "out.cubin")
		p.ptxlink(p.compile("roots.fatbin", p.source("roots"), "-fatbin", "-rdc=true", "-arch=sm_90"), p.nvcc("math"), "-o", "out.fatbin")
		for _, file := range []string{"ptx.cubin", "out.cubin", "out.fatbin"} {
			if symbols := strings.Join(p.symbols(file), "\n"); !strings.Contains(symbols, "STO_ENTRY _Z5rootsILi3EEvv") {
				t.Errorf("%s has\n%s", file, symbols)
			}
		}
	})
}

func TestTakesABuildSystemsLine(t *testing.T) {
	p := newProject(t)
	roots, math := p.named("my roots.o", p.nvcc("roots", only80, only90)), p.named("math.o", p.nvcc("math", only80, only90))
	p.ptxlink(roots, math, "-o", "plain.o")
	p.write("objects.rsp", []byte("\"my roots.o\"\r\n-L. -lmath -lcudadevrt -lpthread"))
	p.archive("libmath.a", math)
	log, err := p.command(testenv.Ptxlink(t), "-v", "-ccbin", "g++", "-m64", "-O3", "-Iinclude", "--use_fast_math", "-Xptxas", "-O3",
		`-gencode=arch=compute_80,code=\"sm_80\" -gencode=arch=compute_90,code=[sm_90,compute_90]`,
		"-dlink", "--options-file", "objects.rsp", "-o", "link.obj").CombinedOutput()
	if err != nil || !strings.Contains(string(log), "ignoring flags that are not for a device link: -ccbin g++ -Iinclude\n") ||
		!strings.Contains(string(log), "the float controls act on bitcode, and do nothing to ") {
		t.Fatalf("%v:\n%s", err, log)
	}
	if got, want := p.symbols("link.obj"), p.symbols("plain.o"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDryRunWritesNothing(t *testing.T) {
	eachMode(t, func(t *testing.T, p project) {
		commands := p.ptxlink(p.nvcc("nested"), p.nvcc("math"), "-o", "libout.a", "--dryrun")
		if _, err := os.Stat(p.path("libout.a")); err == nil || !strings.Contains(commands, "nvlink -arch=sm_90") || !strings.Contains(commands, "cudadevrt") {
			t.Errorf("%v, after\n%s", err, commands)
		}
	})
}
