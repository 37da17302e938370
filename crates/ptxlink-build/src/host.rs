//! What the host's cargo is doing. It tells a build script little of that.

use std::env;
use std::path::{Path, PathBuf};

use cargo_platform::{Cfg, Platform};

use crate::TARGET;

/// Set for the cargo that this crate starts, so that no build script under it starts another.
pub(crate) const NESTED_VARIABLE: &str = "PTXLINK_NESTED";

/// The command line of the host's cargo. It is empty where the system does not show it.
#[derive(Default)]
pub(crate) struct Invocation {
    pub folder: Option<PathBuf>,
    args: Vec<String>,
}

impl Invocation {
    #[cfg(target_os = "linux")]
    pub fn find() -> Self {
        use std::fs;

        let parent = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        let program = |path: PathBuf| fs::canonicalize(path).ok();
        if program(parent.join("exe")) != program(variable("CARGO").into()) {
            return Self::default();
        }
        let line = fs::read(parent.join("cmdline")).unwrap_or_default();
        let line = String::from_utf8_lossy(&line);
        let args = line.split('\0').skip(1).take_while(|&arg| arg != "--");
        Self {
            folder: fs::read_link(parent.join("cwd")).ok(),
            args: args.map(str::to_owned).collect(),
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn find() -> Self {
        Self::default()
    }

    /// Returns each value of a long flag.
    pub fn values(&self, flag: &str) -> impl Iterator<Item = &str> {
        let args = self.args.iter().enumerate();
        args.filter_map(move |(at, arg)| match arg.strip_prefix(flag)? {
            "" => self.args.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        })
    }

    pub fn is_offline(&self) -> bool {
        self.args
            .iter()
            .any(|arg| arg == "--offline" || arg == "--frozen")
    }

    /// Whether it is known to make programs, as `cargo check` does not.
    pub fn links(&self) -> bool {
        let linking = [
            "b", "bench", "build", "install", "package", "publish", "r", "run", "t", "test",
        ];
        let mut args = self.args.iter().map(String::as_str);
        while let Some(arg) = args.next() {
            match arg {
                "--config" | "--color" | "-Z" | "-C" => drop(args.next()),
                flag if flag.starts_with('-') => {}
                subcommand => return linking.contains(&subcommand),
            }
        }
        false
    }

    /// Returns folders that may be in the workspace that is being built, the likeliest first.
    pub fn places(&self, out_dir: &Path) -> Vec<PathBuf> {
        let from_shell = || env::var_os("PWD").map(PathBuf::from);
        let folder = self.folder.clone().or_else(from_shell);
        let named = self.values("--manifest-path").last().and_then(|path| {
            let path = folder.as_ref()?.join(path);
            path.parent()?.canonicalize().ok()
        });
        [named, folder, Some(out_dir.to_owned())]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// Whether this run of the script is itself part of a build of kernels.
pub(crate) fn is_nested() -> bool {
    env::var_os(NESTED_VARIABLE).is_some() || variable("TARGET") == TARGET
}

/// Whether clippy is checking this package. Cargo keeps such a run of the script apart from others.
pub(crate) fn is_clippy() -> bool {
    let wrapper = PathBuf::from(variable("RUSTC_WORKSPACE_WRAPPER"));
    wrapper
        .file_stem()
        .is_some_and(|name| name == "clippy-driver")
}

/// Returns the features of the package whose script this is.
pub(crate) fn features() -> Vec<String> {
    let list = variable("CARGO_CFG_FEATURE");
    list.split_terminator(',').map(str::to_owned).collect()
}

/// Whether a dependency that is listed under a platform is one of the host's.
pub(crate) fn has(platform: Option<&str>) -> bool {
    let mut cfgs = Vec::new();
    for (name, values) in env::vars_os() {
        if let Some(name) = name.to_string_lossy().strip_prefix("CARGO_CFG_") {
            let (name, values) = (name.to_lowercase(), values.to_string_lossy());
            cfgs.extend(
                values
                    .split(',')
                    .map(|value| Cfg::KeyPair(name.clone(), value.to_owned())),
            );
            cfgs.push(Cfg::Name(name));
        }
    }
    matches(platform, &variable("TARGET"), &cfgs)
}

pub(crate) fn matches(platform: Option<&str>, target: &str, cfgs: &[Cfg]) -> bool {
    platform.is_none_or(|text| {
        text.parse()
            .is_ok_and(|p: Platform| p.matches(target, cfgs))
    })
}

/// Returns one of the variables that cargo sets for a build script.
pub(crate) fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cargo(line: &str) -> Invocation {
        let args = line.split(' ').map(str::to_owned).collect();
        Invocation { folder: None, args }
    }

    #[test]
    fn reads_a_command_line() {
        assert!(cargo("-v --config a=1 test").links());
        assert!(!cargo("check -p test").links());
        assert!(!Invocation::default().links());
        let line = cargo("--config a=1 build --config=b=2 --configure");
        assert_eq!(line.values("--config").collect::<Vec<_>>(), ["a=1", "b=2"]);
    }
}
