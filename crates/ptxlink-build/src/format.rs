//! Chooses between a fatbin and PTX, and the architectures of either.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Builder;
use crate::error::{Error, Result};
use crate::tools::{self, Tools};

pub(crate) const ARCH_VARIABLE: &str = "PTXLINK_ARCH";

/// The oldest architecture that every toolkit since CUDA 10 builds for.
const BASELINE: &str = "sm_75";

/// The baseline's PTX keeps every GPU that it would have served without `native`.
const BASELINE_AND_NATIVE: &str = "sm_75,compute_75,native";

/// A module that any toolkit assembles at once.
const PROBE: &str =
    ".version 7.1\n.target sm_50\n.address_size 64\n.visible .entry probe() { ret; }\n";

/// What the kernels are linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Machine code, which loads at once, and PTX for other GPUs. It needs a CUDA toolkit.
    Fatbin,
    /// Text that the driver compiles when it is loaded.
    Ptx,
}

/// What to ask of the linker.
pub(crate) struct Output {
    pub format: Format,
    archs: String,
}

impl Output {
    fn new(format: Format, archs: &str) -> Self {
        let archs = archs.to_owned();
        Self { format, archs }
    }

    pub fn link_args(&self) -> [String; 2] {
        let emit = match self.format {
            Format::Fatbin => "--emit=fatbin",
            Format::Ptx => "--emit=ptx",
        };
        [emit.to_owned(), format!("--arch={}", self.archs)]
    }
}

pub(crate) fn choose(builder: &Builder, tools: &Tools, work: &Path) -> Result<Output> {
    let from_variable = env::var(ARCH_VARIABLE).ok().filter(|list| !list.is_empty());
    let archs = from_variable.unwrap_or_else(|| builder.archs.join(","));
    let links = |archs| links_fatbin(builder, tools, work, archs);

    let format = match builder.format {
        Some(format) => format,
        None if links(BASELINE)? => Format::Fatbin,
        None => Format::Ptx,
    };
    Ok(match format {
        Format::Ptx => Output::new(format, &oldest(&archs)),
        Format::Fatbin if !archs.is_empty() => Output::new(format, &archs),
        // There may be no GPU, or one that the toolkit does not know.
        Format::Fatbin if links(BASELINE_AND_NATIVE)? => Output::new(format, BASELINE_AND_NATIVE),
        Format::Fatbin => Output::new(format, BASELINE),
    })
}

/// Tries a link, so that ptxlink alone decides what counts as a toolkit.
fn links_fatbin(builder: &Builder, tools: &Tools, work: &Path, archs: &str) -> Result<bool> {
    let probe = work.join("probe.ptx");
    fs::write(&probe, PROBE).map_err(|e| Error::io("write", &probe, e))?;
    let mut command = Command::new(&tools.ptxlink);
    command
        .arg(&probe)
        .args(Output::new(Format::Fatbin, archs).link_args())
        .args(cuda_path(&builder.link_args).map(|path| format!("--cuda-path={path}")))
        .args(["-o", "-"]);
    let output = tools::run(&mut command)?;
    // `cargo build -vv` shows this, for those who expected machine code.
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    Ok(output.status.success())
}

fn cuda_path(args: &[String]) -> Option<&str> {
    args.iter()
        .enumerate()
        .rev()
        .find_map(|(i, arg)| match arg.strip_prefix("--cuda-path")? {
            "" => args.get(i + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
}

/// Returns the architecture of a list whose PTX runs on the most GPUs.
fn oldest(archs: &str) -> String {
    let number = |arch: &str| {
        let digits = arch.trim_matches(|c: char| !c.is_ascii_digit());
        digits.parse().unwrap_or(u32::MAX)
    };
    let named = archs.split(',').map(str::trim).filter(|a| !a.is_empty());
    // Of sm_90 and sm_90a, the shorter also runs on later GPUs.
    let archs = named.map(|arch| arch.replace("compute_", "sm_"));
    let oldest = archs.min_by_key(|arch| (number(arch), arch.len()));
    oldest.unwrap_or_else(|| BASELINE.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_is_for_the_oldest_architecture() {
        assert_eq!(oldest(""), "sm_75");
        assert_eq!(oldest("sm_100,sm_90a,compute_90"), "sm_90");
        assert_eq!(oldest("native,sm_120"), "sm_120");
        assert_eq!(oldest("native"), "native");
    }

    #[test]
    fn the_toolkit_is_named_in_either_spelling() {
        let args = |args: &[&str]| args.iter().map(|&a| a.to_owned()).collect::<Vec<_>>();
        assert_eq!(cuda_path(&args(&["-g", "--cuda-path=a b"])), Some("a b"));
        assert_eq!(cuda_path(&args(&["--cuda-path", "a", "-g"])), Some("a"));
        assert_eq!(cuda_path(&args(&["-g"])), None);
    }
}
