package link

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxlink/ptxlink/internal/pipeline/input"
)

// The tar file that Reproduce asks for unpacks to one folder, in which
// "ptxlink @link.rsp" repeats the link.
const (
	reproducerFolder    = "ptxlink-reproduce"
	reproducerArguments = "link.rsp"
)

// writeReproducer runs after the link, failed or not, when all that it read is known.
func (s *session) writeReproducer(ctx context.Context) error {
	if s.Reproduce == "" || s.DryRun {
		return nil
	}
	if err := s.checkOutputs(); err != nil {
		return err
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	var errs []error
	add := func(name string, data []byte) {
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: path.Join(reproducerFolder, name), Mode: 0o644, Size: int64(len(data))}))
		_, err := archive.Write(data)
		errs = append(errs, err)
	}
	escape := strings.NewReplacer(`\`, `\\`, " ", `\ `, "\t", "\\\t", `"`, `\"`, "'", `\'`)
	var lines []string
	for _, arg := range slices.Concat(s.reproducerFlags(), s.reproducerInputs()) {
		lines = append(lines, escape.Replace(arg)+"\n")
	}
	add(reproducerArguments, []byte(strings.Join(lines, "")))
	for _, f := range s.files.List() {
		if f.Err != nil {
			continue
		}
		stored := []string{s.storedName(f.Path, f.Memory)}
		add(stored[0], f.Data)
		// Hard links keep the file one file under all its names.
		for _, alias := range f.Aliases {
			if name := storedPath(alias); !slices.Contains(stored, name) {
				stored = append(stored, name)
				errs = append(errs, archive.WriteHeader(&tar.Header{
					Typeflag: tar.TypeLink, Name: path.Join(reproducerFolder, name), Linkname: path.Join(reproducerFolder, stored[0]), Mode: 0o644,
				}))
			}
		}
	}
	if err := errors.Join(append(errs, archive.Close(), s.files.Check())...); err != nil {
		return err
	}
	return s.writeFile(ctx, s.Reproduce, out.Bytes())
}

// storedName gives an input from memory a folder of its own, since its name need be no path.
func (s *session) storedName(file string, memory *[]byte) string {
	if memory == nil {
		return storedPath(file)
	}
	number := slices.IndexFunc(s.Inputs, func(in Input) bool { return in.memory == memory })
	return path.Join("memory", strconv.Itoa(number), "_"+url.PathEscape(file))
}

// storedPath keeps a file's whole path, so that two of one name stay apart and
// a thin archive finds its members.
func storedPath(file string) string {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	return path.Join("inputs", strings.NewReplacer(":", "", "\n", "_").Replace(filepath.ToSlash(file)))
}

func (s *session) reproducerInputs() (args []string) {
	library := func(file string) []string {
		return []string{"--library-path=" + path.Dir(storedPath(file)), "--library=:" + path.Base(storedPath(file))}
	}
	for _, in := range s.Inputs {
		var own []string
		switch file, err := input.Locate(in.request(), s.LibraryPaths); {
		case in.memory != nil:
			own = []string{s.storedName(in.Path, in.memory)}
		case err != nil:
			own = []string{"--library=" + in.Path}
		case in.Library:
			own = library(file)
		default:
			own = []string{storedPath(file)}
		}
		if in.WholeArchive {
			own = slices.Concat([]string{"--whole-archive"}, own, []string{"--no-whole-archive"})
		}
		args = append(args, own...)
	}
	// The other machine's libdevice may differ, or be there when this one's was not.
	if s.libraries != nil && s.libraries.LibdevicePath() != "" {
		args = append(args, library(s.libraries.LibdevicePath())...)
	}
	return append(args, "--no-libdevice")
}

// reproducerFlags returns the options that shape the output, and none that name this machine's tools.
func (s *session) reproducerFlags() (args []string) {
	each := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, "--"+flag+"="+value)
			}
		}
	}
	each("output", filepath.Base(cmp.Or(s.Output, "output")))
	each("emit", string(s.Emit))
	if slices.Contains(s.Archs, "native") && len(s.targets) > 0 {
		for _, t := range s.targets {
			each("arch", t.Arch.String())
		}
	} else {
		each("arch", s.Archs...)
	}
	each("target-cpu", s.DefaultArch)
	each("target-feature", s.Features...)
	each("optimize", string(s.Optimize))
	each("fmad", string(s.Floats.FMAD))
	each("ftz", string(s.Floats.FTZ))
	each("prec-div", string(s.Floats.PrecDiv))
	each("prec-sqrt", string(s.Floats.PrecSqrt))
	if s.Floats.FastMath {
		args = append(args, "--use_fast_math")
	}
	if s.WholeProgram {
		args = append(args, "--whole-program")
	}
	if s.AllowMissingArch {
		args = append(args, "--allow-missing-arch")
	}
	if s.RecursionDepth > 0 {
		each("recursion-depth", strconv.Itoa(s.RecursionDepth))
	}
	if s.StackSize > 0 {
		each("stack-size", strconv.Itoa(s.StackSize))
	}
	each("disable-pass", s.DisablePasses...)
	each("export-symbol", s.Exports...)
	each("undefined", s.Require...)
	each("Xptxas", s.PtxasArgs...)
	each("Xnvlink", s.NvlinkArgs...)
	each("Xfatbin", s.FatbinArgs...)
	each("cudart", string(s.CUDARuntime))
	each("engine", string(s.Engine))
	each("split", string(s.Split))
	each("max-unpacked", strconv.FormatInt(s.MaxUnpacked, 10))
	each("max-nesting", strconv.Itoa(s.MaxNesting))
	each("debug", strconv.FormatBool(s.Debug))
	each("allow-undefined", strconv.FormatBool(s.AllowUndefined))
	each("relocatable", strconv.FormatBool(s.Relocatable))
	return args
}
