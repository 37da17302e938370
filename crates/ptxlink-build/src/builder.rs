//! The settings, and the steps of a build.

use std::path::{Path, PathBuf};
use std::{env, fs, process};

use crate::cargo::Cargo;
use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::image::{self, Image};
use crate::inputs::{self, Inputs};
use crate::tools::Tools;

/// How to build a kernel crate.
///
/// ```no_run
/// ptxlink_build::Builder::new("kernels")
///     .arch("sm_80")
///     .arch("sm_90")
///     .feature("double-precision")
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
    pub(crate) default_features: bool,
    pub(crate) profile: String,
    pub(crate) rustc_args: Vec<String>,
    pub(crate) link_args: Vec<String>,
    pub(crate) report: bool,
}

impl Builder {
    /// Starts from the kernel crate's folder, which is relative to the host crate's.
    /// The crate must be a `no_std` library, and needs no `crate-type`.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            name: None,
            archs: Vec::new(),
            format: None,
            features: Vec::new(),
            default_features: true,
            profile: "release".to_owned(),
            rustc_args: Vec::new(),
            link_args: Vec::new(),
            report: false,
        }
    }

    /// Writes `NAME.rs` in place of a file named after the crate, so that one crate can be built
    /// in several ways.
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
    pub fn format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Turns on one of the kernel crate's features.
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Says whether the kernel crate's default features are on, as they are at first.
    pub fn default_features(mut self, on: bool) -> Self {
        self.default_features = on;
        self
    }

    /// Picks one of the kernel crate's profiles, such as `dev`. The default is `release` whatever
    /// the host's profile, since unoptimised kernels are very slow.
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
    /// path starts at the root of the kernel crate's workspace.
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
    pub fn build(&self) -> Image {
        self.try_build().unwrap_or_else(|error| {
            eprintln!("error: {error}");
            process::exit(1)
        })
    }

    /// Builds the kernels.
    ///
    /// # Errors
    ///
    /// If a tool is missing, the crate does not compile or link, or the caller is no build script.
    ///
    /// ```
    /// let result = ptxlink_build::Builder::new("no/such/crate").try_build();
    /// assert!(result.is_err());
    /// ```
    pub fn try_build(&self) -> std::result::Result<Image, Error> {
        let out_dir = out_dir()?;
        let tools = Tools::find()?;
        let cargo = Cargo::new(self, &tools)?;
        let package = cargo.package()?;
        let name = self.name.as_ref().unwrap_or(&package.library);
        image::claim(name)?;

        // The host's cargo holds the lock on its own target folder until this script ends.
        let work = out_dir.join("ptxlink").join(name);
        fs::create_dir_all(&work).map_err(|e| Error::io("create", &work, e))?;
        let output = format::choose(self, &tools, &work)?;

        inputs::discard_stale_link(&work)?;
        let messages = cargo.build(&package, &output, &work);
        let inputs = Inputs::gather(&package, &tools, messages.as_ref().ok(), &work)?;
        inputs.tell_cargo();
        let messages = messages?;
        for line in messages.warnings.iter().flat_map(|text| text.lines()) {
            println!("cargo::warning={line}");
        }
        Image::write(messages.linked()?, output.format, &out_dir, name)
    }
}

fn out_dir() -> Result<PathBuf> {
    env::var_os("OUT_DIR")
        .map(PathBuf::from)
        .ok_or_else(|| Error::new("OUT_DIR is not set").help("call ptxlink_build from a build.rs"))
}
