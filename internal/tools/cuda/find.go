package cuda

import (
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ptxlink/ptxlink/internal/diag"
	"github.com/ptxlink/ptxlink/internal/target"
)

// InstallHelp is the fix for the lack of a toolkit.
const InstallHelp = "install CUDA (from NVIDIA, or conda-forge's cuda-nvcc), or name it with --cuda-path or CUDA_HOME"

// Find returns the toolkit at cudaPath, the value of --cuda-path, which must
// hold one. If that is empty it returns the first of FindAll. The error is a [*diag.Error].
func Find(cudaPath string) (*Toolkit, error) {
	if cudaPath != "" {
		if toolkit := open(cudaPath, "--cuda-path"); toolkit != nil {
			return toolkit, nil
		}
		return nil, &diag.Error{Message: "--cuda-path " + cudaPath + " is not a CUDA toolkit", Help: "name the folder that holds bin/ptxas and nvvm/libdevice"}
	}
	for root, source := range candidates() {
		if toolkit := open(root, source); toolkit != nil {
			return toolkit, nil
		}
	}
	return nil, &diag.Error{Message: "no CUDA toolkit found", Help: InstallHelp}
}

// FindAll returns every toolkit on this machine, in order of preference.
func FindAll() []*Toolkit {
	var all []*Toolkit
	for root, source := range candidates() {
		toolkit := open(root, source)
		if toolkit != nil && !slices.ContainsFunc(all, func(t *Toolkit) bool { return t.Root == toolkit.Root }) {
			all = append(all, toolkit)
		}
	}
	return all
}

// candidates yields folders that may hold a toolkit, and what suggested each.
// Later places are not looked at unless the caller asks for them.
func candidates() iter.Seq2[string, string] {
	variable := func(name string) func() []string {
		return func() []string { return []string{os.Getenv(name)} }
	}
	places := []struct {
		source string
		roots  func() []string
	}{
		{"CUDA_HOME", variable("CUDA_HOME")},
		{"CUDA_PATH", variable("CUDA_PATH")},
		{"PATH", rootsOnPath},
		{"CONDA_PREFIX", variable("CONDA_PREFIX")},
		{"the system", systemRoots},
		{"pip", pipRoots},
	}
	return func(yield func(root, source string) bool) {
		for _, place := range places {
			for _, root := range place.roots() {
				if root != "" && !yield(root, place.source) {
					return
				}
			}
		}
	}
}

func rootsOnPath() []string {
	var roots []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) {
			continue // as exec.LookPath does, never trust the working folder
		}
		for _, name := range []string{"ptxas", "nvcc"} {
			path := filepath.Join(dir, executable(name))
			if !isFile(path) {
				continue
			}
			if target, err := filepath.EvalSymlinks(path); err == nil {
				roots = append(roots, filepath.Dir(filepath.Dir(target)))
			}
			break
		}
	}
	return roots
}

func systemRoots() []string {
	if runtime.GOOS == "windows" {
		return newestFirst(filepath.Join(os.Getenv("ProgramFiles"), "NVIDIA GPU Computing Toolkit", "CUDA"), "v")
	}
	return slices.Concat([]string{"/usr/local/cuda", "/opt/cuda"}, newestFirst("/usr/local", "cuda-"), []string{"/usr"})
}

// pipRoots returns the folders of NVIDIA's wheels: where Python would look first, then in the environment that
// pip installed this program into, the active one and the user's own.
func pipRoots() []string {
	sites := slices.DeleteFunc(filepath.SplitList(os.Getenv("PYTHONPATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	var prefixes []string
	if self, err := os.Executable(); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(self)))
	}
	prefixes = append(prefixes, os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"))
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	for _, prefix := range prefixes {
		if prefix == "" {
			continue
		}
		for _, lib := range append(newestFirst(filepath.Join(prefix, "lib"), "python"), filepath.Join(prefix, "Lib")) {
			sites = append(sites, filepath.Join(lib, "site-packages"), filepath.Join(lib, "dist-packages"))
		}
	}
	var roots []string
	for _, site := range sites {
		nvidia := filepath.Join(site, "nvidia")
		roots = append(append(roots, newestFirst(nvidia, "cu")...), filepath.Join(nvidia, "cuda_nvcc"))
	}
	return roots
}

// newestFirst returns the entries of dir that are named prefix and a version.
func newestFirst(dir, prefix string) []string {
	version := func(path string) target.CUDA {
		rest, ok := strings.CutPrefix(filepath.Base(path), prefix)
		if !ok {
			return target.CUDA{}
		}
		v, _ := target.ParseCUDA(rest + ".0")
		return v
	}
	entries, _ := os.ReadDir(dir) // a folder that is not there holds nothing
	var paths []string
	for _, entry := range entries {
		if !version(entry.Name()).IsZero() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return version(b).Compare(version(a)) })
	return paths
}

