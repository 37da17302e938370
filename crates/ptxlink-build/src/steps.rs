//! The steps of a build.

use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, fs};

use crate::cargo::Cargo;
use crate::error::{Error, Result};
use crate::format::{self, Format};
use crate::host::{self, Invocation};
use crate::image::{self, Image};
use crate::launch::{self, Contents};
use crate::linker::Linker;
use crate::messages::Messages;
use crate::package::Package;
use crate::stamp::{self, Stamp};
use crate::tools::Tools;
use crate::watch::Watch;
use crate::{Builder, compile, inputs, settings};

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
        let start = SystemTime::now();
        watch.variable(format::ARCH_VARIABLE);
        settings::watch_variables(watch, &builder.profile);
        let tools = &Tools::find(watch).map_err(Error::can_wait)?;
        let folder = if package.is_own {
            &package.manifest.folder
        } else {
            &package.manifest.root
        };
        let linker = Linker::ask(
            tools,
            folder,
            &builder.link_args,
            format::is_native(builder),
        )
        .map_err(Error::can_wait)?;
        inputs::watch_tools(watch, tools, &linker);

        let work = &out_dir.join("ptxlink").join(&name);
        let output = format::choose(builder, &linker);
        let cargo = Cargo {
            builder,
            tools,
            package,
            invocation,
            output,
            work,
        };
        // What was run may be a script, which the linker knows nothing of.
        let identity = format!("{} {}", linker.identity, stamp::identity(&tools.ptxlink));
        let mut stamp = Stamp::take(work, identity)?;
        let (messages, result) = compile::compile(&cargo, out_dir, &mut stamp, watch);
        let contents = result.and_then(|()| Contents::read(&cargo.contents()));
        let checked = contents.as_ref().map_or(Ok(()), |contents| {
            check_layouts(&cargo, contents, &messages)
        });
        inputs::record(&mut stamp, package, &messages, work)?;
        inputs::watch_sources(watch, &cargo, &messages, &stamp);
        stamp.save(work, start)?;
        let contents = contents.map_err(|error| {
            // Nothing else may compile a crate in its own folder, so `cargo check` reports its errors.
            let can_wait = package.is_own || error.to_string().contains("ptxlink: error");
            if can_wait { error.can_wait() } else { error }
        })?;
        checked?;

        format::warnings(builder, &linker)
            .iter()
            .chain(&messages.warnings)
            .for_each(|text| warn(text));
        let linked = messages.linked()?;
        let bytes = fs::read(linked).map_err(|e| Error::io("read", linked, e))?;
        let (image, bytes) = Image::write(bytes, cargo.output.format, out_dir, name)?;
        if package.may_be_launched() {
            let own = package.is_own.then(|| package.manifest.library());
            contents
                .link(&bytes, own.as_deref(), out_dir, name)
                .map_err(Error::can_wait)?;
        }
        Ok(image)
    }
}

/// Checks the kernels of other crates that the host compiles. A crate that makes its own image checks itself.
fn check_layouts(cargo: &Cargo, contents: &Contents, messages: &Messages) -> Result<()> {
    let Package {
        manifest,
        is_own,
        host_features,
        ..
    } = cargo.package;
    let is_own = |krate: &str| *is_own && krate == manifest.library();
    let layouts = contents.layouts(|krate| !is_own(krate) && !messages.with_image.contains(krate));
    match host_features {
        Some(features) if !layouts.is_empty() => cargo.check_layouts(features, &layouts),
        _ => Ok(()),
    }
}

fn warn(text: &str) {
    text.lines()
        .for_each(|line| println!("cargo::warning={line}"));
}
