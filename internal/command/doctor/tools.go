package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/llvm"
)

// Severity says how much a finding matters.
type Severity string

// A problem stops a build or a load. A note is a lack that matters to some uses only.
const (
	Problem Severity = "problem"
	Note    Severity = "note"
)

// A Finding is a mismatch and its fix.
type Finding struct {
	Severity Severity
	What     string
	Fix      string
}

// HasProblem reports whether any finding is a problem.
func HasProblem(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == Problem })
}

// Check compares the tools with each other and with the platform.
func Check(t Tools, p Platform) []Finding {
	return slices.Concat(t.Rustc.check(), t.checkLLVM(), t.checkToolkit(p), p.check())
}

func (r Rustc) check() (findings []Finding) {
	switch {
	case r.Path == "":
		return []Finding{{Note, "no rustc on PATH; only Rust kernels need it", "install Rust from https://rustup.rs"}}
	case r.Err != nil:
		return []Finding{{Problem, fmt.Sprintf("%s does not run: %v", r.Path, r.Err), "run `rustc -vV` to see why"}}
	}
	if !r.HasTarget && r.NamedSysroot != "" {
		findings = append(findings, Finding{
			Problem, fmt.Sprintf("PTXLINK_SYSROOT is %s, which has no standard library for %s", r.NamedSysroot, rustTarget),
			"name a folder that has lib/rustlib/" + rustTarget + ", or unset it and run `rustup target add " + rustTarget + "`",
		})
	} else if !r.HasTarget {
		findings = append(findings, Finding{
			Note, "rustc has no standard library for " + rustTarget,
			"run `rustup target add " + rustTarget + "`, or set PTXLINK_SYSROOT to a sysroot that has it",
		})
	}
	return findings
}

const installLLVM = "install LLVM %d or later (`rustup component add llvm-tools`, or your system's llvm package), or name it with --llvm"

func (t Tools) newestLLVM() (version int) {
	for _, in := range t.LLVMs {
		if in.Version >= llvm.OldestVersion {
			version = max(version, in.Version)
		}
	}
	return version
}

func (t Tools) checkLLVM() []Finding {
	fix := fmt.Sprintf(installLLVM, max(t.Rustc.LLVM, llvm.OldestVersion))
	switch newest := t.newestLLVM(); {
	case newest == 0 && t.Rustc.LLVM == 0:
		return []Finding{{Note, "no usable LLVM, so bitcode and rlibs cannot be linked", fix}}
	case newest == 0:
		return []Finding{{Problem, "no usable LLVM, so rustc's output cannot be linked", fix}}
	case newest < t.Rustc.LLVM:
		return []Finding{{Problem, fmt.Sprintf("rustc writes LLVM %d bitcode, but the newest LLVM found is %d", t.Rustc.LLVM, newest), fix}}
	}
	return nil
}

func (t Tools) checkToolkit(p Platform) (findings []Finding) {
	switch {
	case t.CUDAErr != nil:
		return []Finding{{Problem, diag.As(t.CUDAErr).Message, diag.As(t.CUDAErr).Help}}
	case len(t.Toolkits) == 0:
		return []Finding{{Note, "no CUDA toolkit; cubins, fatbins, libdevice and cooperative groups need one", cuda.InstallHelp}}
	}
	toolkit := t.Toolkits[0]
	if missing := missingParts(toolkit); len(missing) > 0 {
		findings = append(findings, Finding{Note, "the CUDA toolkit lacks " + strings.Join(missing, ", "), cuda.InstallHelp})
	}
	for _, gpu := range p.GPUs {
		if err := toolkit.CheckArch(gpu.Arch); err != nil {
			findings = append(findings, Finding{Problem, diag.As(err).Message, "name a toolkit that builds for " + gpu.Arch.String() + " with --cuda-path"})
		}
	}
	have, want := p.Driver, toolkit.Version
	fix := fmt.Sprintf("update to %s, or install CUDA %s", target.DriverFor(want), have)
	switch {
	case have.IsZero() || want.IsZero():
	case want.Major > have.Major:
		findings = append(findings, p.tooOld(
			fmt.Sprintf("the toolkit is CUDA %s, whose code needs a driver as recent, but the driver supports %s", want, have), fix,
		))
	case target.MaxPTX(want).Compare(target.MaxPTX(have)) > 0:
		findings = append(findings, p.tooOld(
			fmt.Sprintf("the toolkit writes PTX %s, for cooperative groups too, but the driver reads up to %s", target.MaxPTX(want), target.MaxPTX(have)),
			"link with --emit cubin, or "+fix,
		))
	}
	return findings
}

func missingParts(t *cuda.Toolkit) (missing []string) {
	for _, tool := range [...]string{"ptxas", "nvlink", "fatbinary"} {
		if _, err := t.Tool(tool); err != nil {
			missing = append(missing, tool)
		}
	}
	if _, err := t.Libdevice(); err != nil {
		missing = append(missing, "libdevice")
	}
	if _, err := t.Header("cooperative_groups.h"); err != nil {
		missing = append(missing, "cooperative_groups.h")
	}
	return missing
}

const askElsewhere = "to ask about another machine, give --driver and --arch"

func (p Platform) check() (findings []Finding) {
	switch {
	case p.DriverErr != nil:
		return []Finding{{Problem, "the driver does not start: " + p.DriverErr.Error(), "run nvidia-smi; after a driver update, restart the machine"}}
	case p.Here && p.Driver.IsZero():
		return []Finding{{Note, "no NVIDIA driver; linking needs none, but nothing will run here", askElsewhere}}
	case p.Here && len(p.GPUs) == 0:
		return []Finding{{Note, "the driver sees no GPU", "check CUDA_VISIBLE_DEVICES and, in a container, --gpus; " + askElsewhere}}
	}
	for _, gpu := range p.GPUs {
		if needs := target.ReleaseFor(gpu.Arch.MinPTX()); !p.Driver.IsZero() && needs.Compare(p.Driver) > 0 {
			findings = append(findings, Finding{
				Problem, fmt.Sprintf("a driver for CUDA %s is older than %s", p.Driver, gpu.Arch), "update to " + target.DriverFor(needs),
			})
		}
	}
	return findings
}
