//! The settings, and the steps of a build.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, process};

use crate::cargo::Cargo;
use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::image::{self, Image};
use crate::linker::Linker;
use crate::stamp::{self, Stamp};
use crate::tools::Tools;
use crate::watch::Watch;
use crate::{inputs, settings};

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
        let mut watch = Watch::new(&out_dir);
        let image = self.build_watching(&out_dir, &mut watch);
        let told = watch.tell_cargo();
        image.and_then(|image| told.map(|()| image))
    }

    fn build_watching(&self, out_dir: &Path, watch: &mut Watch) -> Result<Image> {
        let start = SystemTime::now();
        watch.variable(format::ARCH_VARIABLE);
        settings::watch_variables(watch, &self.profile);
        let tools = Tools::find(watch)?;
        let cargo = Cargo::new(self, &tools)?;
        watch.file(&cargo.manifest());
        let package = cargo.package()?;
        let name = self.name.as_ref().unwrap_or(&package.library);
        image::claim(name)?;

        let linker = Linker::ask(&tools, &package, &self.link_args, format::is_native(self))?;
        inputs::watch_tools(watch, &tools, &linker);
        let output = format::choose(self, &linker);

        // The host's cargo holds the lock on its own target folder until this script ends.
        let work = out_dir.join("ptxlink").join(name);
        // What was run may be a script, which the linker knows nothing of.
        let identity = format!("{} {}", linker.identity, stamp::identity(&tools.ptxlink));
        let mut stamp = Stamp::take(&work, identity)?;
        let (messages, result) = cargo.build(&package, &output, &work);
        inputs::record(&mut stamp, &package, &messages, &work)?;
        inputs::watch_sources(watch, &package, &messages, &stamp, &work);
        stamp.save(&work, start)?;
        result?;

        let warnings = format::warnings(self, &linker);
        for line in warnings
            .iter()
            .chain(&messages.warnings)
            .flat_map(|text| text.lines())
        {
            println!("cargo::warning={line}");
        }
        Image::write(messages.linked()?, output.format, out_dir, name)
    }
}

fn out_dir() -> Result<PathBuf> {
    env::var_os("OUT_DIR")
        .map(PathBuf::from)
        .ok_or_else(|| Error::new("OUT_DIR is not set").help("call ptxlink_build from a build.rs"))
}
