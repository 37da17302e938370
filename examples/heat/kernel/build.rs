//! Asks the linker for its cooperative-groups bindings.
use std::{env, path::Path, process::Command};

fn main() {
    // Cargo sets this to the `linker` of .cargo/config.toml.
    let ptxlink = env::var_os("RUSTC_LINKER").unwrap_or("ptxlink".into());
    let bindings = Path::new(&env::var_os("OUT_DIR").unwrap()).join("cg.rs");
    let status = Command::new(ptxlink)
        .args(["wrappers", "--emit", "rust", "-o"])
        .arg(bindings)
        .status()
        .expect("ptxlink is not on PATH");
    assert!(status.success());
    println!("cargo::rerun-if-changed=build.rs");
}
