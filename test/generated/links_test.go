package generated_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ptxlink/ptxlink/internal/testenv"
	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/seeded"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// Unlike other GPU tests this does not skip without a GPU: the simulator still runs each link to PTX.
func TestGPUProgramsLinkAndMatchTheCPU(t *testing.T) {
	workers, counts := kernels.NewWorkers(t), newTally()
	t.Cleanup(func() { fmt.Print(counts) })
	eachSeed(t, chosenSeeds(t), func(t *testing.T, s seed, p *seeded.Program) {
		t.Cleanup(func() {
			if t.Failed() {
				counts.fail(p.Seed)
			}
		})
		// Go's own timeout would end the run without its counts.
		if deadline, ok := t.Deadline(); ok && time.Until(deadline) < time.Minute {
			t.Fatal("not started: less than a minute of -timeout is left")
		}
		var gpu *testenv.Build
		cpu := testenv.Stored(t, "cpu", func(dir string) { gpu = build(t, p, dir) })
		program := filepath.Join(cpu, "program")
		onCPU := sync.OnceValues(func() (*kernels.Results, error) { return kernels.RunOnCPU(t.Context(), program) })
		for i, l := range p.Links {
			t.Run(l.String(), func(t *testing.T) {
				counts.add(p, l, tried)
				dir := testenv.Stored(t, "gpu", func(dir string) {
					// A recording is of many seeds, so one link of each is enough to repeat.
					repeat := !testenv.Recording() || *other != "" || len(p.Links) > 1 && i == int(p.Seed)%len(p.Links)
					if l.Cubin {
						linkColdAndWarm(t, p, gpu, l, filepath.Join(dir, "out.ptx"))
					} else {
						link(t, p, gpu, l, filepath.Join(dir, "out.ptx"), repeat && !s.quick)
					}
				})
				ptx := filepath.Join(dir, "out.ptx")
				if _, err := os.Stat(ptx); err != nil {
					t.Fatal("the link failed when it was recorded")
				}
				counts.add(p, l, linked)
				if testenv.Recording() || *linkOnly {
					return
				}
				image, source := ptx, ""
				if !l.Cubin && *simulate {
					source = ptx
				}
				if !s.quick || testenv.HasGPU() {
					if !l.Cubin {
						image = assemble(t, ptx)
					}
					counts.add(p, l, assembled)
				}
				judge := func(reached stage, what, problem string) {
					if problem != "" {
						t.Errorf("%s:\n%s", what, problem)
					} else if reached == matched || source != "" {
						counts.add(p, l, reached)
					}
				}
				if testenv.HasGPU() {
					v, err := workers.CompareWithSimulator(program, image, source)
					testenv.Check(t, err)
					judge(matched, "the GPU beside the CPU", v.GPU)
					judge(simulated, "the simulator beside the CPU", v.Simulator)
					judge(agreed, "the GPU beside the simulator", v.Agreement)
				} else if source != "" {
					want, err := onCPU()
					testenv.Check(t, err)
					testenv.Check(t, want.CheckOnSimulator(testenv.ReadFile(t, source)))
					counts.add(p, l, simulated)
				}
			})
		}
	})
}

// build compiles p for the GPU and, if anything will run, into dir/program for the CPU.
func build(t *testing.T, p *seeded.Program, dir string) *testenv.Build {
	t.Helper()
	for _, c := range p.Crates {
		keepFile(t, p, c.Name+".rs", c.Source)
	}
	for _, u := range p.Units {
		keepFile(t, p, u.Name, u.Source)
	}
	testenv.CUDA(t) // without it, no link would have libdevice
	if testenv.Recording() || testenv.HasGPU() || *simulate && !*linkOnly {
		cpu, err := p.BuildForCPU("0")
		testenv.Check(t, err)
		testenv.Check(t, os.WriteFile(filepath.Join(dir, "program"), testenv.ReadFile(t, cpu.Path), 0o755))
	}
	gpu, err := p.BuildForGPU()
	testenv.Check(t, err)
	return gpu
}

