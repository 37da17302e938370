//! Works out what the kernels were made from, so that they are built again when that changes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{io, mem};

use crate::cargo::{self, Package};
use crate::error::{Error, Result};
use crate::messages::{LocalPackage, Messages};
use crate::tools::{self, Tools};
use crate::{TARGET, format};

/// The variables that steer the linker. `PATH` is left out, since an editor's is seldom a terminal's.
const LINKER_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "PTXLINK_LLVM"];

pub(crate) struct Inputs {
    files: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
}

impl Inputs {
    /// Collects the inputs of a build. One that failed has no messages, and no list of its
    /// sources, so its whole folder stands for them.
    pub fn gather(
        package: &Package,
        tools: &Tools,
        messages: Option<&Messages>,
        work: &Path,
    ) -> Result<Self> {
        let own = [
            tools::LINKER_VARIABLE,
            tools::SYSROOT_VARIABLE,
            format::ARCH_VARIABLE,
        ];
        let variables = own.into_iter().chain(LINKER_VARIABLES).map(str::to_owned);
        let mut inputs = Self {
            files: ["Cargo.toml", "Cargo.lock"]
                .map(|name| package.workspace.join(name))
                .into(),
            variables: variables.collect(),
        };
        let folders = package.folder.ancestors();
        let configurations = folders.map(|folder| folder.join(".cargo/config.toml"));
        inputs.files.extend(configurations);

        match messages {
            Some(messages) => inputs.add_sources(messages, work)?,
            None => inputs.add_folder(&package.folder, work),
        }

        let mut linked: Vec<_> = prerequisites(&read(&link_rule(work)))
            .into_iter()
            .map(|file| package.workspace.join(file))
            .filter(|file| !file.starts_with(work) && file.exists())
            .collect();
        linked.push(tools.ptxlink.clone());
        let stamp = stamp_path(work);
        fs::write(&stamp, stamp_of(&linked)).map_err(|e| Error::io("write", &stamp, e))?;
        inputs.files.extend(linked);

        // Cargo takes a file that is missing, or that this build wrote, for one that has changed.
        let files = &mut inputs.files;
        files.retain(|file| !file.starts_with(work) && file.exists());
        Ok(inputs)
    }

    pub fn tell_cargo(&self) {
        for file in &self.files {
            println!("cargo::rerun-if-changed={}", file.display());
        }
        for name in &self.variables {
            println!("cargo::rerun-if-env-changed={name}");
        }
    }

    fn add_sources(&mut self, messages: &Messages, work: &Path) -> Result<()> {
        // Cargo's rule lists the sources of every local package, and what their scripts watch.
        let rule = messages.linked()?.with_extension("d");
        let text = fs::read_to_string(&rule).map_err(|e| Error::io("read", &rule, e))?;
        self.files.extend(prerequisites(&text));

        // rustc's own rules say what `env!` read.
        for file in entries(&rule.with_file_name("deps")) {
            if file.extension().is_some_and(|extension| extension == "d") {
                for line in read(&file).lines() {
                    let entry = line.strip_prefix("# env-dep:").unwrap_or_default();
                    self.add_variable(entry.split('=').next().unwrap_or_default());
                }
            }
        }
        for package in &messages.local_packages {
            self.files.insert(package.manifest.clone());
            self.add_build_scripts(package, work);
        }
        Ok(())
    }

    fn add_build_scripts(&mut self, package: &LocalPackage, work: &Path) {
        for out_dir in &package.out_dirs {
            let said = read(&out_dir.with_file_name("output")).replace("cargo::", "cargo:");
            for line in said.lines() {
                let name = line.strip_prefix("cargo:rerun-if-env-changed=");
                self.add_variable(name.unwrap_or_default());
            }
            // A script that names no input depends on its whole package.
            if let (false, Some(folder)) =
                (said.contains("cargo:rerun-if-"), package.manifest.parent())
            {
                self.add_folder(folder, work);
            }
        }
    }

    fn add_variable(&mut self, name: &str) {
        if !name.is_empty() && !name.starts_with("CARGO") && !cargo::describes_host(name) {
            self.variables.insert(name.to_owned());
        }
    }

    /// Adds what is in a folder, but for what builds and version control write.
    fn add_folder(&mut self, folder: &Path, work: &Path) {
        let is_source = |entry: &PathBuf| {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            name != "target" && !name.starts_with('.') && !work.starts_with(entry)
        };
        self.files.extend(entries(folder).filter(is_source));
    }
}

/// Returns where the linker lists the files that it read.
pub(crate) fn link_rule(work: &Path) -> PathBuf {
    work.join("link.d")
}

/// Forces a new link if the linker, or a file that only it reads, has changed. Cargo watches neither.
pub(crate) fn discard_stale_link(work: &Path) -> Result<()> {
    let before = read(&stamp_path(work));
    let lines = before.lines().filter_map(|line| line.split_once('\t'));
    let files: Vec<_> = lines.map(|(_, file)| PathBuf::from(file)).collect();
    if before == stamp_of(&files) {
        return Ok(());
    }
    let built = work.join(TARGET);
    match fs::remove_dir_all(&built) {
        Err(e) if e.kind() != io::ErrorKind::NotFound => Err(Error::io("remove", &built, e)),
        _ => Ok(()),
    }
}

fn stamp_path(work: &Path) -> PathBuf {
    work.join("link.stamp")
}

/// Describes the linker's variables, and each of its files on a line with a tab before the path.
fn stamp_of(files: &[PathBuf]) -> String {
    let variables = LINKER_VARIABLES.map(std::env::var_os);
    let lines = files
        .iter()
        .map(|file| format!("{:?}\t{}\n", modified(file), file.display()));
    format!("{variables:?}\n{}", lines.collect::<String>())
}

/// Runs a build, and backdates `Cargo.lock` if the build wrote it. The host's cargo would
/// otherwise see an input that is newer than this script's start, and run the script again.
pub(crate) fn hiding_lock_file_update<T>(package: &Package, build: impl FnOnce() -> T) -> T {
    let lock = package.workspace.join("Cargo.lock");
    let before = modified(&lock);
    let result = build();
    if modified(&lock) != before {
        let edited = before.max(modified(&package.folder.join("Cargo.toml")));
        if let (Some(time), Ok(file)) = (edited, File::options().write(true).open(&lock)) {
            // A failure costs one more run.
            let _ = file.set_modified(time);
        }
    }
    result
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|m| m.modified()).ok()
}

/// Returns a file's text, or none if it is absent.
fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// Returns what the first of make's rules in `text` depends on.
fn prerequisites(text: &str) -> Vec<PathBuf> {
    let text = text.replace("\\\n", " ");
    let rule = text.lines().next().unwrap_or_default();
    let (_, list) = rule.split_once(": ").unwrap_or_default();
    let (mut files, mut file) = (Vec::new(), String::new());
    let mut chars = list.chars().chain([' ']).peekable();
    while let Some(c) = chars.next() {
        match c {
            // Any other backslash is part of a Windows path.
            '\\' => file.push(
                chars
                    .next_if(|&next| next == ' ' || next == '#')
                    .unwrap_or(c),
            ),
            ' ' if file.is_empty() => {}
            ' ' => files.push(PathBuf::from(mem::take(&mut file))),
            _ => file.push(c),
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_rule_with_escapes() {
        let files = prerequisites("C:\\o\\ ut.ptx: /a\\ b/c.rs \\\n  C:\\d.rs e\\#f\n\nother: g\n");
        assert_eq!(files, ["/a b/c.rs", "C:\\d.rs", "e#f"].map(PathBuf::from));
    }
}
