package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/internal/cuda"
	"github.com/ptxlink/ptxlink/internal/doctor"
	"github.com/ptxlink/ptxlink/internal/inspect"
	"github.com/ptxlink/ptxlink/internal/mapfile"
	"github.com/ptxlink/ptxlink/internal/text"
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
			platform, err := flags.platform()
			if err != nil {
				return usageError(c, err.Error())
			}
			tools := doctor.FindTools(c.Context(), flags.llvm, flags.cudaPath)
			printer := doctor.Printer{W: c.OutOrStdout(), Style: text.StyleFor(c.OutOrStdout())}
			printer.Machine(tools, platform)
			findings := doctor.Check(tools, platform)
			printer.Summary(findings)
			if len(args) > 0 {
				return flags.checkFile(c, args[0], tools, platform, printer)
			}
			if doctor.HasProblem(findings) {
				return errors.New("doctor found problems")
			}
			return nil
		},
	}
	c.Flags().StringVar(&flags.driver, "driver", "", "suppose this driver `VERSION`, such as 535, or its CUDA version, such as 12.2")
	c.Flags().StringSliceVar(&flags.archs, "arch", nil, "suppose a GPU of `ARCH`, such as sm_80")
	c.Flags().StringVar(&flags.llvm, "llvm", "", "check the libLLVM, tools folder or prefix at `PATH`")
	c.Flags().StringVar(&flags.cudaPath, "cuda-path", "", "check the CUDA toolkit in `DIR`")
	addLimitFlags(c, &flags.reader)
	return c
}

func (f *doctorFlags) platform() (p doctor.Platform, err error) {
	if f.driver == "" && len(f.archs) == 0 {
		return doctor.FindPlatform(), nil
	}
	if f.driver != "" {
		if p.Driver, err = doctor.ParseDriver(f.driver); err != nil {
			return p, fmt.Errorf("--driver: %w", err)
		}
	}
	for _, name := range f.archs {
		arch, err := cuda.ParseArch(name)
		if err != nil {
			return p, fmt.Errorf("--arch: %w", err)
		}
		p.GPUs = append(p.GPUs, doctor.GPU{Arch: cuda.Arch{SM: arch.SM}})
	}
	return p, nil
}

func (f *doctorFlags) checkFile(c *cobra.Command, path string, tools doctor.Tools, platform doctor.Platform, printer doctor.Printer) error {
	file, err := mapfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	item := f.reader.Bytes(c.Context(), path, file.Data)
	if err := readErrors(item); err != nil {
		return err
	}
	for _, verdict := range doctor.CheckFile(item, file.Data, tools, platform) {
		printer.Verdict(path, verdict)
		if len(verdict.Findings) > 0 {
			err = errors.New(path + " will not load")
		}
	}
	return err
}
