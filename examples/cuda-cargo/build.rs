//! Compiles the CUDA files separately, and has ptxlink turn the objects into
//! one library that rustc can link. Needs nvcc and ptxlink on PATH.

use std::{env, path::PathBuf, process::Command};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let arch = env::var("CUDA_ARCH").unwrap_or("sm_80".into());

    let objects = ["collatz", "longest"].map(|name| {
        let object = out.join(format!("{name}.o"));
        run(Command::new("nvcc")
            .args(["-dc", "-arch", &arch, "-Xcompiler", "-fPIC"])
            .arg(format!("src/{name}.cu"))
            .arg("-o")
            .arg(&object));
        object
    });
    let flags = run(Command::new("ptxlink")
        .args(["--emit", "staticlib", "--print-link-flags"])
        .args(objects)
        .arg("-o")
        .arg(out.join("libkernels.a")));

    println!("cargo::rustc-link-search={}", out.display());
    println!("cargo::rustc-link-lib=static=kernels");
    println!("cargo::rustc-flags={flags}");
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-env-changed=CUDA_ARCH");
}

fn run(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|e| panic!("{command:?}: {e}"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
