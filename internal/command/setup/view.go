package setup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ptxlink/ptxlink/internal/support/outfile"
	"github.com/ptxlink/ptxlink/internal/tools/cuda"
)

// viewedTools are the toolkit's own. Its bin folder may be /usr/bin, or a whole conda environment's.
var viewedTools = [...]string{
	"bin2c", "crt", "cudafe++", "cu++filt", "cuda-gdb", "cuobjdump", "compute-sanitizer", "fatbinary",
	"nvcc.profile", "nvdisasm", "nvprune", "ptxas", "tileiras", "__nvcc_device_query",
}

// A view is a toolkit in NVIDIA's layout made of links, with the stand-ins for two of its programs.
// It is for builds that take a toolkit's folder and no compiler's path. Builds may be using it, and
// users add to it, so it is changed one link at a time.
type view struct {
	dir     string
	root    string // of the toolkit to show
	oldRoot string // of the one that it shows now, or ""
	links   []viewLink
}

// A viewLink is a path in a view, and where it is to lead: "" if the toolkit lacks that part.
type viewLink struct{ path, to string }

func newView(dir string, toolkit *cuda.Toolkit) *view {
	v := &view{dir: dir, root: toolkit.Root}
	v.oldRoot, _ = os.Readlink(filepath.Join(dir, cuda.ViewLink))
	// Each link is given as a path from a file that the toolkit may lack.
	add := func(name, found, relative string) {
		to := filepath.Join(found, relative)
		if _, err := os.Stat(to); found == "" || err != nil {
			to = ""
		}
		v.links = append(v.links, viewLink{filepath.Join(dir, name), to})
	}
	ptxas, _ := toolkit.Tool("ptxas")
	for _, name := range viewedTools {
		add("bin/"+name, ptxas, "../"+name)
	}
	header, _ := toolkit.Header("cuda_runtime.h")
	add("include", header, "..")
	library, _ := toolkit.Library("libcudart_static.a")
	add("lib64", library, "..")
	libdevice, _ := toolkit.Libdevice()
	add("nvvm", libdevice, "../..")
	add("extras", toolkit.Root, "extras")
	add("version.json", toolkit.Root, "version.json")
	return v
}

// wrote reports whether a link is there that setup made, for this toolkit or the last.
func (v *view) wrote(link viewLink) bool {
	to, err := os.Readlink(link.path)
	old := v.oldRoot
	if filepath.Base(old) == "cuda_nvcc" { // pip's CUDA 12 has its headers in a folder beside it
		old = filepath.Dir(old)
	}
	return err == nil && (to == link.to || old != "" && strings.HasPrefix(to, old+"/"))
}

// inTheWay returns the paths that writing would take from their owner.
func (v *view) inTheWay() (paths []string) {
	bin := filepath.Join(v.dir, "bin")
	for _, dir := range []string{v.dir, bin} {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return []string{dir}
		}
	}
	if v.oldRoot == "" && v.hasOthersFiles() {
		return []string{v.dir}
	}
	for _, link := range v.links {
		if link.to != "" && exists(link.path) && !v.wrote(link) {
			paths = append(paths, link.path)
		}
	}
	return append(paths, othersFiles(bin, standIns[:]...)...)
}

// hasOthersFiles tells someone's own folder from a view that was left half made.
func (v *view) hasOthersFiles() (found bool) {
	_ = filepath.WalkDir(v.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		i := slices.IndexFunc(v.links, func(link viewLink) bool { return link.path == path })
		if found = (i < 0 || !v.wrote(v.links[i])) && !cuda.IsStandIn(path); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// writeLinks changes the record of the toolkit last, so that after a failure the old links are still known as ours.
func (v *view) writeLinks() error {
	if err := os.MkdirAll(filepath.Join(v.dir, "bin"), 0o777); err != nil {
		return err
	}
	for _, link := range v.links {
		var err error
		if link.to != "" {
			err = link.write()
		} else if v.wrote(link) {
			err = os.Remove(link.path)
		}
		if err != nil {
			return err
		}
	}
	return viewLink{filepath.Join(v.dir, cuda.ViewLink), v.root}.write()
}

// write leaves no moment at which the path leads nowhere.
func (l viewLink) write() error {
	if to, _ := os.Readlink(l.path); to == l.to {
		return nil
	}
	temporary := outfile.TempBeside(l.path)
	if err := os.Symlink(l.to, temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, l.path); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return nil
}
