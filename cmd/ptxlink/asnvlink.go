package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ptxlink/ptxlink/ar"
	"github.com/ptxlink/ptxlink/fatbin"
	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/format/hostobj"
	"github.com/ptxlink/ptxlink/internal/format/object"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/link"
)

// runAsNvlink makes one architecture's cubin, and the list of modules that NVIDIA's link.stub includes.
func (s *standIn) runAsNvlink(stdout, stderr io.Writer) int {
	own := linkFlagSet()
	line := &nvlinkLine{own: own}
	err := line.read(s.args, 0)
	theirs, _ := partOurFlags(s.args, own, func(flag string) bool { return lookUpNvlink(flag).wantsValue })
	switch {
	case line.isTheirs || len(s.args) == 0:
		return s.handOver(theirs, stderr)
	case err != nil:
		return s.giveUp(err, theirs, stderr)
	}
	return s.link(watchSignals(), line.args, stdout, stderr, func(c *cobra.Command, flags *linkFlags) error {
		flags.AllowMissingArch = flags.AllowMissingArch || !slices.Contains(flags.NvlinkArgs, "--warning-as-error")
		return line.link(c, flags.Options)
	})
}

func (l *nvlinkLine) link(c *cobra.Command, options link.Options) error {
	if len(options.Archs) > 1 {
		options.Archs = options.Archs[len(options.Archs)-1:]
	}
	output := options.Output
	options.Emit, options.Log = link.Cubin, c.ErrOrStderr()
	// Only a device link passes over host code, and knows the modules to register.
	if l.registers != "" || slices.ContainsFunc(options.Inputs, mayHoldHostCode) {
		if err := spareInputs(options, output, l.registers); err != nil {
			return err
		}
		options.Emit, options.Output, options.FatbinArgs = link.Object, "", []string{"--compress=false"}
	}
	result, err := link.Run(c.Context(), options)
	if err != nil {
		return err
	}
	warn(c, slices.DeleteFunc(result.Warnings, func(w *link.Error) bool { return l.quiet || l.registers == "" && w.Message == input.NothingToRegister })...)
	if options.Emit == link.Cubin || options.DryRun {
		return nil
	}
	cubin, modules, err := unwrap(result.Data)
	if err != nil {
		return err
	}
	if l.registers != "" {
		if err := writeOutput(c.Context(), l.registers, registerFile(modules)); err != nil {
			return err
		}
	}
	return writeOutput(c.Context(), output, cubin)
}

// spareInputs refuses to overwrite an input with a file that the link does not write itself.
func spareInputs(options link.Options, outputs ...string) error {
	read := slices.Clone(options.ArgumentFiles)
	for _, in := range options.Inputs {
		if path, err := input.Locate(input.Input{Path: in.Path, Library: in.Library}, options.LibraryPaths); err == nil {
			read = append(read, path)
		}
	}
	for _, output := range outputs {
		place := outfile.Locate(output)
		for _, path := range read {
			if info, err := os.Stat(path); err == nil && place.Holds(info) {
				return diag.Usage(output+" is both an input and an output", "give the output another name")
			}
		}
	}
	return nil
}

func mayHoldHostCode(in link.Input) bool {
	if in.Library {
		return true
	}
	file, err := os.Open(in.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 64)
	n, _ := file.ReadAt(head, 0) // the link reports a file that cannot be read
	return ar.Is(head[:n]) || object.Sniff(head[:n]).IsHost()
}

// unwrap returns the machine code of a device-link object for one architecture, and its modules.
func unwrap(linked []byte) (cubin []byte, modules []string, err error) {
	f, err := object.ParseELF(linked)
	if err != nil {
		return nil, nil, err
	}
	host, err := hostobj.Read(f)
	if err != nil {
		return nil, nil, err
	}
	fatbins, err := fatbin.Find(linked)
	if err != nil {
		return nil, nil, err
	}
	var cubins []fatbin.Entry
	for _, found := range fatbins {
		cubins = append(cubins, slices.DeleteFunc(found.Entries, func(e fatbin.Entry) bool { return e.Kind != fatbin.Cubin })...)
	}
	if len(cubins) != 1 {
		return nil, nil, &link.Error{Message: "nvlink makes machine code for one architecture", Help: "name it, as in --arch sm_90", Usage: true}
	}
	cubin, err = cubins[0].Unpack(cubins[0].Size)
	return cubin, append(host.Registers, host.Modules...), err
}

func registerFile(modules []string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "#define NUM_PRELINKED_OBJECTS %d\n", len(modules))
	for _, id := range modules {
		// An ID is part of an identifier. Anything else in it must not become code.
		id = strings.Map(func(r rune) rune {
			if r == '$' || r >= '0' && r <= '9' || r|0x20 >= 'a' && r|0x20 <= 'z' {
				return r
			}
			return '_'
		}, id)
		fmt.Fprintf(&out, "DEFINE_REGISTER_FUNC(%s)\n", id)
		// One object may be device-linked into two shared libraries, and each copy must register with its own link.
		fmt.Fprintf(&out, "__asm__(\".protected __cudaRegisterLinkedBinary%s\");\n", id)
	}
	return out.Bytes()
}

func writeOutput(ctx context.Context, path string, data []byte) error {
	if err := outfile.Write(ctx, path, data); err != nil {
		return diag.Unwritable(path, err)
	}
	return nil
}
