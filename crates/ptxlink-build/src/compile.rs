//! Runs cargo until it has all that the kernels need, which on most builds is once.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::cargo::Cargo;
use crate::error::Result;
use crate::inputs;
use crate::launch::Layouts;
use crate::messages::Messages;
use crate::mirror::Mirror;
use crate::selection::{Choice, Selection};
use crate::stamp::Stamp;

/// Returns the last run's messages, and how it ended. `consulted` gets the files on which the choice of dependencies rests.
pub(crate) fn compile(
    cargo: &Cargo,
    stamp: &mut Stamp,
    consulted: &mut Vec<PathBuf>,
) -> (Messages, Result<()>) {
    let package = cargo.package;
    if !package.is_own {
        return with_all_kernels(cargo, stamp);
    }
    let mut selection = Selection::new(&package.manifest, &package.lock, stamp.choice.clone());
    consulted.append(&mut selection.inputs);
    loop {
        if let Err(error) = write_mirror(cargo, &selection) {
            return (Messages::default(), Err(error));
        }
        let (messages, result) = with_all_kernels(cargo, stamp);
        if !selection.revise(&messages) {
            if result.is_ok() {
                stamp.choice = selection.choice;
            }
            return (messages, result);
        }
    }
}

/// Compares layouts with the host's, in a compilation that has the dependencies of `choice`.
pub(crate) fn check(cargo: &Cargo, layouts: &Layouts, choice: &Choice) -> Result<()> {
    let package = cargo.package;
    if package.is_own {
        write_mirror(
            cargo,
            &Selection::new(&package.manifest, &package.lock, choice.clone()),
        )?;
    }
    cargo.check_layouts(layouts)
}

fn write_mirror(cargo: &Cargo, selection: &Selection) -> Result<()> {
    let mirror = Mirror {
        builder: cargo.builder,
        manifest: &cargo.package.manifest,
        lock: &cargo.package.lock,
        out_dir: cargo.out_dir,
    };
    mirror.write(&cargo.mirror(), &selection.dependencies())
}

/// rustc gives the linker no crate that the source does not name, though it may have kernels.
/// Where such a crate is becomes known only as cargo builds it, so the stamp keeps that.
fn with_all_kernels(cargo: &Cargo, stamp: &mut Stamp) -> (Messages, Result<()>) {
    let (messages, result) = cargo.build(&stamp.archives);
    stamp.variables.extend(messages.variables.iter().cloned());
    let is_current = stamp.archives.is_subset(&messages.archives);
    let (messages, result) = match is_current || !messages.failed_dependencies.is_empty() {
        true => (messages, result),
        false => {
            stamp.archives.clear();
            cargo.build(&stamp.archives)
        }
    };
    let linked: BTreeSet<_> = inputs::linked(&cargo.work)
        .iter()
        .filter_map(|file| Some(file.file_name()?.to_owned()))
        .collect();
    let is_left_out = |file: &&PathBuf| file.file_name().is_some_and(|name| !linked.contains(name));
    let left_out: Vec<_> = messages.archives.iter().filter(is_left_out).collect();
    if result.is_err() || !left_out.iter().any(|file| has_kernels(file)) {
        return (messages, result);
    }
    // The kernels may call any of the others.
    stamp.archives.extend(left_out.into_iter().cloned());
    cargo.build(&stamp.archives)
}

/// Looks for the name of the kernels' section, which an rlib has in its table of symbols.
fn has_kernels(archive: &Path) -> bool {
    fs::read(archive).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(".kernel"))
}
