//! The settings of a build.

use std::path::{Path, PathBuf};
use std::process;

use crate::error::Error;
use crate::format::Format;
use crate::image::Image;
use crate::steps::Steps;

/// How to build the kernels.
///
/// ```no_run
/// ptxlink_build::Builder::new(".")
///     .arch("sm_80")
///     .arch("sm_90")
///     .link_arg("--fmad=true")
///     .report(true)
///     .build();
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `build` is called"]
pub struct Builder {
    pub(crate) path: PathBuf,
    pub(crate) name: Option<String>,
    pub(crate) archs: Vec<String>,
    pub(crate) format: Option<Format>,
    pub(crate) features: Vec<String>,
    pub(crate) default_features: Option<bool>,
    /// What the script has told cargo about the compilation of its own library.
    pub(crate) instructions: Vec<String>,
    pub(crate) profile: String,
    pub(crate) rustc_args: Vec<String>,
    pub(crate) link_args: Vec<String>,
    pub(crate) report: bool,
}

impl Builder {
    /// Starts from `"."` for the script's own package, or from another's folder relative to that.
    /// Its library must be `no_std` on the GPU, and needs no `crate-type`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            name: None,
            archs: Vec::new(),
            format: None,
            features: Vec::new(),
            default_features: None,
            instructions: Vec::new(),
            profile: "release".to_owned(),
            rustc_args: Vec::new(),
            link_args: Vec::new(),
            report: false,
        }
    }

    /// Writes `NAME.rs` in place of a file named after the crate, so that one crate can be built
    /// in several ways. `launch` uses the first of them.
    ///
    /// ```no_run
    /// use ptxlink_build::Builder;
    ///
    /// Builder::new("kernels").name("exact").build();
    /// Builder::new("kernels").name("fast").link_arg("--use_fast_math").build();
    /// ```
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Adds an architecture, as ptxlink's `--arch` spells it: `sm_90`, `compute_80` or `native`.
    ///
    /// A fatbin has machine code for each. PTX is for the oldest, and runs on later GPUs too.
    /// With none given, the kernels run on sm_75 and later, and a fatbin also has machine code for
    /// this machine's GPUs.
    pub fn arch(mut self, arch: impl Into<String>) -> Self {
        self.archs.push(arch.into());
        self
    }

    /// Makes this format whether or not there is a toolkit. A fatbin without one is an error.
    ///
    /// With no call, a toolkit that fails is an error too, and one that lacks `ptxas` or
    /// `fatbinary` gives PTX and a warning.
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Turns on one more of the package's features, for the GPU alone.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Starts from the default features, or from none. Without this call the GPU gets the features
    /// that the host does, or the default ones if the host does not compile the package.
    pub fn default_features(mut self, on: bool) -> Self {
        self.default_features = Some(on);
        self
    }

    /// Sets a `cfg` for the script's own library, on the host and on the GPU. One that the script
    /// prints for cargo would reach only the host.
    pub fn cfg(self, cfg: impl AsRef<str>) -> Self {
        self.instruct(format!("cargo::rustc-cfg={}", cfg.as_ref()))
    }

    /// Sets a variable for `env!` in the same way.
    pub fn env(self, name: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.instruct(format!(
            "cargo::rustc-env={}={}",
            name.as_ref(),
            value.as_ref()
        ))
    }

    fn instruct(mut self, line: String) -> Self {
        self.instructions.push(line);
        self
    }

    /// Picks one of the kernel crate's profiles, such as `dev`. The default is `release` whatever
    /// the host's profile, since unoptimised kernels are very slow. The profile's `lto` is ignored,
    /// since the linker optimises across crates.
    pub fn profile(mut self, profile: impl Into<String>) -> Self {
        self.profile = profile.into();
        self
    }

    /// Adds an argument for rustc, for the kernel crate and its dependencies.
    pub fn rustc_arg(mut self, arg: impl Into<String>) -> Self {
        self.rustc_args.push(arg.into());
        self
    }

    /// Adds an argument for ptxlink: a flag such as `--fmad=true`, or another input. A relative
    /// path starts at the script's folder for its own package, and for another at the root of
    /// that one's workspace.
    pub fn link_arg(mut self, arg: impl Into<String>) -> Self {
        self.link_args.push(arg.into());
        self
    }

    /// Shows each kernel's registers, spills, stack and shared memory as cargo warnings.
    /// It needs a toolkit.
    pub fn report(mut self, on: bool) -> Self {
        self.report = on;
        self
    }

    /// Builds the kernels. If that fails, it prints why and ends the build script.
    ///
    /// Clippy and docs.rs do without the kernels. So does `cargo check` if they cannot be built,
    /// with a warning; a build of the package then fails.
    pub fn build(&self) -> Image {
        Steps::new(self)
            .and_then(Steps::run_if_needed)
            .unwrap_or_else(|error| {
                eprintln!("error: {error}");
                process::exit(1)
            })
    }

    /// Builds the kernels, for any cargo command.
    ///
    /// # Errors
    ///
    /// If a tool is missing, the crate does not compile or link, or the caller is no build script.
    ///
    /// ```
    /// let result = ptxlink_build::Builder::new("no/such/crate").try_build();
    /// assert!(result.is_err());
    /// ```
    pub fn try_build(&self) -> Result<Image, Error> {
        Steps::new(self)?.run()
    }
}