// open returns the toolkit at root, or nil if it has neither ptxas nor libdevice.
func open(root, source string) *Toolkit {
	root, err := filepath.Abs(root)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil
	}
	if viewed, err := os.Readlink(filepath.Join(installRoot(root), ViewLink)); err == nil {
		root = viewed
	}
	t := layOut(installRoot(root))
	t.Source = source
	if _, err := t.Tool("ptxas"); err != nil {
		if _, err := t.Libdevice(); err != nil {
			return nil
		}
	}
	t.Version = t.readVersion()
	return t
}

// installRoot climbs from the inner folders that people, and conda's
// activation scripts, name in place of the root.
func installRoot(dir string) string {
	parent := filepath.Dir(dir)
	switch {
	case filepath.Base(dir) == "bin":
		return parent
	case filepath.Base(parent) == "targets":
		return filepath.Dir(parent)
	case dir == "/usr/lib/nvidia-cuda-toolkit" || dir == "/usr/lib/cuda":
		return "/usr" // Debian spreads one toolkit over the system's folders
	}
	return dir
}

// layOut lists where NVIDIA's installer, conda, Debian and pip put each part.
func layOut(root string) *Toolkit {
	target, multiarch := "targets/x86_64-linux", "lib/x86_64-linux-gnu"
	if runtime.GOARCH == "arm64" {
		target, multiarch = "targets/sbsa-linux", "lib/aarch64-linux-gnu"
	}
	under := func(dirs ...string) []string {
		for i, dir := range dirs {
			dirs[i] = filepath.Join(root, dir)
		}
		return dirs
	}
	t := &Toolkit{
		Root:      root,
		bin:       under("bin", "bin/x64", "Library/bin"),
		libdevice: under("nvvm/libdevice", "Library/nvvm/libdevice", "lib/nvidia-cuda-toolkit/libdevice"),
		include:   under(target+"/include", target+"/include/cccl", "include", "include/cccl", "Library/include"),
		lib:       under(target+"/lib", "lib64", multiarch, "lib/x64", "lib", "Library/lib"),
	}
	if _, ok := sitePackages(root); ok && filepath.Base(root) == "cuda_nvcc" {
		// Before CUDA 13 each wheel had a folder of its own.
		t.include = append(t.include, under("../cuda_runtime/include", "../cuda_cccl/include")...)
		t.lib = append(t.lib, under("../cuda_runtime/lib", "../cuda_nvrtc/lib")...)
	}
	return t
}

// sitePackages returns the Python folder that holds root, if pip installed it.
func sitePackages(root string) (string, bool) {
	nvidia := filepath.Dir(root)
	site := filepath.Dir(nvidia)
	return site, filepath.Base(nvidia) == "nvidia" && (strings.HasSuffix(site, "-packages") || slices.Contains(filepath.SplitList(os.Getenv("PYTHONPATH")), site))
}

// A Finder returns a link's toolkit. It looks only when first asked.
type Finder func() (*Toolkit, error)

// NewFinder returns a Finder that calls Find.
func NewFinder(cudaPath string) Finder {
	return sync.OnceValues(func() (*Toolkit, error) { return Find(cudaPath) })
}

// Need returns the toolkit, or an error that says why the link needs one.
func (find Finder) Need(why string) (*Toolkit, error) {
	toolkit, err := find()
	if err != nil {
		e := diag.As(err)
		e.Notes = []string{why}
		return nil, e
	}
	return toolkit, nil
}

// Library returns the path of one of the toolkit's libraries, or "".
func (find Finder) Library(name string) string {
	toolkit, err := find()
	if err != nil {
		return ""
	}
	path, _ := toolkit.Library(name)
	return path
}
