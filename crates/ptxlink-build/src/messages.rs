//! Reads what `cargo -vv --message-format=json` prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, Message, PackageId};

use crate::error::{Error, Result};

#[derive(Default)]
pub(crate) struct Messages {
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    /// The packages that can be edited in place, unlike those from a registry or git.
    pub local_packages: BTreeMap<PackageId, LocalPackage>,
    /// The variables that build scripts watch. A script that is up to date repeats none.
    pub variables: BTreeSet<String>,
    linked: Option<PathBuf>,
}

pub(crate) struct LocalPackage {
    pub folder: PathBuf,
    pub has_build_script: bool,
}

impl Messages {
    pub fn parse(lines: &str) -> Self {
        let mut messages = Self::default();
        for message in Message::parse_stream(lines.as_bytes()).flatten() {
            match message {
                Message::CompilerMessage(m) => messages.add_diagnostic(&m.package_id, m.message),
                Message::CompilerArtifact(artifact) => messages.add_artifact(artifact),
                Message::TextLine(line) => messages.add_script_line(&line),
                _ => {}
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
        // The kernel crate comes after any dependency that is a cdylib too.
        let mut files = artifact.filenames.into_iter();
        if let Some(file) = files.find(|file| file.extension() == Some("ptx")) {
            self.linked = Some(file.into());
        }
    }

    fn add_diagnostic(&mut self, package: &PackageId, diagnostic: Diagnostic) {
        let (message, rendered) = (diagnostic.message, diagnostic.rendered.unwrap_or_default());
        if diagnostic.code.is_some_and(|c| c.code == "linker_messages") {
            let text = ["linker stderr: ", "linker stdout: "]
                .iter()
                .find_map(|prefix| message.strip_prefix(prefix));
            self.warnings.push(text.unwrap_or(&message).to_owned());
        } else if diagnostic.level == DiagnosticLevel::Warning {
            // Only `-vv` shows those of other people's packages.
            if is_local(package) {
                self.warnings.push(rendered.trim_end().to_owned());
            }
        } else {
            // rustc puts a failed link's command line, which is long, before what the linker said.
            let mut notes = diagnostic.children.iter().map(|note| &note.message);
            let from_linker = notes.find(|note| note.contains("ptxlink: error"));
            let text = from_linker.unwrap_or(&rendered);
            self.errors.push(format!("{}\n\n", text.trim_end()));
        }
    }
}

fn is_local(package: &PackageId) -> bool {
    package.repr.starts_with("path+")
}
