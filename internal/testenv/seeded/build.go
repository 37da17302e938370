package seeded

import (
	"context"
	_ "embed" // for the support crates
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/testenv/kernels"
	"github.com/ptxlink/ptxlink/internal/testenv/toolchain"
)

const supportCrate, stableCrate = cratePrefix + "support", cratePrefix + "stable"

var (
	//go:embed support.rs
	supportSource string
	//go:embed stable.rs
	stableSource string
	//go:embed model.rs
	modelSource string
	//go:embed model_mma.rs
	mmaModelSource string
)

// cachedBuilds is how many compiled crates and units stay in the cache: about 1,000 seeds' worth.
const cachedBuilds = 5000

var trimCache = sync.OnceValue(func() error { return toolchain.Trim(cratePrefix, cachedBuilds) })

// BuildForGPU compiles p with its settings. The result is a link to replay.
func (p *Program) BuildForGPU() (*toolchain.Build, error) {
	inputs, err := p.compileUnits()
	if err != nil {
		return nil, err
	}
	b, err := p.compileCrates(p.Settings.Convergent)
	if err == nil && !p.Settings.Convergent && p.usesMMA() && asksForWrapper(b, inputs) {
		b, err = p.compileCrates(true) // as ptxlink-build does
	}
	if err != nil {
		return nil, err
	}
	b.Args = append(b.Args, inputs...)
	return b, nil
}

func (p *Program) usesMMA() bool {
	return slices.ContainsFunc(p.Features, func(name string) bool { return strings.HasPrefix(name, "mma") })
}

// asksForWrapper reports whether the linker refuses b because rustc may have copied an aligned
// instruction. Any other failure is left for the real link to show.
func asksForWrapper(b *toolchain.Build, inputs []string) bool {
	linker, err := toolchain.Ptxlink()
	if err != nil {
		return false
	}
	_, err = toolchain.Output(b.Command(context.Background(), linker, "-", slices.Concat(inputs, []string{"--dry-run"})...))
	return err != nil && strings.Contains(err.Error(), "RUSTC_WRAPPER=ptxlink")
}

func (p *Program) compileCrates(convergent bool) (*toolchain.Build, error) {
	s := p.Settings
	shared := toolchain.Crate{Opt: s.Opt, Arch: s.Arch, Convergent: convergent, Flags: []string{fmt.Sprint("-Cdebuginfo=", s.DebugInfo)}}
	return p.build(shared, func(c *toolchain.Crate, own Crate) {
		c.Opt = own.Opt
		c.Flags = append(c.Flags, fmt.Sprint("-Ccodegen-units=", own.Units), fmt.Sprint("-Cdebug-assertions=", s.DebugAssertions))
		if c.Type != "rlib" && s.LTO != "" {
			c.Flags = append(c.Flags, "-Clto="+s.LTO)
		}
	})
}

// BuildForCPU compiles p into a program for kernels.RunOnCPU, at an opt-level.
func (p *Program) BuildForCPU(opt string) (*toolchain.Build, error) {
	linkC, err := p.compileHostC(opt)
	if err != nil {
		return nil, err
	}
	return p.build(toolchain.Crate{Opt: opt, Host: true}, func(c *toolchain.Crate, _ Crate) {
		c.Flags = append(c.Flags, "-Ccodegen-units=1")
		if c.Type != "rlib" {
			c.Type, c.Flags = "bin", slices.Concat(c.Flags, linkC, []string{"-Cstrip=symbols"})
		}
	})
}

// build compiles the harness and the support crate as shared says, so that many
// seeds find them in the cache, and p's own crates as adjust changes that.
func (p *Program) build(shared toolchain.Crate, adjust func(*toolchain.Crate, Crate)) (*toolchain.Build, error) {
	rust, err := toolchain.FindRust()
	if err != nil {
		return nil, err
	}
	shared.Type = "rlib"
	harness, support := shared, shared
	if harness.Files, err = kernels.HarnessFiles(); err != nil {
		return nil, err
	}
	harness.Name, harness.Source = "harness", harness.Files["lib.rs"]
	support.Name, support.Source = supportCrate, supportSource
	crates := []toolchain.Crate{harness, support}
	if p.Seed >= FirstStable {
		if shared.Host {
			// The crate and its macros then call the model, which is apart from the crate's own emulator.
			shared.Flags = append(slices.Clone(shared.Flags), `--cfg=target_arch="nvptx64"`, "-Aexplicit_builtin_cfgs_in_flags")
		}
		device, err := p.deviceCrate(rust, shared)
		if err != nil {
			return nil, err
		}
		stable := shared
		stable.Name, stable.Source = stableCrate, stableSource
		crates = append(crates, device, stable)
		shared.Flags = append(slices.Clone(shared.Flags), toolchain.StableOnly)
	}
	for i, own := range p.Crates {
		c := shared
		// The device crate's prelude has an Out too.
		c.Name, c.Source = own.Name, own.Source+"\nuse harness::Out;\n"
		c.Flags = append(slices.Clone(c.Flags), "--cap-lints=allow", fmt.Sprint("-Coverflow-checks=", p.Settings.OverflowChecks))
		if i == len(p.Crates)-1 {
			c.Type = "cdylib"
		}
		adjust(&c, own)
		crates = append(crates, c)
	}

	var builds []*toolchain.Build
	for _, c := range crates {
		c.Deps = slices.Concat(c.Deps, builds)
		b, err := rust.Compile(c)
		if err != nil {
			return nil, err
		}
		builds = append(builds, b)
	}
	return builds[len(builds)-1], trimCache()
}

// deviceCrate returns ptxlink-device, to be compiled as shared says.
func (p *Program) deviceCrate(rust *toolchain.Rust, shared toolchain.Crate) (toolchain.Crate, error) {
	features := []string{"allocator", p.PanicFeature}
	if shared.Host {
		features = nil
	}
	c, err := rust.DeviceCrate(features...)
	if err != nil {
		return c, err
	}
	c.Opt, c.Arch, c.Host, c.Flags = shared.Opt, shared.Arch, shared.Host, append(c.Flags, shared.Flags...)
	c.Convergent = shared.Convergent
	if c.Host {
		c.Source, c.Files["model.rs"] = c.Source+"mod model;\n", modelSource+mmaModelSource
		c.Flags = append(c.Flags, "-Zcrate-attr=feature(f16)", "--cap-lints=allow")
	}
	return c, nil
}

// Command returns the command with which linker links b in this way, and writes out.
func (l Link) Command(ctx context.Context, b *toolchain.Build, linker, out string) (*exec.Cmd, error) {
	args := []string{"--engine", l.Engine, "--split", l.Split}
	if l.LLVM != RustLLVM {
		library, err := toolchain.LibLLVM(l.LLVM)
		if err != nil {
			return nil, err
		}
		args = append(args, "--llvm", library)
	}
	if !l.Libdevice {
		args = append(args, "--no-libdevice")
	}
	if l.Cubin {
		args = append(args, "--emit=cubin", "--arch=sm_90")
	}
	if l.Stripped {
		b = b.WithoutDebugInfo()
	}
	return b.Command(ctx, linker, out, args...), nil
}
