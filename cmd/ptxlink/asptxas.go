package main

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/format/spare"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/tool"
)

// A ptxasLine is a command that clang gives ptxas.
type ptxasLine struct {
	input, output, arch string
	options             []string // the rest
}

func readPtxasLine(args []string) (line ptxasLine) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case i+1 < len(args) && (arg == "--output-file" || arg == "-o"):
			i++
			line.output = args[i]
		case i+1 < len(args) && (arg == "--gpu-name" || arg == "-arch"):
			i++
			line.arch = args[i]
		case line.input == "" && strings.HasSuffix(arg, ".s"):
			line.input = arg
		case arg != "-m64":
			line.options = append(line.options, arg)
		}
	}
	return line
}

// runAsPtxas runs ptxas for clang. For --whole-program, it puts the PTX after a relocatable cubin.
func (s *standIn) runAsPtxas(stderr io.Writer) int {
	line := readPtxasLine(s.args)
	arch, known := target.ScanArch(line.arch)
	if !known || line.input == "" || line.output == "" || !slices.Contains(line.options, "-c") || !s.wantsPTX(nil) {
		return s.handOver(s.args, stderr)
	}
	ctx := watchSignals()
	if code := s.runReal(ctx, s.args, stderr); code != 0 {
		return code
	}
	if err := line.appendPTX(ctx, s.root(), arch); err != nil {
		return report(stderr, cuda.Explain("cannot keep PTX for --whole-program", err))
	}
	return 0
}

func (l ptxasLine) appendPTX(ctx context.Context, cudaPath string, arch target.Arch) error {
	var runner tool.Runner
	defer func() { _ = runner.Close() }() // the result stands
	toolkit, err := cuda.Find(cudaPath)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(l.input)
	if err != nil {
		return err
	}
	image := cuda.Image{Arch: arch.Compute()}
	if image.Path, err = runner.WriteFile("spare.ptx", text); err != nil {
		return err
	}
	packed, err := runner.Path("spare.fatbin")
	if err != nil {
		return err
	}
	// fatbinary takes out comments, and compresses the rest.
	if err := toolkit.Fatbinary(ctx, &runner, []cuda.Image{image}, packed, "--device-c", "--cmdline="+strings.Join(l.options, " ")); err != nil {
		return err
	}
	ptx, err := os.ReadFile(packed)
	if err != nil {
		return err
	}
	cubin, err := os.ReadFile(l.output)
	if err != nil {
		return err
	}
	return writeOutput(ctx, l.output, spare.Append(cubin, ptx))
}
