// Package choose is the second step of a link. It picks the toolkit, and the architectures to link for.
package choose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/pipeline/input"
	"github.com/ptxlink/ptxlink/internal/target"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
	"github.com/ptxlink/ptxlink/internal/tools/driver"
)

// A Request holds what the user has said of architectures.
type Request struct {
	Archs       []string
	DefaultArch string
	Emit        target.Format
	// AllowMissingArch lets the sources share no architecture.
	AllowMissingArch bool
	// Report and DryRun bear on which tools will run, and so could judge an architecture.
	Report, DryRun bool
	Toolkit        cuda.Finder
}

// A Target is an architecture to link for.
type Target struct {
	Arch target.Arch
	// Named is set if the user named it, so that it must not be raised.
	Named bool
	// Asked is set if the user gave it to rustc, or compiled the sources to machine code for it. It may be renamed, but no later GPU can take its place.
	Asked bool
	// Unproven is set if the user named it and our table lacks it. It is a GPU that
	// is newer than ptxlink, or a slip of the finger.
	Unproven bool
	// PTX is a version that has an unproven architecture, if nothing else will say.
	PTX target.PTX
}

// A Raise is a later step's request that the link be for another architecture.
// It is made only of a Target that is not Named.
type Raise struct {
	To  target.Arch
	Why string
}

func (r *Raise) Error() string { return fmt.Sprintf("linking for %s, %s", r.To, r.Why) }

// Apply returns the raised target, with a warning.
func (r *Raise) Apply(t Target, log *diag.Log) Target {
	log.Warn(&diag.Error{Message: fmt.Sprintf("%v, in place of %s", r, t.Arch), Help: "choose an architecture with --arch (in Rust, -C link-arg=--arch=sm_NN)"})
	return Target{Arch: r.To}
}

// Suit returns an error unless the toolkit builds for t. It is a [*Raise] if another architecture would do.
func (t Target) Suit(toolkit *cuda.Toolkit) error {
	switch lowest, renamed := toolkit.LowestArch(), toolkit.NameFor(t.Arch); {
	case t.Named, t.Asked && t.Arch.SM < lowest.SM:
	case t.Arch.SM < lowest.SM:
		return &Raise{lowest, fmt.Sprintf("the oldest that CUDA %s builds for", toolkit.Version)}
	case renamed != t.Arch:
		return &Raise{renamed, fmt.Sprintf("which is CUDA %s's name for that GPU", toolkit.Version)}
	}
	return toolkit.CheckArch(t.Arch)
}

type chooser struct {
	Request
	set *input.Set
	// isShared is set once the architectures are those that the sources have machine code for.
	isShared bool
}

// Targets returns the architectures to link for. It fails a link to machine code
// that the toolkit could not finish, before anything is compiled.
func Targets(ctx context.Context, set *input.Set, request Request, log *diag.Log) ([]Target, error) {
	c := &chooser{Request: request, set: set}
	archs, err := c.archs()
	if err != nil {
		return nil, err
	}
	targets := make([]Target, len(archs))
	for i, arch := range archs {
		if targets[i], err = c.judge(ctx, arch); err != nil {
			return nil, err
		}
	}
	log.Say("linking for " + target.JoinArchs(archs))
	if !c.Emit.IsMachineCode() {
		return targets, nil
	}
	toolkit, err := c.Toolkit.Need("--emit " + string(c.Emit) + " needs its tools; --emit ptx does not")
	if err != nil {
		return nil, err
	}
	for i, t := range targets {
		if t.Arch.Virtual {
			continue
		}
		unsuited := t.Suit(toolkit)
		if raise, ok := errors.AsType[*Raise](unsuited); ok {
			targets[i] = raise.Apply(t, log)
			unsuited = toolkit.CheckArch(raise.To)
		}
		err = errors.Join(err, unsuited)
	}
	return targets, err
}

