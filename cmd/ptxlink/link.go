package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ptxlink/ptxlink/internal/support/mapfile"
	"github.com/ptxlink/ptxlink/internal/support/stream"
	"github.com/ptxlink/ptxlink/internal/support/text"
	"github.com/ptxlink/ptxlink/link"
)

func newLinkCommand() *cobra.Command {
	flags := &linkFlags{}
	c := &cobra.Command{
		Use:   "link INPUT... -o OUT",
		Short: "Link GPU code (the default command)",
		Long: "Link rlibs, archives, LLVM bitcode and text, PTX, cubins, fatbins and host objects.\n" +
			"Inputs are told apart by content, and their order does not matter. @FILE reads arguments from FILE.",
		Example: "  ptxlink kernel.o libphysics.rlib --arch sm_90 -o kernel.ptx\n  ptxlink kernel.o --why core::fmt::write --map kernel.map -o kernel.ptx",
		// Arguments are expanded and translated first, and their order counts.
		DisableFlagParsing: true,
		RunE: func(c *cobra.Command, args []string) error {
			err := flags.parse(c, args)
			if errors.Is(err, pflag.ErrHelp) {
				return c.Help()
			} else if err != nil {
				return err
			}
			return runLink(c, flags)
		},
	}
	flags.register(c.Flags())
	return c
}

func runLink(c *cobra.Command, flags *linkFlags) error {
	if flags.printIdentity {
		return printIdentity(c, flags)
	}
	options := flags.Options
	options.Log = c.ErrOrStderr()
	if options.DryRun || options.Report || len(options.Why) > 0 {
		options.Log = c.OutOrStdout()
	}
	toStdout := options.Output == "-"
	if toStdout {
		options.Output = ""
	}
	if toStdout || flags.printLinkFlags {
		options.Log = c.ErrOrStderr()
	}
	if w, ok := c.ErrOrStderr().(*stream.Writer); ok && text.IsTerminal(w.File) {
		options.Progress = w
	}
	flags.sayIgnored(options.Log)
	result, err := link.Run(c.Context(), options)
	if err != nil {
		return err
	}
	for _, flag := range flags.nvcc.phases {
		warn(c, &link.Error{Message: flag + " does nothing in a link", Help: "give it to nvcc, or to the nvcc that ptxlink setup writes"})
	}
	warn(c, slices.DeleteFunc(result.Warnings, func(w *link.Error) bool { return flags.isQuiet != nil && flags.isQuiet(w.Message) })...)
	if flags.printLinkFlags {
		return printLinkFlags(c.OutOrStdout(), result.LinkFlags)
	}
	if toStdout {
		_, err = c.OutOrStdout().Write(result.Data)
	}
	return err
}

func warn(c *cobra.Command, warnings ...*link.Error) {
	for _, w := range warnings {
		_, _ = fmt.Fprintln(c.ErrOrStderr(), "ptxlink: warning:", w)
	}
}

func (f *linkFlags) parse(c *cobra.Command, args []string) error {
	read := func(path string) ([]byte, error) {
		f.ArgumentFiles = append(f.ArgumentFiles, path)
		return mapfile.Read(c.Context(), path)
	}
	args, err := expandResponseFiles(args, read, 0)
	if err != nil {
		return err
	}
	f.set = c.Flags()
	if f.nvcc, err = translateNVCC(args, f.set, read); err != nil {
		return usageError(c, err.Error())
	}
	if err := f.set.Parse(f.nvcc.args); err != nil {
		return flagError(c, err)
	}
	f.takeInputs()
	if help, _ := f.set.GetBool("help"); help {
		return pflag.ErrHelp
	}
	if f.Output == "" && !f.printLinkFlags {
		f.Output = f.nvcc.defaultOutput()
	}
	if f.nvcc.deviceLink {
		f.searchAsNVCC()
	}
	f.NoCache = f.NoCache || f.CacheLimit == 0 // which in Options would mean the default
	if f.Optimize == "lto" {                   // the ptx flavour's way to ask for optimisation
		f.Optimize = link.O3
	}
	if f.SaveTemps == besideOutput {
		f.SaveTemps = f.Output + ".temps"
	}
	switch {
	case !slices.Contains([]string{"", "nvptx64-nvidia-cuda"}, f.target):
		return &link.Error{Message: "cannot link for the target " + f.target, Help: "set ptxlink as the linker of nvptx64-nvidia-cuda only", Usage: true}
	case f.printLinkFlags:
		return f.checkPrintLinkFlags()
	case f.Output == "" && len(f.Inputs) > 0 && !f.printIdentity:
		return &link.Error{Message: "no output file", Help: "name one with -o, or use -o - for standard output", Usage: true}
	}
	return nil
}
