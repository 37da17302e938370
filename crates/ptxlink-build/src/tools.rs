//! Finds the linker and the GPU's standard library.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, path};

use serde::{Deserialize, Serialize};

use crate::TARGET;
use crate::error::{Error, Result};
use crate::watch::Watch;

pub(crate) const LINKER_VARIABLE: &str = "PTXLINK";
pub(crate) const SYSROOT_VARIABLE: &str = "PTXLINK_SYSROOT";
pub(crate) const INSTALL: &str = "go install github.com/ptxlink/ptxlink/cmd/ptxlink@latest";

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct Tools {
    pub ptxlink: PathBuf,
    pub rustc: Rustc,
    /// Where the GPU's `core` is, if not in rustc's own sysroot.
    pub sysroot: Option<PathBuf>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct Rustc {
    pub sysroot: PathBuf,
    /// What it needs to be told of GPUs.
    pub args: Vec<String>,
}

impl Tools {
    pub fn find(rustc: Rustc, watch: &mut Watch) -> Result<Self> {
        watch.variable(LINKER_VARIABLE);
        watch.variable(SYSROOT_VARIABLE);
        match (find_ptxlink(watch), find_sysroot(&rustc.sysroot)) {
            (Ok(ptxlink), Ok(sysroot)) => Ok(Self {
                ptxlink,
                rustc,
                sysroot,
            }),
            (Err(first), Err(second)) => Err(first.and(second)),
            (Err(error), _) | (_, Err(error)) => Err(error),
        }
    }
}

impl Rustc {
    pub fn ask() -> Result<Self> {
        Ok(Self {
            sysroot: ask_rustc(&["--print", "sysroot"])?.trim().into(),
            args: rustc_args()?,
        })
    }
}

/// Runs a command to its end. It is for the caller to look at the exit status.
pub(crate) fn run(command: &mut Command) -> Result<Output> {
    command
        .output()
        .map_err(|e| Error::io("run", Path::new(command.get_program()), e))
}

/// Returns the path in a variable, in a form that holds in any working folder.
fn path_variable(name: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(name)?).ok()
}

fn find_ptxlink(watch: &mut Watch) -> Result<PathBuf> {
    if let Some(path) = path_variable(LINKER_VARIABLE) {
        if !path.is_file() {
            let message = format!("{LINKER_VARIABLE} is {}, which is no file", path.display());
            return Err(Error::new(message).help("set it to ptxlink's path, or unset it"));
        }
        return Ok(path);
    }
    for name in ["PATH", "GOBIN", "GOPATH"] {
        watch.variable(name);
    }
    let listed = |name| env::split_paths(&env::var_os(name).unwrap_or_default()).collect();
    let (on_path, go_paths): (Vec<_>, Vec<_>) = (listed("PATH"), listed("GOPATH"));
    // `go install` writes to folders that are often not on PATH.
    let go_homes = go_paths
        .into_iter()
        .chain(env::home_dir().map(|home| home.join("go")));
    on_path
        .into_iter()
        .chain(path_variable("GOBIN"))
        .chain(go_homes.map(|home| home.join("bin")))
        .map(|folder| folder.join(format!("ptxlink{}", env::consts::EXE_SUFFIX)))
        .filter(|path| path.is_absolute())
        .inspect(|path| watch.file_alone(path))
        .find(|path| path.is_file())
        .ok_or_else(|| {
            Error::new("ptxlink is not installed")
                .help(format!("run `{INSTALL}`"))
                .help(format!("or set {LINKER_VARIABLE} to its path"))
        })
}

fn ask_rustc(args: &[&str]) -> Result<String> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = run(Command::new(rustc).args(args))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::new(format!(
            "`rustc {}` failed\n\n{said}",
            args.join(" ")
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// rustc may copy a call onto both sides of a branch, even one that has a warp's threads meet. They
/// then meet slowly. From LLVM 23 it knows better, and the option might not last.
fn rustc_args() -> Result<Vec<String>> {
    let version = ask_rustc(&["-vV"])?;
    let copies = ["LLVM version: 21.", "LLVM version: 22."]
        .iter()
        .any(|line| version.contains(line));
    let option = "-Cllvm-args=-simplifycfg-max-small-block-size=0";
    Ok(copies.then(|| option.to_owned()).into_iter().collect())
}

fn find_sysroot(rust: &Path) -> Result<Option<PathBuf>> {
    if let Some(sysroot) = path_variable(SYSROOT_VARIABLE) {
        if !has_core(&sysroot) {
            let message = format!(
                "{SYSROOT_VARIABLE} is {}, which has no lib/rustlib/{TARGET}/lib/libcore-*.rlib",
                sysroot.display()
            );
            return Err(Error::new(message).help("set it to a sysroot for the GPU, or unset it"));
        }
        return Ok(Some(sysroot));
    }
    if has_core(rust) {
        return Ok(None);
    }
    Err(
        Error::new(format!("Rust has no standard library for {TARGET}"))
            .help(format!("run `rustup target add {TARGET}`"))
            .help(format!(
                "without rustup, set {SYSROOT_VARIABLE} to a sysroot that has it; \
                 ptxlink's scripts/build-sysroot makes one"
            )),
    )
}

fn has_core(sysroot: &Path) -> bool {
    let folder = sysroot.join("lib/rustlib").join(TARGET).join("lib");
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.any(|file| file.file_name().to_string_lossy().starts_with("libcore-"))
}