func (c *chooser) archs() ([]target.Arch, error) {
	archs, err := c.requestedArchs()
	if err != nil {
		return nil, err
	}
	if c.Emit.IsHost() {
		archs = hostArchs(archs)
	}
	if len(archs) == 0 && len(c.set.Sources) > 0 && (c.DefaultArch == "" || c.DefaultArch == rustcDefault) {
		if archs, err = c.sharedArchs(); err != nil {
			return nil, err
		}
	}
	if len(archs) == 0 {
		arch, err := c.defaultArch()
		if err != nil {
			return nil, err
		}
		archs = append(archs, arch)
	}
	switch {
	case len(archs) > 1 && !c.Emit.HoldsManyArchs():
		return nil, diag.Usage(fmt.Sprintf("--emit %s holds one architecture, and %d are asked for", c.Emit, len(archs)), "give one --arch, or use --emit fatbin")
	case c.Emit == target.ToCubin && archs[0].Virtual:
		return nil, diag.Usage(archs[0].String()+" names PTX, and a cubin holds machine code", "use --arch "+archs[0].Real().String())
	}
	return archs, nil
}

// rustcDefault is what rustc before 1.97 sends when its user names no CPU.
// LLVM aborts on ordinary atomics there, and no current driver has such a GPU.
const rustcDefault = "sm_30"

// isDefaultAsked reports whether rustc's user chose DefaultArch. From 1.97, rustc sends the baseline of its own accord.
func (c *chooser) isDefaultAsked() bool {
	if c.DefaultArch != target.Baseline.String() {
		return c.DefaultArch != "" && c.DefaultArch != rustcDefault
	}
	return slices.ContainsFunc(c.set.Modules, func(m *input.Module) bool {
		return m.Bitcode != nil && !m.Lazy && slices.ContainsFunc(m.Bitcode.Compilers(), func(compiler string) bool {
			var minor int
			_, err := fmt.Sscanf(compiler, "rustc version 1.%d", &minor)
			return err == nil && minor < 97
		})
	})
}

// RustcChoice returns the DefaultArch for what rustc has sent. From 1.97, a user who names no CPU gets sm_70
// with PTX 7.0. That is no more a choice than sm_30 was, so the inputs may still raise it.
func RustcChoice(cpu string, features []string) string {
	if cpu == target.Baseline.String() && slices.Contains(strings.Split(strings.Join(features, ","), ","), "+ptx70") {
		return rustcDefault
	}
	return cpu
}

func (c *chooser) requestedArchs() ([]target.Arch, error) {
	var archs []target.Arch
	for _, name := range c.Archs {
		if name == "native" {
			native, err := nativeArchs()
			if err != nil {
				return nil, err
			}
			archs = append(archs, native...)
			continue
		}
		arch, err := target.ParseArch(name)
		if err != nil {
			return nil, err
		}
		archs = append(archs, arch)
	}
	slices.SortFunc(archs, target.Arch.Compare)
	return slices.Compact(archs), nil
}

// defaultArch returns the caller's default, or else the highest among the inputs.
func (c *chooser) defaultArch() (target.Arch, error) {
	if c.DefaultArch != "" && c.DefaultArch != rustcDefault {
		return target.ParseArch(c.DefaultArch)
	}
	highest := target.Baseline
	for _, m := range c.set.Modules {
		if arch, ok := target.ScanArch(m.Arch()); ok && arch.Compare(highest) > 0 && (c.DefaultArch == "" || !m.IsIR() && !m.Lazy) {
			highest = arch
		}
	}
	return highest, nil
}

// hostArchs returns the architectures for a device link that was asked for
// archs. They are of machine code only; see [LaterGPUs] for the rest.
func hostArchs(archs []target.Arch) []target.Arch {
	if machine := slices.DeleteFunc(slices.Clone(archs), func(a target.Arch) bool { return a.Virtual }); len(machine) > 0 {
		return machine
	}
	for i := range archs {
		archs[i] = archs[i].Real()
	}
	return archs
}

// nativeArchs returns the architectures of this machine's GPUs.
func nativeArchs() ([]target.Arch, error) {
	devices, err := driver.Devices()
	if err == nil && len(devices) == 0 {
		err = errors.New("the driver sees no GPU")
	}
	if err != nil {
		return nil, &diag.Error{Message: "--arch native: " + err.Error(), Help: "name the architecture of the GPU that will run the code, such as --arch sm_90"}
	}
	archs := make([]target.Arch, len(devices))
	for i, device := range devices {
		if archs[i], err = target.ParseArch(device.Arch()); err != nil {
			return nil, err
		}
	}
	return archs, nil
}
