//! Asks ptxlink what it is, and which tools it would use.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::tools::{self, Tools};

const FLAG: &str = "--print-identity";

/// What `ptxlink --print-identity` prints.
#[derive(Deserialize)]
pub(crate) struct Linker {
    /// Differs whenever ptxlink, LLVM or the toolkit does.
    pub identity: String,
    /// The tools, and the paths that led to them.
    pub files: Vec<PathBuf>,
    /// Places where a toolkit would be preferred, if one were installed there.
    pub absent: Vec<PathBuf>,
    pub variables: Vec<String>,
    /// Whether there is a toolkit that makes fatbins.
    pub fatbin: bool,
    /// The architectures of this machine's GPUs that the toolkit knows, if they were asked for.
    pub gpus: Vec<String>,
    /// Why there is no fatbin, or a GPU is left out, where the user may not expect it.
    pub warnings: Vec<String>,
}

impl Linker {
    pub fn ask(tools: &Tools, folder: &Path, args: &[String], native: bool) -> Result<Self> {
        let mut command = Command::new(&tools.ptxlink);
        // A path among rustc's libraries leads the linker to rustc's LLVM, as the link's own will.
        command
            .args([FLAG, "--manifest=unwritten"])
            .arg(tools.rustc.sysroot.join("lib/rustlib/."))
            .args(native.then_some("--arch=native"))
            .args(args)
            .current_dir(folder);
        let output = tools::run(&mut command)?;
        let (path, said) = (
            tools.ptxlink.display(),
            String::from_utf8_lossy(&output.stderr),
        );
        if !output.status.success() && (said.contains(FLAG) || said.contains("flag: --manifest")) {
            return Err(
                Error::new(format!("{path} is older than the crate ptxlink-build"))
                    .help(format!("upgrade it: `{}`", tools::INSTALL)),
            );
        } else if !output.status.success() {
            let status = output.status;
            return Err(Error::new(format!("{path} failed ({status})\n\n{said}")));
        }
        serde_json::from_slice(&output.stdout).map_err(|e| {
            Error::new(format!("cannot read what {path} {FLAG} printed: {e}"))
                .help("if it is a script, have it print nothing of its own on standard output")
        })
    }
}
