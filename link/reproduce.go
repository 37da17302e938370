package link

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The tar file that Reproduce asks for unpacks to one folder, in which
// "ptxlink @link.rsp" repeats the link.
const (
	reproducerFolder    = "ptxlink-reproduce"
	reproducerArguments = "link.rsp"
)

// writeReproducer runs after the link, failed or not, when all that it read is known.
func (l *linker) writeReproducer() error {
	if l.Reproduce == "" || l.DryRun {
		return nil
	}
	if err := l.checkOutputs(); err != nil {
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
	for _, arg := range slices.Concat(l.reproducerFlags(), l.reproducerInputs()) {
		lines = append(lines, escape.Replace(arg)+"\n")
	}
	add(reproducerArguments, []byte(strings.Join(lines, "")))
	for _, f := range l.files.list() {
		if f.err != nil {
			continue
		}
		stored := []string{storedPath(f.path)}
		add(stored[0], f.data)
		// Hard links keep the file one file under all its names.
		for _, alias := range f.aliases {
			if name := storedPath(alias); !slices.Contains(stored, name) {
				stored = append(stored, name)
				errs = append(errs, archive.WriteHeader(&tar.Header{
					Typeflag: tar.TypeLink, Name: path.Join(reproducerFolder, name), Linkname: path.Join(reproducerFolder, stored[0]), Mode: 0o644,
				}))
			}
		}
	}
	if err := errors.Join(append(errs, archive.Close(), l.files.mapped.Check())...); err != nil {
		return err
	}
	return l.writeFile(l.Reproduce, out.Bytes())
}

// storedPath keeps a file's whole path, so that two of one name stay apart and
// a thin archive finds its members.
func storedPath(file string) string {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	return path.Join("inputs", strings.NewReplacer(":", "", "\n", "_").Replace(filepath.ToSlash(file)))
}

func (l *linker) reproducerInputs() (args []string) {
	library := func(file string) []string {
		return []string{"--library-path=" + path.Dir(storedPath(file)), "--library=:" + path.Base(storedPath(file))}
	}
	for _, input := range l.Inputs {
		var own []string
		switch file, err := l.locate(input); {
		case err != nil:
			own = []string{"--library=" + input.Path}
		case input.Library:
			own = library(file)
		default:
			own = []string{storedPath(file)}
		}
		if input.WholeArchive {
			own = slices.Concat([]string{"--whole-archive"}, own, []string{"--no-whole-archive"})
		}
		args = append(args, own...)
	}
	// The other machine's libdevice may differ, or be there when this one's was not.
	if l.libdevicePath != "" {
		args = append(args, library(l.libdevicePath)...)
	}
	return append(args, "--no-libdevice")
}

// reproducerFlags returns the options that shape the output, and none that name this machine's tools.
func (l *linker) reproducerFlags() (args []string) {
	each := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, "--"+flag+"="+value)
			}
		}
	}
	each("output", filepath.Base(cmp.Or(l.Output, "output")))
	each("emit", string(l.Emit))
	if slices.Contains(l.Archs, "native") && len(l.programs) > 0 {
		for _, p := range l.programs {
			each("arch", p.arch.String())
		}
	} else {
		each("arch", l.Archs...)
	}
	each("target-cpu", l.DefaultArch)
	each("target-feature", l.Features...)
	each("optimize", string(l.Optimize))
	each("export-symbol", l.Exports...)
	each("undefined", l.Require...)
	each("Xptxas", l.PtxasArgs...)
	each("Xnvlink", l.NvlinkArgs...)
	each("cudart", string(l.CUDARuntime))
	each("engine", string(l.Engine))
	each("split", string(l.Split))
	each("max-unpacked", strconv.FormatInt(l.MaxUnpacked, 10))
	each("max-nesting", strconv.Itoa(l.MaxNesting))
	each("debug", strconv.FormatBool(l.Debug))
	each("allow-undefined", strconv.FormatBool(l.AllowUndefined))
	each("relocatable", strconv.FormatBool(l.Relocatable))
	return args
}
