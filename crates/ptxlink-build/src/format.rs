//! Chooses between a fatbin and PTX, and the architectures of either.

use std::env;

use crate::Builder;
use crate::linker::Linker;
use crate::setup::Setup;

pub(crate) const ARCH_VARIABLE: &str = "PTXLINK_ARCH";

/// The oldest architecture that every toolkit since CUDA 10 builds for.
const BASELINE: &str = "sm_75";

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

/// Returns the architectures that the user has named, with commas between.
fn named(builder: &Builder) -> String {
    let from_variable = env::var(ARCH_VARIABLE).ok().filter(|list| !list.is_empty());
    from_variable.unwrap_or_else(|| builder.archs.join(","))
}

/// Whether the output depends on this machine's GPUs.
pub(crate) fn is_native(builder: &Builder) -> bool {
    let archs = named(builder);
    archs.contains("native") || archs.is_empty() && builder.format != Some(Format::Ptx)
}

/// Goes by what is installed, and not by a trial: a toolkit that does not work fails the link.
pub(crate) fn choose(builder: &Builder, setup: &Setup) -> Output {
    let archs = named(builder);
    let found = if setup.fatbin {
        Format::Fatbin
    } else {
        Format::Ptx
    };
    match builder.format.unwrap_or(found) {
        Format::Ptx => Output::new(Format::Ptx, &oldest(&archs)),
        Format::Fatbin if !archs.is_empty() => Output::new(Format::Fatbin, &archs),
        Format::Fatbin if setup.gpus.is_empty() => Output::new(Format::Fatbin, BASELINE),
        // The baseline's PTX keeps every GPU that it would have served without this machine's.
        Format::Fatbin => {
            let archs = format!("{BASELINE},compute_75,{}", setup.gpus.join(","));
            Output::new(Format::Fatbin, &archs)
        }
    }
}

/// Says why the output has less machine code than the user may expect.
pub(crate) fn warnings(builder: &Builder, linker: &Linker) -> Vec<String> {
    let advice = match (builder.format, linker.fatbin) {
        (None, false) => "so the kernels are PTX alone; to choose that, call `Builder::format`",
        (None | Some(Format::Fatbin), true) => "to name the GPUs, call `Builder::arch`",
        _ => return Vec::new(),
    };
    let warnings = linker.warnings.iter();
    warnings.map(|text| format!("{text}; {advice}")).collect()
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
}
