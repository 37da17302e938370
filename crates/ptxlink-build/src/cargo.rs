//! Runs cargo on the kernel crate, apart from the cargo that is building the host.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, mem, path};

use cargo_metadata::{MetadataCommand, Target};

use crate::error::{Error, Result};
use crate::format::Output;
use crate::messages::Messages;
use crate::tools::{self, Tools};
use crate::{Builder, TARGET, inputs};

/// Variables that describe the host's build, and would mislead the kernels'.
const HOST_VARIABLES: [&str; 6] = [
    "CLIPPY_ARGS",
    "CARGO_MANIFEST_LINKS",
    "OUT_DIR",
    "RUSTC_LINKER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];
const HOST_PREFIXES: [&str; 3] = ["CARGO_CFG_", "CARGO_FEATURE_", "DEP_"];

/// Whether cargo gave this build script a variable to describe the host.
pub(crate) fn describes_host(name: &str) -> bool {
    HOST_VARIABLES.contains(&name) || HOST_PREFIXES.iter().any(|p| name.starts_with(p))
}

/// The kernel crate, as cargo sees it.
pub(crate) struct Package {
    pub folder: PathBuf,
    pub library: String,
    pub workspace: PathBuf,
}

pub(crate) struct Cargo<'a> {
    builder: &'a Builder,
    tools: &'a Tools,
    folder: PathBuf,
}

impl<'a> Cargo<'a> {
    pub fn new(builder: &'a Builder, tools: &'a Tools) -> Result<Self> {
        let folder = path::absolute(&builder.path).unwrap_or_default();
        if !folder.join("Cargo.toml").is_file() {
            let message = format!("{} has no Cargo.toml", builder.path.display());
            return Err(Error::new(message)
                .help("give the kernel crate's folder, relative to the one that holds build.rs"));
        }
        if is_same_file(&folder, Path::new(".")) {
            return Err(Error::new("a crate cannot build itself for the GPU")
                .help("put the kernels in a crate of their own, and give its folder"));
        }
        Ok(Self {
            builder,
            tools,
            folder,
        })
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }

    fn command(&self, subcommand: &str) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.arg(subcommand).current_dir(&self.folder);
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(describes_host) {
                command.env_remove(name);
            }
        }
        // This outranks every other source of flags, even when it is empty.
        let sysroot = self.tools.sysroot.iter();
        let mut flags: Vec<_> = sysroot
            .map(|path| format!("--sysroot={}", path.display()))
            .collect();
        flags.extend_from_slice(&self.tools.rustc_args);
        flags.extend_from_slice(&self.builder.rustc_args);
        command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        command
    }

    pub fn package(&self) -> Result<Package> {
        let mut command = self.command("metadata");
        let output = tools::run(command.args(["--no-deps", "--format-version=1"]))?;
        if !output.status.success() {
            return Err(self.failure(&String::from_utf8_lossy(&output.stderr)));
        }
        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout))
            .map_err(|e| self.failure(&e.to_string()))?;
        let manifest = self.manifest();
        let is_library = |t: &&Target| {
            t.is_lib() || t.is_rlib() || t.is_cdylib() || t.is_dylib() || t.is_staticlib()
        };
        let library = (metadata.packages.iter())
            .filter(|package| is_same_file(package.manifest_path.as_ref(), &manifest))
            .find_map(|package| package.targets.iter().find(is_library))
            .ok_or_else(|| {
                Error::new(format!("{} describes no library", manifest.display()))
                    .help("give the folder of a package whose kernels are in src/lib.rs")
            })?;
        Ok(Package {
            folder: fs::canonicalize(&self.folder)
                .map_err(|e| Error::io("find", &self.folder, e))?,
            library: library.name.replace('-', "_"),
            workspace: metadata.workspace_root.clone().into(),
        })
    }

    /// Returns the messages, which even a build that fails has, and how it ended.
    pub fn build(&self, package: &Package, output: &Output, work: &Path) -> (Messages, Result<()>) {
        let builder = self.builder;
        let mut command = self.command("rustc");
        command
            .args(["--lib", "--crate-type=cdylib", "--message-format=json"])
            // Nothing else shows which variables the build scripts watch.
            .args(["-vv", "--color=never"])
            .args(["--target", TARGET, "--profile", &builder.profile])
            .args(builder.features.iter().map(|f| format!("--features={f}")))
            .args((!builder.default_features).then_some("--no-default-features"))
            .env("CARGO_TARGET_DIR", work)
            .env("CARGO_BUILD_BUILD_DIR", work)
            .env("CARGO_BUILD_DEP_INFO_BASEDIR", work)
            .env(
                "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER",
                &self.tools.ptxlink,
            )
            // Without this lint, rustc drops what a linker that succeeds has printed.
            .args(["--", "--force-warn=linker-messages"]);

        let mut link_args = output.link_args().to_vec();
        let rule = inputs::link_rule(work);
        link_args.push(format!("--dependency-file={}", rule.display()));
        link_args.extend(builder.report.then(|| "--report".to_owned()));
        link_args.extend_from_slice(&builder.link_args);
        command.args(link_args.iter().map(|arg| format!("-Clink-arg={arg}")));

        let mut messages = Messages::default();
        let result = match self.run(package, &mut command, &mut messages) {
            // The linker has found that rustc may have copied an instruction such as `mma` into
            // branches. The wrapper stops that, but changes other code too, so it is not the default.
            Err(error) if error.to_string().contains("RUSTC_WRAPPER=ptxlink") => {
                command.env("RUSTC_WRAPPER", &self.tools.ptxlink);
                self.run(package, &mut command, &mut messages)
            }
            result => result,
        };
        (messages, result)
    }

    fn run(&self, package: &Package, command: &mut Command, messages: &mut Messages) -> Result<()> {
        let result = inputs::hiding_lock_file_update(package, || tools::run(command))?;
        let mut seen = mem::take(&mut messages.variables);
        *messages = Messages::parse(&String::from_utf8_lossy(&result.stdout));
        messages.variables.append(&mut seen);
        if result.status.success() {
            return Ok(());
        } else if !messages.errors.is_empty() {
            return Err(self.failure(&messages.errors.concat()));
        }
        // Cargo's own error comes after its list of the commands that it ran.
        let said = String::from_utf8_lossy(&result.stderr);
        let start = said.find("\nerror").filter(|_| !said.starts_with("error"));
        Err(self.failure(said[start.unwrap_or(0)..].trim_start()))
    }

    fn failure(&self, said: &str) -> Error {
        let path = self.builder.path.display();
        let error = Error::new(format!("cannot build the kernels in {path}\n\n{said}"));
        // The linker's advice is rustc's flag, which this crate's --arch would override.
        if said.contains("-C target-cpu") || said.contains("link-arg=--arch") {
            return error.help("in build.rs, choose the architecture with `Builder::arch`");
        }
        error
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}
