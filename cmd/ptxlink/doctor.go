package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/command/doctor"
	"github.com/ptxlink/ptxlink/internal/command/inspect"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

type doctorFlags struct {
	reader                 inspect.Reader
	driver, llvm, cudaPath string
	archs                  []string
}

func newDoctorCommand() *cobra.Command {
	var flags doctorFlags
	c := &cobra.Command{
		Use:   "doctor [FILE]",
		Short: "Check the tools, the driver and the GPUs, and whether a file will load",
		Long: "List the rustc, LLVM, CUDA toolkit, driver and GPUs found, and each mismatch with its fix.\n" +
			"Given a FILE, say whether it will load, and if not, why. --driver and --arch ask about another machine.",
		Example: "  ptxlink doctor\n  ptxlink doctor kernel.ptx --driver 535 --arch sm_80",
		Args:    checkArgs(cobra.MaximumNArgs(1), "name at most one file"),
		RunE: func(c *cobra.Command, args []string) error {
			return errors.Join(flags.run(c, args), c.Context().Err())
		},
	}
	c.Flags().StringVar(&flags.driver, "driver", "", "suppose this driver `VERSION`, such as 535, or its CUDA version, such as 12.2")
	c.Flags().StringSliceVar(&flags.archs, "arch", nil, "suppose a GPU of `ARCH`, such as sm_80")
	c.Flags().StringVar(&flags.llvm, "llvm", "", "check the libLLVM, tools folder or prefix at `PATH`")
	c.Flags().StringVar(&flags.cudaPath, "cuda-path", "", "check the CUDA toolkit in `DIR`")
	addLimitFlags(c, &flags.reader)
	return c
}

func (f *doctorFlags) run(c *cobra.Command, args []string) error {
	platform, err := f.platform()
	if err != nil {
		return err
	}
	tools := doctor.FindTools(c.Context(), f.llvm, f.cudaPath)
	file := &inspect.Item{}
	var verdicts []doctor.Verdict
	if len(args) > 0 {
		store := &doctor.PTXStore{}
		f.reader.OnCode = store.Keep
		file = f.reader.Use(c.Context(), args[0], func(it *inspect.Item, data []byte) {
			if readErrors(it) == nil {
				verdicts = doctor.CheckFile(c.Context(), doctor.File{Item: it, Data: data, PTX: store}, tools, platform)
			}
		})
	}
	if err := f.judgeArchs(c.Context(), file); err != nil {
		return err
	}
	printer := doctor.Printer{W: c.OutOrStdout(), Style: outputStyle(c)}
	printer.Machine(tools, platform)
	findings := doctor.Check(tools, platform)
	printer.Summary(findings)
	if len(args) == 0 && doctor.HasProblem(findings) {
		return errors.New("doctor found problems")
	}
	if err := readErrors(file); err != nil {
		return err
	}
	for _, verdict := range verdicts {
		printer.Verdict(file.Name, verdict)
		if doctor.HasProblem(verdict.Findings) {
			err = errors.New(file.Name + " will not load")
		}
	}
	return err
}

func (f *doctorFlags) platform() (p doctor.Platform, err error) {
	if f.driver == "" && len(f.archs) == 0 {
		return doctor.FindPlatform(), nil
	}
	if f.driver != "" {
		if p, err = doctor.ParseDriver(f.driver); err != nil {
			return p, inFlag("--driver", err)
		}
	}
	for _, name := range f.archs {
		arch, err := target.ParseArch(name)
		if err != nil {
			return p, inFlag("--arch", err)
		}
		p.GPUs = append(p.GPUs, doctor.GPU{Arch: target.Arch{SM: arch.SM}})
	}
	return p, nil
}

// judgeArchs refuses a GPU that neither our table, nor file, nor ptxas has.
func (f *doctorFlags) judgeArchs(ctx context.Context, file *inspect.Item) error {
	for _, name := range f.archs {
		arch, _ := target.ScanArch(name)
		if arch.Known() || slices.ContainsFunc(file.Archs, func(name string) bool {
			held, _ := target.ScanArch(name)
			return held.SM == arch.SM
		}) {
			continue
		}
		toolkit, _ := cuda.Find(f.cudaPath) // without one, the name is refused
		if err := cuda.JudgeArch(ctx, toolkit, arch); err != nil {
			return inFlag("--arch", err)
		}
	}
	return nil
}

// inFlag makes a usage error of one about a flag's value.
func inFlag(flag string, err error) error {
	e := diag.As(err)
	e.Message, e.Usage = flag+": "+e.Message, true
	return e
}
