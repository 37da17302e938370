//go:build unix

package buildcrate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ptxlink/ptxlink/internal/testenv"
)

func TestNoFailureGivesLesserOutput(t *testing.T) {
	p := workspace(t)
	with := p.with

	said, err := with("TMPDIR="+p.path("gone"), "PTXLINK_CACHE_DIR="+t.TempDir()).tryBuild(t, "-p", "host")
	if err == nil {
		t.Errorf("the build succeeded with no folder for ptxas's files:\n%s", said)
	}
	p.build(t, "-p", "host")
	contains(t, inspect(t, testenv.Run(t, p.path("target/debug/host"))), "cubin")

	partial := withoutPtxas(t)
	contains(t, with("CUDA_HOME="+partial).build(t, "-p", "host"), "has no ptxas", "PTX alone")

	// The missing programs are installed, with the dates that they were made on.
	testenv.Check(t, os.Symlink(filepath.Join(testenv.CUDA(t), "bin"), filepath.Join(partial, "bin")))
	lacks(t, with("CUDA_HOME="+partial).build(t, "-p", "host"), "PTX alone")
	contains(t, inspect(t, testenv.Run(t, p.path("target/debug/host"))), "cubin")
}

func TestNewLayout(t *testing.T) {
	p := workspace(t)
	// Only the kernels' cargo gets the layout, which spares compiling the build crate's dependencies again.
	p.edit(t, "host/build.rs", "fn main() {", `fn main() { for name in ["RUSTC_BOOTSTRAP=1", "CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT=true"] {
		let (name, value) = name.split_once('=').unwrap(); unsafe { std::env::set_var(name, value) } }`)
	p.edit(t, "host/build.rs", `build("../gpu code")`, `Builder::new("../gpu code").format(ptxlink_build::Format::Ptx).build()`)
	p.edit(t, "gpu code/build.rs", `fs::copy("number.txt", env::var("OUT_DIR").unwrap() + "/number.rs")`,
		`println!("cargo::rerun-if-env-changed=N"); fs::write(env::var("OUT_DIR").unwrap() + "/number.rs", env::var("N").unwrap())`)
	for _, c := range [][2]string{{"N", "400001"}, {"KERNEL_NUMBER", "500002"}, {"N", "400002"}} {
		p.env = append(p.env, c[0]+"="+c[1])
		p.build(t, "-p", "host")
		contains(t, testenv.Run(t, p.path("target/debug/host")), c[1])
	}
	if old, _ := filepath.Glob(p.path("target/debug/build/host-*/out/ptxlink/*/*/release/deps/*")); len(old) > 0 {
		t.Errorf("cargo kept its old layout: %s", old[0])
	}
}
