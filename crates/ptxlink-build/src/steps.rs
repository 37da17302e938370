//! The steps of a build.

use std::env;
use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::host::{self, Invocation};
use crate::image::{self, Image};
use crate::job::Job;
use crate::package::Package;
use crate::watch::Watch;
use crate::{Builder, launch, settings};

pub(crate) struct Steps<'a> {
    builder: &'a Builder,
    out_dir: PathBuf,
    invocation: Invocation,
    package: Package,
    name: String,
    watch: Watch,
}

impl<'a> Steps<'a> {
    pub fn new(builder: &'a Builder) -> Result<Self> {
        let out_dir = env::var_os("OUT_DIR").map(PathBuf::from);
        let out_dir = out_dir.ok_or_else(|| {
            Error::new("OUT_DIR is not set").help("call ptxlink_build from a build.rs")
        })?;
        let (invocation, mut watch) = (Invocation::find(), Watch::new(&out_dir));
        let package = Package::find(builder, &invocation, &out_dir, &mut watch)?;
        let name = builder
            .name
            .clone()
            .unwrap_or_else(|| package.manifest.library());
        image::claim(&name)?;
        for line in &builder.instructions {
            if !package.is_own || line.contains('\n') {
                return Err(Error::new(format!("cannot give the kernels {line:?}"))
                    .help("`Builder::cfg` and `Builder::env` take one line, for the script's own package"));
            }
            println!("{line}");
        }
        Ok(Self {
            builder,
            out_dir,
            invocation,
            package,
            name,
            watch,
        })
    }

    pub fn run(mut self) -> Result<Image> {
        let image = self.build();
        let told = self.watch.tell_cargo();
        image.and_then(|image| told.map(|()| image))
    }

    /// Does without the kernels where the host's cargo may only be checking the package.
    pub fn run_if_needed(mut self) -> Result<Image> {
        self.watch.variable("DOCS_RS");
        let image = if env::var_os("DOCS_RS").is_some() {
            image::forbid_build("left out because DOCS_RS is set");
            self.empty_image()
        } else if host::is_clippy() {
            self.watch.variable("CLIPPY_ARGS");
            self.empty_image()
        } else {
            self.build().or_else(|error| self.put_off(error))
        }?;
        self.watch.tell_cargo().map(|()| image)
    }

    /// A script that fails leaves an editor with none of rustc's errors, and `cargo check` needs no kernels.
    fn put_off(&self, error: Error) -> Result<Image> {
        if !error.can_wait || self.invocation.links() {
            return Err(error);
        }
        let text = error.to_string();
        warn(&text);
        image::forbid_build(text.lines().next().unwrap_or_default());
        // To cargo a missing file has always changed, so the next command tries again.
        println!(
            "cargo::rerun-if-changed={}",
            self.out_dir.join("ptxlink/never.written").display()
        );
        self.empty_image()
    }

    fn empty_image(&self) -> Result<Image> {
        if self.package.is_own {
            launch::name_absent_image();
        }
        let format = self.builder.format.unwrap_or(Format::Fatbin);
        Ok(Image::write(Vec::new(), format, &self.out_dir, &self.name)?.0)
    }

    fn build(&mut self) -> Result<Image> {
        if host::is_nested() {
            return self.empty_image();
        }
        let Self {
            builder,
            out_dir,
            invocation,
            package,
            name,
            watch,
        } = self;
        watch.variable(format::ARCH_VARIABLE);
        settings::watch_variables(watch, &builder.profile);
        let job = Job {
            builder,
            package,
            invocation,
            out_dir,
            name,
        };
        let linked = job.run(watch)?;
        linked.warnings.iter().for_each(|text| warn(text));
        let (image, bytes) = Image::write(linked.bytes, linked.format, out_dir, name)?;
        if package.may_be_launched() {
            let own = package.is_own.then(|| package.manifest.library());
            (linked.contents)
                .link(&bytes, own.as_deref(), out_dir, name)
                .map_err(Error::can_wait)?;
        }
        Ok(image)
    }
}

fn warn(text: &str) {
    text.lines()
        .for_each(|line| println!("cargo::warning={line}"));
}
