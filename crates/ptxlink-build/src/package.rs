//! Says which package has the kernels, and how the host's build is related to it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Builder;
use crate::error::{Error, Result};
use crate::host::{self, Invocation};
use crate::lock::Lock;
use crate::manifest::{self, Manifest};
use crate::watch::Watch;

pub(crate) struct Package {
    pub manifest: Manifest,
    /// Whether it is the package whose build script this is.
    pub is_own: bool,
    pub lock: Lock,
    /// Its features in the host's build, if that is known to compile it.
    pub host_features: Option<BTreeSet<String>>,
}

impl Package {
    pub fn find(
        builder: &Builder,
        invocation: &Invocation,
        out_dir: &Path,
        watch: &mut Watch,
    ) -> Result<Self> {
        if !builder.path.join("Cargo.toml").is_file() {
            let message = format!("{} has no Cargo.toml", builder.path.display());
            return Err(Error::new(message).help(
                "give \".\", or the kernel crate's folder relative to the one that holds build.rs",
            ));
        }
        watch.file_alone(&builder.path.join("Cargo.toml"));
        let manifest = Manifest::read(&builder.path)?;
        if manifest.name().is_empty() || !manifest.library_path().is_file() {
            let message = format!("{} describes no library", manifest.path().display());
            return Err(Error::new(message).help("put the kernels in src/lib.rs of that package"));
        }
        let host = Manifest::read(Path::new(&host::variable("CARGO_MANIFEST_DIR")))?;
        watch.file_alone(&host.path());
        watch.file_alone(&host.root.join("Cargo.toml"));
        let is_own = host.folder == manifest.folder;
        let host_features = match is_own {
            true => Some(host::features().into_iter().collect()),
            false => asked_by(&host, &manifest),
        };
        let lock = Lock::find(invocation, &host.folder, out_dir);
        Ok(Self {
            manifest,
            is_own,
            lock,
            host_features,
        })
    }

    /// Whether the host's program may call the `launch` of its kernels.
    pub fn may_be_launched(&self) -> bool {
        let is_reached = |own| self.lock.reaches(own, self.manifest.name());
        self.host_features.is_some() || self.lock.own().is_some_and(is_reached)
    }

    /// Returns the features for the GPU.
    pub fn gpu_features(&self, builder: &Builder) -> BTreeSet<String> {
        let mut features = match (builder.default_features, &self.host_features) {
            (None, Some(same)) => same.clone(),
            (Some(false), _) => BTreeSet::new(),
            _ => BTreeSet::from(["default".to_owned()]),
        };
        features.extend(builder.features.iter().cloned());
        features
    }
}

/// Returns the features that the host's manifest asks of a package, if it depends on it.
fn asked_by(host: &Manifest, package: &Manifest) -> Option<BTreeSet<String>> {
    let is_package = |folder| manifest::real_path(folder).is_ok_and(|real| real == package.folder);
    let (all, active) = (host.dependencies(), host::features());
    let entries = all
        .iter()
        .filter(|d| d.folder().is_some_and(is_package) && host::has(d.platform.as_deref()));
    entries
        .filter_map(|d| host.features_of(d, &active))
        .reduce(|a, b| &a | &b)
}
