//! Reads what `cargo --message-format=json` prints.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::json::Json;

#[derive(Default)]
pub(crate) struct Messages {
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    /// The packages that can be edited in place, unlike those from a registry or git.
    pub local_packages: Vec<LocalPackage>,
    pub linked: Option<PathBuf>,
}

pub(crate) struct LocalPackage {
    id: String,
    pub manifest: PathBuf,
    /// The `OUT_DIR` of each run of its build script.
    pub out_dirs: Vec<PathBuf>,
}

impl Messages {
    pub fn parse(lines: &str) -> Self {
        let mut messages = Self::default();
        for line in lines.lines().filter_map(Json::parse) {
            match line["reason"].text() {
                "compiler-message" => messages.add_diagnostic(&line["message"]),
                "compiler-artifact" => messages.add_artifact(&line),
                "build-script-executed" => {
                    if let Some(package) = messages.local(line["package_id"].text()) {
                        package.out_dirs.push(line["out_dir"].path().to_owned());
                    }
                }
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

    fn local(&mut self, id: &str) -> Option<&mut LocalPackage> {
        self.local_packages.iter_mut().find(|p| p.id == id)
    }

    fn add_artifact(&mut self, artifact: &Json) {
        let id = artifact["package_id"].text();
        if id.starts_with("path+") && self.local(id).is_none() {
            self.local_packages.push(LocalPackage {
                id: id.to_owned(),
                manifest: artifact["manifest_path"].path().to_owned(),
                out_dirs: Vec::new(),
            });
        }
        // The kernel crate comes after any dependency that is a cdylib too.
        let mut files = artifact["filenames"].items().iter().map(Json::path);
        if let Some(file) = files.find(|file| file.extension().is_some_and(|e| e == "ptx")) {
            self.linked = Some(file.to_owned());
        }
    }

    fn add_diagnostic(&mut self, diagnostic: &Json) {
        let (message, rendered) = (diagnostic["message"].text(), diagnostic["rendered"].text());
        if diagnostic["code"]["code"].text() == "linker_messages" {
            let text = ["linker stderr: ", "linker stdout: "]
                .iter()
                .find_map(|prefix| message.strip_prefix(prefix));
            self.warnings.push(text.unwrap_or(message).to_owned());
        } else if diagnostic["level"].text() == "warning" {
            self.warnings.push(rendered.trim_end().to_owned());
        } else {
            // rustc puts a failed link's command line, which is long, before what the linker said.
            let mut notes = diagnostic["children"].items().iter();
            let from_linker = notes.find(|note| note["message"].text().contains("ptxlink: error"));
            let text = from_linker.map_or(rendered, |note| note["message"].text());
            self.errors.push(format!("{}\n\n", text.trim_end()));
        }
    }
}
