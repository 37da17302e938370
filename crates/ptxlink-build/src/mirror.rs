//! Writes, in `OUT_DIR`, a package that stands for the script's own in the GPU's build.
//!
//! It has the same library and features, and the host's versions, patches and profiles, but only
//! some of the dependencies and none of the build script. Cargo keeps its lock file there too.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::Builder;
use crate::error::{Error, Result};
use crate::lock::{self, Lock};
use crate::manifest::{self, Dependency, Manifest, dependency_in, entries};

/// The fields of `[package]` that a compilation can see.
const FIELDS: [&str; 9] = [
    "authors",
    "description",
    "edition",
    "homepage",
    "license",
    "name",
    "repository",
    "rust-version",
    "version",
];

pub(crate) struct Mirror<'a> {
    pub builder: &'a Builder,
    pub manifest: &'a Manifest,
    pub lock: &'a Lock,
    pub out_dir: &'a Path,
}

impl Mirror<'_> {
    pub fn write(&self, folder: &Path, dependencies: &[&Dependency]) -> Result<()> {
        let mut top = self.workspace()?;
        let fields = FIELDS
            .iter()
            .filter_map(|&name| Some((name.to_owned(), self.manifest.field(name)?.clone())));
        top.insert("package".into(), fields.collect::<Table>().into());
        let library = table_at(&mut top, &["lib"]);
        library.insert("name".into(), self.manifest.library().into());
        library.insert("path".into(), path_value(&self.manifest.library_path()));
        top.insert("features".into(), self.features(dependencies).into());
        for dependency in dependencies {
            let list = table_at(&mut top, &["dependencies"]);
            add(list, &dependency.key, self.source(dependency));
        }
        if let Some(features) = self.manifest.table.get("cargo-features") {
            top.insert("cargo-features".into(), features.clone());
        }
        fs::create_dir_all(folder).map_err(|e| Error::io("create", folder, e))?;
        update(&folder.join("Cargo.toml"), &top.to_string())?;
        update(&folder.join("build.rs"), &self.script())?;
        if self.lock.text.is_empty() {
            return Ok(());
        }
        update(&folder.join("Cargo.lock"), &self.lock.text)
    }

    /// Returns what cargo takes from the root of the workspace that it is building.
    fn workspace(&self) -> Result<Table> {
        let root = manifest::read_table(&self.lock.folder.join("Cargo.toml"))?;
        let mut top = Table::new();
        table_at(&mut top, &["workspace"]).insert("resolver".into(), "3".into());
        // A library may name a profile that only its own manifest has.
        for table in [&self.manifest.root_table, &root] {
            for (name, profile) in entries(table.get("profile")) {
                table_at(&mut top, &["profile"]).insert(name.clone(), profile.clone());
            }
        }
        let patches =
            entries(root.get("patch")).map(|(source, list)| (vec!["patch", source], Some(list)));
        for (keys, list) in patches.chain([(vec!["replace"], root.get("replace"))]) {
            for (key, entry) in entries(list) {
                let entry = manifest::detailed(entry, &self.lock.folder);
                table_at(&mut top, &keys).insert(key.clone(), entry.into());
            }
        }
        self.patch_siblings(&mut top);
        Ok(top)
    }

    /// `cargo package --workspace` verifies a package against others that no registry has yet.
    fn patch_siblings(&self, top: &mut Table) {
        let folder = &self.manifest.folder;
        let Some(packaged) = folder.parent().filter(|_| lock::is_being_verified(folder)) else {
            return;
        };
        for package in &self.lock.packages {
            let sibling = packaged.join(format!("{}-{}", package.name, package.version));
            let Some(source) = package.source.as_ref().filter(|_| sibling.is_dir()) else {
                continue;
            };
            let registry = source.strip_prefix("registry+").unwrap_or(source);
            let entry = Table::from_iter([("path".into(), path_value(&sibling))]);
            table_at(top, &["patch", registry]).insert(package.name.clone(), entry.into());
        }
    }

    /// Returns all the features, less what they ask of the dependencies that are left out.
    fn features(&self, kept: &[&Dependency]) -> Table {
        let is_kept = |key: &str| kept.iter().any(|d| d.key == key);
        // One that is optional on the host need not be on the GPU.
        let is_optional =
            |key: &str| is_kept(key) && kept.iter().all(|d| d.key != key || d.is_optional());
        let mut features = Table::new();
        // An optional dependency is also a feature.
        for listed in self.manifest.dependencies() {
            if listed.is_optional() && !is_optional(&listed.key) {
                features.insert(listed.key, Value::Array(Vec::new()));
            }
        }
        for (name, list) in self.manifest.features() {
            let list = list.filter_map(|entry| match dependency_in(entry) {
                Some(key) if !is_optional(key) => {
                    (is_kept(key) && entry.contains('/')).then(|| entry.replace('?', ""))
                }
                _ => Some(entry.to_owned()),
            });
            features.insert(name.into(), list.collect::<Vec<_>>().into());
        }
        features
    }

    /// In a package from git, a path means the same repository. Once vendored, it leads nowhere.
    fn source(&self, dependency: &Dependency) -> Table {
        let mut table = dependency.table.clone();
        let locked = self.lock.direct(dependency.package());
        let url = locked.and_then(|p| p.source.as_ref()?.strip_prefix("git+"));
        let is_from_git = self.lock.own().is_some_and(|own| own.source.is_some());
        if let (true, Some(url)) = (is_from_git && table.contains_key("path"), url) {
            let url = url.split('#').next().unwrap_or(url);
            let (url, query) = url.split_once('?').unwrap_or((url, ""));
            table.remove("path");
            table.insert("git".into(), url.into());
            table.extend(
                query
                    .split_once('=')
                    .map(|(kind, name)| (kind.to_owned(), decode(name).into())),
            );
        }
        table
    }

    /// Returns a build script that gives the library what it has on the host.
    fn script(&self) -> String {
        let variables = [
            ("CARGO_MANIFEST_DIR", &*self.manifest.folder),
            ("CARGO_MANIFEST_PATH", &self.manifest.path()),
            ("OUT_DIR", self.out_dir),
        ];
        let mut lines = vec!["cargo::rerun-if-changed=build.rs".to_owned()];
        lines.extend(
            variables.map(|(name, path)| format!("cargo::rustc-env={name}={}", path.display())),
        );
        lines.extend_from_slice(&self.builder.instructions);
        format!(
            "fn main() {{ println!(\"{{}}\", {:?}); }}\n",
            lines.join("\n")
        )
    }
}

