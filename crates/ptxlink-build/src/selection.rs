//! Chooses which of a package's dependencies are compiled for the GPU.
//!
//! A manifest does not say which ones only `main.rs` or the host's half of the library uses, and
//! those seldom compile without `std`. Only rustc knows, after `cfg` and macros. So a dependency is
//! added when rustc misses it, and taken out when rustc finds it unused. The choice is kept for the
//! next build, which then takes one run of cargo.

use std::collections::BTreeSet;
use std::path::PathBuf;

use cargo_platform::Cfg;
use serde::{Deserialize, Serialize};

use crate::lock::Lock;
use crate::manifest::{Dependency, Manifest};
use crate::messages::Messages;
use crate::{TARGET, digest, host, stamp};

const DEVICE_CRATE: &str = "ptxlink-device";

/// What the last build that succeeded has found out.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Choice {
    /// The dependencies that the library names.
    named: BTreeSet<String>,
    /// The `version` of each one that looked like a library of kernels, but needs `std`.
    host_only: BTreeSet<String>,
}

#[derive(PartialEq)]
enum Role {
    /// The device crate, or one that is listed for the GPU alone.
    Always,
    /// It uses the device crate and makes no image, so any kernels in it belong in this one.
    Kernels,
    IfNamed,
}

struct Candidate {
    dependency: Dependency,
    role: Role,
    /// The name of its crate, as far as that can be known without fetching it.
    name: String,
    /// Differs once it may have become `no_std`.
    version: String,
}

pub(crate) struct Selection<'a> {
    lock: &'a Lock,
    candidates: Vec<Candidate>,
    pub choice: Choice,
    /// Those of `choice.named` that rustc has not asked for in this build.
    remembered: BTreeSet<String>,
    /// Files on which the choice depends, though the build does not read them.
    pub inputs: Vec<PathBuf>,
}

impl<'a> Selection<'a> {
    pub fn new(manifest: &Manifest, lock: &'a Lock, mut choice: Choice) -> Self {
        let (mut candidates, mut inputs) = (Vec::new(), Vec::new());
        for dependency in manifest.dependencies() {
            if !gpu_has(dependency.platform.as_deref()) {
                continue;
            }
            let role = role(&dependency, lock);
            let local = dependency
                .folder()
                .and_then(|folder| Manifest::read(folder).ok());
            let name = match &local {
                Some(local) if !dependency.table.contains_key("package") => local.library(),
                _ => dependency.key.clone(),
            };
            let mut version = String::new();
            if role == Role::Kernels {
                let files: Vec<_> = local
                    .iter()
                    .flat_map(|m| [m.path(), m.library_path()])
                    .collect();
                let identities: Vec<_> = files.iter().map(|file| stamp::identity(file)).collect();
                version = digest((
                    dependency.table.to_string(),
                    &lock.text,
                    host::features(),
                    identities,
                ));
                inputs.extend(files);
            }
            candidates.push(Candidate {
                dependency,
                role,
                name,
                version,
            });
        }
        choice
            .host_only
            .retain(|version| candidates.iter().any(|c| c.version == *version));
        let remembered = choice.named.clone();
        Self {
            lock,
            candidates,
            choice,
            remembered,
            inputs,
        }
    }

    pub fn dependencies(&self) -> Vec<&Dependency> {
        let is_chosen = |key| {
            self.candidates
                .iter()
                .any(|c| c.dependency.key == key && self.has(c))
        };
        let all = self.candidates.iter().map(|c| &c.dependency);
        all.filter(|dependency| is_chosen(&*dependency.key))
            .collect()
    }

    fn has(&self, candidate: &Candidate) -> bool {
        self.choice.named.contains(&candidate.dependency.key) || self.has_unnamed(candidate)
    }

    fn has_unnamed(&self, candidate: &Candidate) -> bool {
        match candidate.role {
            Role::Always => true,
            Role::Kernels => !self.choice.host_only.contains(&candidate.version),
            Role::IfNamed => false,
        }
    }

    /// Learns from a run of cargo. It returns whether the choice has changed, and another is needed.
    pub fn revise(&mut self, messages: &Messages) -> bool {
        let (missing, unused) = (self.keys(&messages.unresolved), self.keys(&messages.unused));
        let named = &mut self.choice.named;
        if !missing.is_subset(named) {
            named.extend(missing);
            return true;
        }
        // After a dependency's failure, rustc has had no chance to say that it is unused.
        let doubted = if messages.failed_dependencies.is_empty() {
            &unused
        } else {
            &*named
        };
        let dropped = &self.remembered & doubted;
        if !dropped.is_empty() {
            (*named, self.remembered) = (&*named - &dropped, &self.remembered - &dropped);
            return true;
        }
        let needs_std = |c: &&Candidate| {
            let package = self.lock.direct(c.dependency.package());
            let mut names = messages.host_dependencies.iter();
            c.role == Role::Kernels
                && package.is_some_and(|p| names.any(|name| self.lock.reaches(p, name)))
        };
        let versions: BTreeSet<_> = self
            .candidates
            .iter()
            .filter(needs_std)
            .map(|c| c.version.clone())
            .collect();
        let is_news = !versions.is_subset(&self.choice.host_only);
        self.choice.host_only.extend(versions);
        is_news
    }

    /// Returns the keys of the dependencies that these crates' names may stand for.
    fn keys(&self, names: &BTreeSet<String>) -> BTreeSet<String> {
        let find = |name: &String| {
            let exact = self
                .candidates
                .iter()
                .find(|c| c.name.replace('-', "_") == *name);
            exact.or_else(|| self.candidates.iter().find(|c| bare(&c.name) == bare(name)))
        };
        let found = names
            .iter()
            .filter_map(find)
            .filter(|c| !self.has_unnamed(c));
        found.map(|c| c.dependency.key.clone()).collect()
    }
}

/// Returns what a package's name has in common with its crate's, as `md-5` has with `md5`.
fn bare(name: &str) -> String {
    let name = name.trim_start_matches("rust-").trim_end_matches("-rs");
    name.replace(['-', '_'], "")
}

fn role(dependency: &Dependency, lock: &Lock) -> Role {
    let package = lock.direct(dependency.package());
    let uses = |name| package.is_some_and(|p| lock.dependencies(p).any(|d| d.name == name));
    if dependency.package() == DEVICE_CRATE || !host::has(dependency.platform.as_deref()) {
        Role::Always
    } else if uses(DEVICE_CRATE) && !uses(env!("CARGO_PKG_NAME")) {
        Role::Kernels
    } else {
        Role::IfNamed
    }
}

fn gpu_has(platform: Option<&str>) -> bool {
    let pairs = [
        ("panic", "abort"),
        ("target_abi", ""),
        ("target_arch", "nvptx64"),
        ("target_endian", "little"),
        ("target_env", ""),
        ("target_os", "cuda"),
        ("target_pointer_width", "64"),
        ("target_vendor", "nvidia"),
    ];
    let atomics = ["8", "16", "32", "64", "ptr"].map(|width| ("target_has_atomic", width));
    let cfgs = pairs
        .iter()
        .chain(&atomics)
        .map(|&(key, value)| Cfg::KeyPair(key.into(), value.into()));
    host::matches(platform, TARGET, &cfgs.collect::<Vec<_>>())
}