// link writes out, and may check that a second link gives the same bytes.
func link(t *testing.T, p *seeded.Program, b *testenv.Build, l seeded.Link, out string, repeat bool) {
	t.Helper()
	run := func(linker, out, name string, more ...string) []byte {
		cmd, err := l.Command(t.Context(), b, linker, out)
		testenv.Check(t, err)
		// Each has a cache of its own, or the second would repeat nothing.
		cmd.Args, cmd.Env = append(cmd.Args, more...), append(cmd.Env, "PTXLINK_CACHE_DIR="+t.TempDir())
		keepFile(t, p, name+".sh", script(cmd, out, name+".ptx"))
		if messages, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%.1500s%s", err, messages, quote(cmd.Args))
		}
		ptx := testenv.ReadFile(t, out)
		keepFile(t, p, name+".ptx", string(ptx))
		return ptx
	}
	first := run(testenv.Ptxlink(t), out, l.String())
	if !repeat {
		return
	}
	linker := cmp.Or(*other, testenv.Ptxlink(t))
	if !bytes.Equal(first, run(linker, filepath.Join(t.TempDir(), "out.ptx"), l.String()+"-again", "--threads", "1")) {
		t.Errorf("a second link, by %s on one thread, wrote other bytes", linker)
	}
}

// linkColdAndWarm writes out from the cache that a first link has filled, and checks that it has that link's bytes.
func linkColdAndWarm(t *testing.T, p *seeded.Program, b *testenv.Build, l seeded.Link, out string) {
	t.Helper()
	cache := t.TempDir()
	run := func() (cubin []byte, log string) {
		cmd, err := l.Command(t.Context(), b, testenv.Ptxlink(t), out)
		testenv.Check(t, err)
		cmd.Args, cmd.Env = append(cmd.Args, "-v"), append(cmd.Env, "PTXLINK_CACHE_DIR="+cache)
		keepFile(t, p, l.String()+".sh", script(cmd, out, l.String()+".cubin"))
		printed, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s\n%s", err, printed[max(len(printed)-600, 0):], quote(cmd.Args))
		}
		return testenv.ReadFile(t, out), string(printed)
	}
	cold, _ := run()
	if warm, log := run(); !bytes.Equal(cold, warm) || strings.Contains(log, "ptxas -arch") {
		t.Errorf("a warm link wrote other bytes, or ran ptxas:\n%.2000s", log)
	}
}

// script repeats cmd with another output, and with the script's own arguments.
func script(cmd *exec.Cmd, out, newOut string) string {
	text := "#!/bin/sh\n"
	for _, entry := range cmd.Environ() {
		if strings.HasPrefix(entry, "PATH=") || strings.HasPrefix(entry, "CUDA_HOME=") {
			text += "export " + tool.Quote(entry) + "\n"
		}
	}
	return text + `exec "${PTXLINK:-` + cmd.Path + `}" ` + strings.Replace(quote(cmd.Args[1:]), out, newOut, 1) + ` "$@"` + "\n"
}

func quote(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = tool.Quote(arg)
	}
	return strings.Join(quoted, " ")
}

func keepFile(t *testing.T, p *seeded.Program, name, text string) {
	t.Helper()
	if *keep != "" {
		testenv.Check(t, toolchain.WriteFiles(filepath.Join(*keep, fmt.Sprint(p.Seed)), map[string]string{name: text}))
	}
}

// assemble returns the path of a cubin. The GPU runs that, so that the driver
// need not compile the same PTX again.
func assemble(t *testing.T, ptx string) string {
	t.Helper()
	cubin := filepath.Join(t.TempDir(), "out.cubin")
	args := []string{"-arch", "sm_90", "-O0"} // enough to tell whether it is valid, and quicker
	if testenv.HasGPU() {
		args = []string{"-arch", testenv.GPU(t).Device.Arch()}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, testenv.CUDATool(t, "ptxas"), append(args, "-o", cubin, ptx)...)
	if messages, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("ptxas: %v\n%.800s", err, bytes.ReplaceAll(messages, []byte(ptx), []byte("out.ptx")))
	}
	return cubin
}
