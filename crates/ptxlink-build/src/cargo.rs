//! Runs cargo on the kernels, apart from the cargo that is building the host.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, Result};
use crate::format::Output;
use crate::host::{self, Invocation};
use crate::launch::{IMAGE_VARIABLE, LAYOUT_PREFIX, Layouts};
use crate::messages::Messages;
use crate::package::Package;
use crate::tools::{self, Tools};
use crate::{Builder, TARGET, inputs};

/// Variables that describe the host's build, and would mislead the kernels'.
const HOST_VARIABLES: [&str; 7] = [
    "CLIPPY_ARGS",
    "CARGO_MANIFEST_LINKS",
    "OUT_DIR",
    IMAGE_VARIABLE,
    "RUSTC_LINKER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];
const HOST_PREFIXES: [&str; 4] = ["CARGO_CFG_", "CARGO_FEATURE_", "DEP_", LAYOUT_PREFIX];

const CACHE_VARIABLE: &str = "PTXLINK_CACHE_DIR";

/// Whether cargo gave this build script a variable to describe the host.
pub(crate) fn describes_host(name: &str) -> bool {
    HOST_VARIABLES.contains(&name) || HOST_PREFIXES.iter().any(|p| name.starts_with(p))
}

pub(crate) struct Cargo<'a> {
    pub builder: &'a Builder,
    pub tools: Tools,
    pub package: &'a Package,
    pub invocation: &'a Invocation,
    pub out_dir: &'a Path,
    pub output: Output,
    /// Its target folder. The host's cargo holds the lock on its own until this script ends.
    pub work: PathBuf,
    /// Whether rustc is run through ptxlink.
    pub is_wrapped: bool,
}

