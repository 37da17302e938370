//! Works out what the kernels were made from. It reads only what cargo, rustc and ptxlink document,
//! and assumes nothing of where in its folder cargo keeps a file.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use crate::cargo::{self, Cargo};
use crate::error::{Error, Result};
use crate::linker::Linker;
use crate::messages::Messages;
use crate::package::Package;
use crate::stamp::{Stamp, modified};
use crate::tools::Tools;
use crate::watch::{self, Watch};
use crate::{rule, settings};

/// Returns where the linker lists the files that it read.
pub(crate) fn link_rule(work: &Path) -> PathBuf {
    work.join("link.d")
}

/// Returns the files that the last link read.
pub(crate) fn linked(work: &Path) -> Vec<PathBuf> {
    rule::of_linker(&read(&link_rule(work)))
}

/// Brings a stamp's lists up to date with a build.
pub(crate) fn record(
    stamp: &mut Stamp,
    package: &Package,
    messages: &Messages,
    work: &Path,
) -> Result<()> {
    let listed = messages.linked().ok().map(|file| file.with_extension("d"));
    if let Some(path) = &listed {
        // Cargo's rule lists the sources of every local package, and what their scripts watch.
        let text = fs::read_to_string(path).map_err(|e| Error::io("read", path, e))?;
        let files = rule::of_cargo(&text).into_iter();
        stamp.sources = files.map(|file| work.join(file)).collect();
    }
    // A build that failed has no list, and a script that names no input depends on its whole package.
    for local in messages
        .local_packages
        .values()
        .filter(|local| !local.folder.starts_with(work))
    {
        if local.has_build_script || listed.is_none() {
            stamp.sources.extend(contents(&local.folder, work));
        }
    }
    if package.is_own && listed.is_none() {
        stamp.sources.extend(unlisted_sources(package, work));
    }
    stamp.sources.retain(|file| !file.starts_with(work));

    let files = linked(work)
        .into_iter()
        .map(|file| package.manifest.root.join(file));
    stamp.linked = files.filter(|file| !file.starts_with(work)).collect();
    stamp.variables.extend(messages.variables.iter().cloned());
    Ok(())
}

/// Watches what decides which tools are used, and the tools.
pub(crate) fn watch_tools(watch: &mut Watch, tools: &Tools, linker: &Linker) {
    for file in linker.files.iter().chain([&tools.ptxlink]) {
        // Cargo notices a new rustc itself, and would scan thousands of its files before each build.
        match file.starts_with(tools.rustc.sysroot.join("lib")) {
            true => watch.file_alone(file),
            false => watch.file(file),
        }
    }
    for path in &linker.absent {
        watch.file_alone(path);
    }
    for name in &linker.variables {
        watch.variable(name);
    }
}

/// Watches the sources, the manifests and the variables of a build.
pub(crate) fn watch_sources(watch: &mut Watch, cargo: &Cargo, messages: &Messages, stamp: &Stamp) {
    let Cargo { package, work, .. } = cargo;
    let locals = messages.local_packages.values().map(|local| &local.folder);
    let locals = locals.filter(|folder| !folder.starts_with(work));
    // The script's own folder is left out, since programs are run there and write there.
    for folder in locals.chain((!package.is_own).then_some(&package.manifest.folder)) {
        watch.folder(folder);
        for name in ["Cargo.toml", "build.rs"] {
            watch.file(&folder.join(name));
        }
        // A package may take settings from a workspace above it.
        let mut above = folder.ancestors().skip(1).map(|f| f.join("Cargo.toml"));
        if let Some(manifest) = above.find(|file| read(file).contains("[workspace")) {
            watch.file_alone(&manifest);
        }
    }
    let root = if package.is_own {
        &package.lock.folder
    } else {
        &package.manifest.root
    };
    for name in ["Cargo.toml", "Cargo.lock"] {
        watch.file_alone(&root.join(name));
    }
    settings::watch_files(watch, cargo.folder());
    if messages.linked().is_err() {
        unlisted_sources(package, work)
            .into_iter()
            .for_each(|path| watch.source(&path));
    }
    for path in stamp.sources.iter().chain(&stamp.linked) {
        watch.source(path);
    }

    // rustc's own rules say what `env!` read.
    let files = WalkDir::new(work).into_iter().flatten();
    let rules = files.filter(|file| file.path().extension().is_some_and(|e| e == "d"));
    let rules: Vec<_> = rules.map(|file| read(file.path())).collect();
    let names = rules.iter().flat_map(|text| rule::variables(text));
    for name in names.chain(stamp.variables.iter().map(String::as_str)) {
        if !cargo::describes_host(name) {
            watch.variable(name);
        }
    }
}

/// Returns what may be the sources of a package that did not compile.
fn unlisted_sources(package: &Package, work: &Path) -> Vec<PathBuf> {
    let library = package.manifest.library_path();
    let beside = library.parent().filter(|_| package.is_own);
    contents(beside.unwrap_or(&package.manifest.folder), work).collect()
}

/// Returns what is in a package's folder, but for what builds and version control write.
fn contents(folder: &Path, work: &Path) -> impl Iterator<Item = PathBuf> {
    let host = env::current_dir().unwrap_or_default();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(move |path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        let is_built = name == "target" || path.join("CACHEDIR.TAG").exists();
        let holds_host = work.starts_with(&real) || host.starts_with(&real);
        !name.starts_with('.') && name != "Cargo.lock" && !is_built && !holds_host
    })
}

/// Runs a build, and backdates `Cargo.lock` and its folder if the build wrote them. The host's cargo
/// would otherwise see an input that is newer than this script's start, and run the script again.
pub(crate) fn hiding_lock_file_update<T>(package: &Package, build: impl FnOnce() -> T) -> T {
    if package.is_own {
        return build();
    }
    let root = &package.manifest.root;
    let lock = root.join("Cargo.lock");
    let (before, folder_before) = (modified(&lock), modified(root));
    let result = build();
    if let (true, Some(time)) = (modified(&lock) != before, before.or(folder_before)) {
        // A failure costs one more run.
        let _ = watch::backdate(&lock, time);
        if before.is_none() {
            let _ = watch::backdate(root, time);
        }
    }
    result
}

/// Returns a file's text, or none if it is absent.
fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_default()
}
