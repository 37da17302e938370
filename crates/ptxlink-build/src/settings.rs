//! The files and variables from which the kernels' cargo takes its configuration.

use std::env;
use std::path::{Path, PathBuf};

use crate::watch::Watch;

/// The keys of a profile, as variables spell them. Cargo watches a variable only by its whole name.
const PROFILE_KEYS: [&str; 13] = [
    "CODEGEN_BACKEND",
    "CODEGEN_UNITS",
    "DEBUG",
    "DEBUG_ASSERTIONS",
    "INCREMENTAL",
    "INHERITS",
    "LTO",
    "OPT_LEVEL",
    "OVERFLOW_CHECKS",
    "PANIC",
    "SPLIT_DEBUGINFO",
    "STRIP",
    "TRIM_PATHS",
];

/// The other variables that can change what cargo builds.
const VARIABLES: [&str; 11] = [
    "CARGO_BUILD_INCREMENTAL",
    "CARGO_BUILD_RUSTC",
    "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
    "CARGO_BUILD_RUSTC_WRAPPER",
    "CARGO_HOME",
    "CARGO_INCREMENTAL",
    "CARGO_UNSTABLE_BUILD_STD",
    "CARGO_UNSTABLE_BUILD_STD_FEATURES",
    "RUSTC",
    "RUSTC_BOOTSTRAP",
    "RUSTC_WRAPPER",
];

/// A variable of a later cargo is watched once it has been seen.
const PREFIXES: [&str; 2] = ["CARGO_PROFILE_", "CARGO_UNSTABLE_"];

pub(crate) fn watch_variables(watch: &mut Watch, profile: &str) {
    // Every other profile inherits from one of these two.
    for profile in [&profile.to_uppercase().replace('-', "_"), "DEV", "RELEASE"] {
        for key in PROFILE_KEYS {
            watch.variable(format!("CARGO_PROFILE_{profile}_{key}"));
            watch.variable(format!("CARGO_PROFILE_{profile}_BUILD_OVERRIDE_{key}"));
        }
    }
    VARIABLES.into_iter().for_each(|name| watch.variable(name));
    let set = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    set.filter(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        .for_each(|name| watch.variable(name));
}

/// Watches each place where cargo looks for its configuration, whether or not it is there.
/// The host's counts too, since its `[env]` reaches the kernels' cargo through this script.
pub(crate) fn watch_files(watch: &mut Watch, kernels: &Path) {
    let host = env::current_dir().unwrap_or_default();
    let own_home = env::home_dir().map(|home| home.join(".cargo"));
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let above = kernels.ancestors().chain(host.ancestors());
    for folder in above
        .map(|f| f.join(".cargo"))
        .chain(home.clone())
        .chain(own_home.clone())
    {
        for name in ["config.toml", "config"] {
            watch.file_alone(&folder.join(name));
        }
        // Cargo's home also has its downloads. Any other such folder has only what the configuration includes.
        if ![&home, &own_home]
            .iter()
            .any(|h| h.as_ref() == Some(&folder))
        {
            watch.file_alone(&folder);
            watch.folder(&folder);
        }
    }
}
