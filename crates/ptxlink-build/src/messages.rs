//! Reads what `cargo -vv --message-format=json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message, PackageId};

use crate::TARGET;
use crate::error::{Error, Result};
use crate::launch::IMAGE_VARIABLE;
use crate::package::Package;

#[derive(Default)]
pub(crate) struct Messages {
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    /// The packages that can be edited in place, unlike those from a registry or git.
    pub local_packages: BTreeMap<PackageId, LocalPackage>,
    /// The variables that build scripts watch. A script that is up to date repeats none.
    pub variables: BTreeSet<String>,
    /// The dependencies' rlibs for the GPU.
    pub archives: BTreeSet<PathBuf>,
    /// The names in the library's paths that rustc could not resolve, which may be crates.
    pub unresolved: BTreeSet<String>,
    /// The crates that the library was given, and does not name.
    pub unused: BTreeSet<String>,
    /// The dependencies that did not compile.
    pub failed_dependencies: BTreeSet<String>,
    /// Those of them that need `std`, or whose build scripts failed.
    pub host_dependencies: BTreeSet<String>,
    /// The crates whose build scripts make images of their own.
    pub with_image: BTreeSet<String>,
    packages_with_image: BTreeSet<PackageId>,
    linked: Option<PathBuf>,
}

pub(crate) struct LocalPackage {
    pub folder: PathBuf,
    pub has_build_script: bool,
}

impl Messages {
    pub fn parse(stdout: &str, stderr: &str, package: &Package) -> Self {
        let mut messages = Self::default();
        for message in Message::parse_stream(stdout.as_bytes()).flatten() {
            match message {
                Message::CompilerMessage(m) => messages.add_diagnostic(m, package),
                Message::CompilerArtifact(artifact) => messages.add_artifact(artifact),
                Message::BuildScriptExecuted(script)
                    if script.env.iter().any(|(name, _)| name == IMAGE_VARIABLE) =>
                {
                    messages.packages_with_image.insert(script.package_id);
                }
                Message::TextLine(line) => messages.add_script_line(&line),
                _ => {}
            }
        }
        for line in stderr.lines() {
            let script = line.strip_prefix("error: failed to run custom build command for `");
            let name = script.and_then(|rest| rest.split(' ').next());
            if let Some(name) = name.filter(|&name| name != package.manifest.name()) {
                messages.failed_dependencies.insert(name.to_owned());
                messages.host_dependencies.insert(name.to_owned());
            }
        }
        messages
    }

    /// Returns the linker's output, which rustc calls `.ptx` whatever it holds.
    pub fn linked(&self) -> Result<&Path> {
        let linked = self.linked.as_deref();
        linked.ok_or_else(|| Error::new("cargo succeeded, but named no linked file"))
    }

    /// Takes a line such as `[numbers 0.1.0] cargo::rerun-if-env-changed=TILE`.
    fn add_script_line(&mut self, line: &str) {
        let (_, instruction) = line.split_once("] cargo:").unwrap_or_default();
        let instruction = instruction.trim_start_matches(':').trim_end();
        let name = instruction.strip_prefix("rerun-if-env-changed=");
        self.variables.extend(name.map(str::to_owned));
    }

    fn add_artifact(&mut self, artifact: Artifact) {
        if self.packages_with_image.contains(&artifact.package_id) {
            self.with_image
                .insert(artifact.target.name.replace('-', "_"));
        }
        if let Some(folder) = artifact.manifest_path.parent()
            && is_local(&artifact.package_id)
        {
            let entry = self.local_packages.entry(artifact.package_id);
            let package = entry.or_insert_with(|| LocalPackage {
                folder: folder.into(),
                has_build_script: false,
            });
            package.has_build_script |= artifact.target.is_custom_build();
        }
        let is_archive =
            |file: &Path| file.extension().is_some_and(|e| e == "rlib") && is_for_gpu(file);
        let files = artifact.filenames.iter().map(|file| file.as_std_path());
        self.archives
            .extend(files.filter(|file| is_archive(file)).map(Path::to_owned));
        // The kernel crate comes after any dependency that is a cdylib too.
        let mut files = artifact.filenames.into_iter();
        if let Some(file) = files.find(|file| file.extension() == Some("ptx")) {
            self.linked = Some(file.into());
        }
    }

    fn add_diagnostic(&mut self, from: CompilerMessage, package: &Package) {
        let diagnostic = from.message;
        let code = diagnostic.code.map(|c| c.code).unwrap_or_default();
        let (message, rendered) = (diagnostic.message, diagnostic.rendered.unwrap_or_default());
        if code == "linker_messages" {
            let text = ["linker stderr: ", "linker stdout: "]
                .iter()
                .find_map(|prefix| message.strip_prefix(prefix));
            self.warnings.push(text.unwrap_or(&message).to_owned());
        } else if code == "unused_crate_dependencies" && package.is_own {
            self.unused.extend(quoted(&message).next());
        } else if diagnostic.level == DiagnosticLevel::Warning {
            // Only `-vv` shows those of other people's packages, and the host shows those of its own.
            if is_local(&from.package_id) && !package.is_own {
                self.warnings.push(rendered.trim_end().to_owned());
            }
        } else {
            let is_unresolved = ["E0432", "E0433", "E0463"].contains(&&*code);
            if from.target.src_path == package.manifest.library_path() {
                self.unresolved
                    .extend(quoted(&message).filter(|_| is_unresolved));
            } else {
                let name = name_of(&from.package_id);
                if is_unresolved && quoted(&message).any(|name| name == "std") {
                    self.host_dependencies.insert(name.to_owned());
                }
                self.failed_dependencies.insert(name.to_owned());
            }
            // rustc puts a failed link's command line, which is long, before what the linker said.
            let mut notes = diagnostic.children.iter().map(|note| &note.message);
            let from_linker = notes.find(|note| note.contains("ptxlink: error"));
            let text = from_linker.unwrap_or(&rendered);
            self.errors.push(format!("{}\n\n", text.trim_end()));
        }
    }
}

/// Returns the first name of each path that a message quotes.
fn quoted(message: &str) -> impl Iterator<Item = String> {
    let paths = message.split('`').skip(1).step_by(2);
    let names = paths.filter_map(|path| path.split("::").find(|name| !name.is_empty()));
    names.map(str::to_owned)
}

/// Takes `SOURCE#NAME@VERSION`, or `SOURCE/NAME#VERSION`.
fn name_of(package: &PackageId) -> &str {
    let (url, fragment) = package.repr.rsplit_once('#').unwrap_or_default();
    match fragment.split_once('@') {
        Some((name, _)) => name,
        None => url
            .split('?')
            .next()
            .and_then(|url| url.rsplit('/').next())
            .unwrap_or(url),
    }
}

/// Build scripts and macros have dependencies too, which are for the host.
fn is_for_gpu(file: &Path) -> bool {
    let mut inside = file.iter().rev().take_while(|&folder| folder != "ptxlink");
    inside.any(|folder| folder == TARGET)
}

fn is_local(package: &PackageId) -> bool {
    package.repr.starts_with("path+")
}