impl Cargo<'_> {
    /// Returns the folder of the package that stands for the script's own.
    pub fn mirror(&self) -> PathBuf {
        self.work.join("package")
    }

    /// Returns where the linker lists the kernels.
    pub fn contents(&self) -> PathBuf {
        self.work.join("contents.json")
    }

    /// Returns the folder from which cargo looks for its configuration.
    pub fn folder(&self) -> &Path {
        match self.package.is_own {
            // The host's may replace a registry with vendored sources.
            true => self
                .invocation
                .folder
                .as_ref()
                .unwrap_or(&self.package.lock.folder),
            false => &self.package.manifest.folder,
        }
    }

    fn command(&self, subcommand: &str, features: &BTreeSet<String>) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        for (name, _) in env::vars_os() {
            if name.to_str().is_some_and(describes_host) {
                command.env_remove(name);
            }
        }
        // A package need not have a feature called `default`.
        let named = features.iter().filter(|&feature| feature != "default");
        command
            .args([
                subcommand,
                "--lib",
                "--message-format=json",
                "--color=never",
            ])
            .args(named.map(|feature| format!("--features={feature}")))
            .args((!features.contains("default")).then_some("--no-default-features"))
            .args(self.invocation.is_offline().then_some("--offline"))
            .current_dir(self.folder())
            .env(host::NESTED_VARIABLE, "1")
            .env("CARGO_TARGET_DIR", &self.work)
            .env("CARGO_BUILD_BUILD_DIR", &self.work)
            .env("CARGO_BUILD_DEP_INFO_BASEDIR", &self.work);
        if self.package.is_own {
            command
                .arg("--manifest-path")
                .arg(self.mirror().join("Cargo.toml"))
                .args(
                    self.invocation
                        .values("--config")
                        .flat_map(|value| ["--config", value]),
                )
                .env(
                    "CARGO_RESOLVER_LOCKFILE_PATH",
                    self.mirror().join("Cargo.lock"),
                );
            if env::var_os(CACHE_VARIABLE).is_none_or(|folder| folder.is_empty()) {
                command.env(CACHE_VARIABLE, self.work.with_file_name("linker.cache"));
            }
        }
        command
    }

    /// Compiles the library and links it, with some `archives` that rustc would leave out.
    /// It returns the messages, which even a build that fails has, and how it ended.
    pub fn build(&self, archives: &BTreeSet<PathBuf>) -> (Messages, Result<()>) {
        let Self {
            builder,
            tools,
            package,
            ..
        } = self;
        let sysroot = tools.sysroot.iter();
        let mut flags: Vec<_> = sysroot
            .map(|path| format!("--sysroot={}", path.display()))
            .collect();
        if package.is_own {
            // A panic names its file as the host's compilation does.
            let root = package.lock.folder.join("");
            flags.push(format!("--remap-path-prefix={}=", root.display()));
        }
        flags.extend_from_slice(&tools.rustc.args);
        flags.extend_from_slice(&builder.rustc_args);

        let mut command = self.command("rustc", &package.gpu_features(builder));
        command
            .args([
                "--crate-type=cdylib",
                "--target",
                TARGET,
                "--profile",
                &builder.profile,
            ])
            // The linker optimises across crates itself, and must see which crate has each kernel.
            .arg(format!("--config=profile.{}.lto=false", builder.profile))
            // Nothing else shows which variables the build scripts watch.
            .arg("-vv")
            // This outranks every other source of flags, even when it is empty.
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env("CARGO_TARGET_NVPTX64_NVIDIA_CUDA_LINKER", &tools.ptxlink)
            // Without this lint, rustc drops what a linker that succeeds has printed.
            .args(["--", "--force-warn=linker-messages"]);
        if package.is_own {
            // The host's compilation has the same warnings, less those for code that only it uses.
            command.args([
                "--cap-lints=allow",
                "--force-warn=unused-crate-dependencies",
            ]);
        }

        let mut link_args = self.output.link_args().to_vec();
        link_args.push(format!(
            "--dependency-file={}",
            inputs::link_rule(&self.work).display()
        ));
        link_args.push(format!("--manifest={}", self.contents().display()));
        link_args.extend(archives.iter().map(|path| path.display().to_string()));
        link_args.extend(builder.report.then(|| "--report".to_owned()));
        link_args.extend(self.own_link_args());
        command.args(link_args.iter().map(|arg| format!("-Clink-arg={arg}")));

        if self.is_wrapped {
            command.env("RUSTC_WRAPPER", &tools.ptxlink);
        }
        self.run(&mut command)
    }

    /// Returns the user's arguments for the linker. For a mirror it runs in `OUT_DIR`, so they get whole paths.
    fn own_link_args(&self) -> Vec<String> {
        let (args, root) = (&self.builder.link_args, &self.package.manifest.folder);
        let anchor = |(at, arg): (usize, &String)| {
            let mut prefixes = ["-L", "--library-path=", "--cuda-path=", "@"].into_iter();
            let prefix = prefixes
                .find(|p| arg.starts_with(p) && arg != p)
                .unwrap_or_default();
            let path = root.join(&arg[prefix.len()..]);
            let takes_folder =
                at > 0 && ["-L", "--library-path", "--cuda-path"].contains(&&*args[at - 1]);
            match self.package.is_own && (takes_folder || !prefix.is_empty() || path.is_file()) {
                true => format!("{prefix}{}", path.display()),
                false => arg.clone(),
            }
        };
        args.iter().enumerate().map(anchor).collect()
    }

    /// Has rustc compare the host's layouts with the GPU's, in crates other than the script's own.
    /// The host's cargo would give those crates none of this script's variables.
    pub fn check_layouts(&self, layouts: &Layouts) -> Result<()> {
        let Some(features) = &self.package.host_features else {
            return Ok(());
        };
        let mut command = self.command("check", features);
        command.args(["--keep-going", "--target", &host::variable("TARGET")]);
        let (messages, _) = self.run(command.envs(layouts.iter().cloned()));
        // Any other error is for the host's own compilation to report.
        let errors = messages
            .errors
            .iter()
            .filter(|text| text.contains("is laid out differently"));
        match errors.map(String::as_str).collect::<String>() {
            text if text.is_empty() => Ok(()),
            text => Err(self.failure(&text)),
        }
    }

    fn run(&self, command: &mut Command) -> (Messages, Result<()>) {
        let output = match inputs::hiding_lock_file_update(self.package, || tools::run(command)) {
            Ok(output) => output,
            Err(error) => return (Messages::default(), Err(error)),
        };
        let [printed, said] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let messages = Messages::parse(&printed, &said, self.package);
        if output.status.success() {
            return (messages, Ok(()));
        }
        let error = match messages.errors.is_empty() {
            true => self.failure(&own_error(&said)),
            false => self.failure(&messages.errors.concat()),
        };
        let error = self.advise(error, &messages);
        (messages, Err(error))
    }

    fn failure(&self, said: &str) -> Error {
        let what = match self.package.is_own {
            true => format!("of {}", self.package.manifest.name()),
            false => format!("in {}", self.builder.path.display()),
        };
        Error::new(format!("cannot build the kernels {what}\n\n{said}"))
    }

    fn advise(&self, error: Error, messages: &Messages) -> Error {
        const HOST_ONLY: &str = r#"cfg(not(target_arch = "nvptx64"))"#;
        let (said, package) = (error.to_string(), self.package);
        // The linker's advice is rustc's flag, which this crate's --arch would override.
        if said.contains("-C target-cpu") || said.contains("link-arg=--arch") {
            return error.help("in build.rs, choose the architecture with `Builder::arch`");
        }
        let error = match messages.host_dependencies.first() {
            Some(name) if package.is_own => error
                .help(format!("if kernels need {name}, turn off the features of it that need std"))
                .help(format!("if not, put the library's uses of it under #[{HOST_ONLY}]"))
                .help(format!("a dependency that uses it must list it under [target.'{HOST_ONLY}'.dependencies]")),
            _ if said.contains("does not declare `#![no_std]`") && messages.failed_dependencies.is_empty() => {
                error.help(r#"start the library with #![cfg_attr(target_arch = "nvptx64", no_std)]"#)
            }
            _ if package.is_own && messages.unresolved.contains("std") => {
                error.help(format!("the GPU has no std: put what only the host uses under #[{HOST_ONLY}]"))
            }
            _ => error,
        };
        let is_inherited =
            self.builder.default_features.is_none() && package.host_features.is_some();
        match is_inherited && !package.is_own && said.contains("`std`") {
            true => error.help("the kernels get the features that the host asks for; to choose others, call `Builder::default_features`"),
            false => error,
        }
    }
}

/// Returns cargo's own error, without the commands and their variables that `-vv` has it print.
fn own_error(said: &str) -> String {
    let start = said.find("\nerror").filter(|_| !said.starts_with("error"));
    let lines = said[start.unwrap_or(0)..]
        .trim_start()
        .split_inclusive('\n');
    lines
        .filter(|line| !line.contains(" CARGO_MANIFEST_DIR="))
        .collect()
}