/// Adds a dependency, which may have been listed under several platforms with different features.
fn add(list: &mut Table, key: &str, mut entry: Table) {
    if let Some(Value::Table(earlier)) = list.remove(key) {
        let both = [&earlier, &entry];
        let features = both.iter().filter_map(|t| t.get("features")?.as_array());
        let features: Vec<_> = features.flatten().cloned().collect();
        let all_say = |key, value| {
            both.iter()
                .all(|t| t.get(key) == Some(&Value::Boolean(value)))
        };
        let (is_optional, has_defaults) = (
            all_say("optional", true),
            !all_say("default-features", false),
        );
        entry.insert("features".into(), features.into());
        entry.insert("optional".into(), is_optional.into());
        entry.insert("default-features".into(), has_defaults.into());
    }
    list.insert(key.to_owned(), entry.into());
}

/// Undoes the escapes with which a lock file writes a branch such as `fix%2Fsum`.
fn decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        bytes.extend(
            u8::from_str_radix(digits, 16)
                .into_iter()
                .chain(rest.bytes()),
        );
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn table_at<'a>(top: &'a mut Table, keys: &[&str]) -> &'a mut Table {
    keys.iter().fold(top, |table, &key| {
        let value = table.entry(key).or_insert_with(|| Table::new().into());
        value
            .as_table_mut()
            .expect("only tables are put under these keys")
    })
}

fn path_value(path: &Path) -> Value {
    path.to_string_lossy().into_owned().into()
}

/// Writes a file unless it has that text, since cargo goes by its date.
fn update(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::write(path, text).map_err(|e| Error::io("write", path, e))
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_a_branch() {
        assert_eq!(super::decode("fix%2Fsum%c3%a9"), "fix/sum\u{e9}");
    }
}
