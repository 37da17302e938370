//! Finds and reads the `Cargo.lock` of the host's build, so that the kernels get the same versions.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::host::{self, Invocation};

#[derive(Default, Deserialize)]
pub(crate) struct Lock {
    /// The root of its workspace.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub text: String,
    #[serde(rename = "package")]
    pub packages: Vec<Locked>,
}

#[derive(Deserialize)]
pub(crate) struct Locked {
    pub name: String,
    pub version: String,
    pub source: Option<String>,
    /// Each is a name, and then a version and a source if it takes those to tell two apart.
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Lock {
    /// Returns the likeliest lock file that lists the package in `folder`, or else an empty one.
    pub fn find(invocation: &Invocation, folder: &Path, out_dir: &Path) -> Self {
        let mut places = invocation.places(out_dir);
        let at = if is_being_verified(folder) {
            0
        } else {
            places.len()
        };
        places.insert(at, folder.to_owned());
        let mut locks = places
            .iter()
            .flat_map(|place| place.ancestors())
            .filter_map(Self::read);
        locks
            .find(|lock| lock.own().is_some())
            .unwrap_or_else(|| Self {
                folder: folder.to_owned(),
                ..Self::default()
            })
    }

    fn read(folder: &Path) -> Option<Self> {
        let text = fs::read_to_string(folder.join("Cargo.lock")).ok()?;
        let Self { packages, .. } = toml::from_str(&text).ok()?;
        let folder = folder.to_owned();
        folder.join("Cargo.toml").is_file().then_some(Self {
            folder,
            text,
            packages,
        })
    }

    /// Returns the package whose build script this is.
    pub fn own(&self) -> Option<&Locked> {
        let [name, version] = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(host::variable);
        self.packages
            .iter()
            .find(|p| p.name == name && p.version == version)
    }

    /// Returns its dependencies of every kind, and for every target.
    pub fn dependencies<'a>(&'a self, package: &'a Locked) -> impl Iterator<Item = &'a Locked> {
        package.dependencies.iter().filter_map(|entry| {
            let mut words = entry.split(' ');
            let (name, version) = (words.next()?, words.next());
            let is_named = |p: &&Locked| p.name == name && version.is_none_or(|v| v == p.version);
            self.packages.iter().find(is_named)
        })
    }

    /// Returns a dependency of the package whose build script this is.
    pub fn direct(&self, name: &str) -> Option<&Locked> {
        self.dependencies(self.own()?).find(|p| p.name == name)
    }

    /// Whether a package is called `name`, or depends on one that is, however indirectly.
    pub fn reaches(&self, from: &Locked, name: &str) -> bool {
        let (mut seen, mut stack) = (BTreeSet::new(), vec![from]);
        while let Some(package) = stack.pop() {
            if package.name == name {
                return true;
            }
            stack.extend(
                self.dependencies(package)
                    .filter(|p| seen.insert((&p.name, &p.version))),
            );
        }
        false
    }
}

/// Whether `cargo package` has unpacked the package here. It then builds it apart from its workspace.
pub(crate) fn is_being_verified(folder: &Path) -> bool {
    folder.join("Cargo.toml.orig").is_file()
        && folder.parent().is_some_and(|p| p.ends_with("package"))
}
