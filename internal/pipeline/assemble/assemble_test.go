package assemble_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/assemble"
	"github.com/ptxlink/ptxlink/internal/pipeline/join"
	"github.com/ptxlink/ptxlink/internal/pipeline/resolve"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/graphtest"
	"github.com/ptxlink/ptxlink/internal/testenv/ptxtest"
	"github.com/ptxlink/ptxlink/internal/tools/cache"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

const (
	plain          = ".func own() { ret; }\n.visible .entry plain() { call own, (); ret; }\n"
	throughPointer = ".func far() { ret; }\n.global .u64 chosen = far;\n" +
		".visible .entry indirect() .maxntid 1024, 1, 1 { .reg .b64 a; ld.global.u64 a, [chosen]; p: .callprototype _ (); call a, (), p; ret; }\n"
)

// A run is an assembly, with the programs that it ran.
type run struct {
	assemble.Machine
	err      error
	commands string
	temps    string
}

func try(t *testing.T, request assemble.Request, text string) (r run) {
	var printed bytes.Buffer
	log, graph := &diag.Log{Out: &printed}, graphtest.Resolve(t, resolve.Request{}, text)
	code, err := join.Join(graph, nil, join.Request{Target: graphtest.Target, Emit: target.ToCubin}, log)
	testenv.Check(t, err)
	if request.Toolkit == nil {
		request.Toolkit = cuda.NewFinder(testenv.CUDA(t))
	}
	r.temps = t.TempDir()
	request.Target, request.Emit, request.Permits = graphtest.Target, cmp.Or(request.Emit, target.ToCubin), make(chan struct{}, 2)
	request.Runner = &tool.Runner{Echo: log, KeepDir: r.temps}
	r.Machine, r.err = assemble.Assemble(t.Context(), graph, code, request, log)
	r.commands = printed.String()
	return r
}

// flagsFor returns the command that assembled the definition of a name.
func (r run) flagsFor(t *testing.T, name string) string {
	testenv.Check(t, r.err)
	for line := range strings.Lines(r.commands) {
		if path := regexp.MustCompile(`\S+\.ptx\b`).FindString(line); path != "" {
			if s := ptxtest.Parse(t, testenv.ReadFile(t, path)).Lookup(name); s != nil && s.Defined {
				return line
			}
		}
	}
	t.Fatalf("nothing defines %s in:\n%s", name, r.commands)
	return ""
}

func TestPTXNeedsNoToolkitUnlessItIsReportedOn(t *testing.T) {
	missing := func() (*cuda.Toolkit, error) { return nil, errors.New("no toolkit") }
	if r := try(t, assemble.Request{Emit: target.ToPTX, Toolkit: missing}, plain); r.err != nil || r.Cubin != nil {
		t.Errorf("got %d bytes, %v", len(r.Cubin), r.err)
	}
	if r := try(t, assemble.Request{Emit: target.ToPTX, Report: true}, plain); r.err != nil || r.Usage.BySymbol["plain"].Registers == 0 {
		t.Errorf("got %+v, %v", r.Usage, r.err)
	}
}

func TestASmallProgramIsAssembledWhole(t *testing.T) {
	r := try(t, assemble.Request{}, plain+throughPointer)
	if command := r.flagsFor(t, "far"); command != r.commands || strings.Contains(command, " -c") || !bytes.HasPrefix(r.Cubin, []byte("\x7fELF")) {
		t.Errorf("it ran:\n%s", r.commands)
	}
}

func TestOnlyWhatAPointerNeedsFollowsTheABI(t *testing.T) {
	r := try(t, assemble.Request{SmallestUnits: true}, plain+throughPointer)
	for name, want := range map[string]string{"plain": " -ewp", "own": " -ewp", "indirect": " -c", "far": " -c -maxrregcount=64", "chosen": " -c"} {
		if command := r.flagsFor(t, name); !strings.Contains(command, want) {
			t.Errorf("%s should have%s: %s", name, want, command)
		}
	}
}

func TestAKernelWithHundredsOfFunctionsFollowsTheABI(t *testing.T) {
	var functions, calls strings.Builder
	for i := range 260 {
		fmt.Fprintf(&functions, ".func f%d() { ret; }\n", i)
		fmt.Fprintf(&calls, "call f%d, ();\n", i)
	}
	r := try(t, assemble.Request{}, functions.String()+".visible .entry k() {\n"+calls.String()+"ret; }\n")
	if command := r.flagsFor(t, "k"); !strings.Contains(command, " -c") {
		t.Errorf("it ran:\n%s", r.commands)
	}
}

func TestAnEditAssemblesOnlyItsUnitAgain(t *testing.T) {
	store := cache.Open(t.TempDir(), 1<<20)
	defer store.Close()
	request := assemble.Request{SmallestUnits: true, Cache: store}
	testenv.Check(t, try(t, request, plain+throughPointer).err)
	edited := strings.Replace(plain, "ret;", "membar.gl; ret;", 1) + throughPointer
	warm, cold := try(t, request, edited), try(t, assemble.Request{SmallestUnits: true}, edited)
	if strings.Count(warm.commands, ".ptx ") != 1 || warm.flagsFor(t, "plain") == "" || !bytes.Equal(warm.Cubin, cold.Cubin) {
		t.Errorf("it ran:\n%s", warm.commands)
	}
}

func TestPtxasErrorQuotesTheLine(t *testing.T) {
	if r := try(t, assemble.Request{SmallestUnits: true, SelfCheck: true}, ".entry k() {\nnovel.b32 5;\n}\n"); r.err == nil || !strings.Contains(r.err.Error(), "is  novel.b32 5;") {
		t.Errorf("got %v", r.err)
	}
}

func TestFailingOnlyInUnitsIsAnErrorInASelfCheck(t *testing.T) {
	root := t.TempDir()
	testenv.Check(t, os.Mkdir(filepath.Join(root, "bin"), 0o777))
	ptxas := "#!/bin/sh\ncase \"$*\" in *-ewp*) echo 'ptxas fatal : no units today'; exit 1 ;; esac\nexec " + tool.Quote(testenv.CUDATool(t, "ptxas")) + " \"$@\"\n"
	testenv.Check(t, os.WriteFile(filepath.Join(root, "bin", "ptxas"), []byte(ptxas), 0o777))
	request := assemble.Request{SmallestUnits: true, Toolkit: cuda.NewFinder(root)}
	if r := try(t, request, plain); r.err != nil || len(r.Cubin) == 0 {
		t.Errorf("a user's link got %v", r.err)
	}
	request.SelfCheck = true
	if r := try(t, request, plain); r.err == nil || !strings.Contains(r.err.Error(), "no units today") {
		t.Errorf("a self-check got %v", r.err)
	}
}
