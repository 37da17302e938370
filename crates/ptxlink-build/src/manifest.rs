//! Reads a package's `Cargo.toml`. `cargo metadata` refuses a package that is vendored in a workspace.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::{Error, Result};

pub(crate) struct Manifest {
    pub folder: PathBuf,
    pub table: Table,
    /// The folder of its workspace, which may be its own.
    pub root: PathBuf,
    pub root_table: Table,
}

/// An entry of `[dependencies]`, with what it inherits filled in and its path made absolute.
pub(crate) struct Dependency {
    pub key: String,
    /// The `cfg(...)` or the target that it is listed under.
    pub platform: Option<String>,
    pub table: Table,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let folder = real_path(folder)?;
        let table = read_table(&folder.join("Cargo.toml"))?;
        let (root, root_table) = match text(&table, &["package", "workspace"]) {
            Some(root) => {
                let root = real_path(&folder.join(root))?;
                let table = read_table(&root.join("Cargo.toml"))?;
                (root, table)
            }
            None => workspace_above(&folder).unwrap_or_else(|| (folder.clone(), table.clone())),
        };
        Ok(Self {
            folder,
            table,
            root,
            root_table,
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }

    /// Returns a field of `[package]`.
    pub fn field(&self, name: &str) -> Option<&Value> {
        let own = get(&self.table, &["package", name])?;
        match own.get("workspace") {
            Some(_) => get(&self.root_table, &["workspace", "package", name]),
            None => Some(own),
        }
    }

    pub fn name(&self) -> &str {
        text(&self.table, &["package", "name"]).unwrap_or_default()
    }

    /// Returns the name of the library's crate.
    pub fn library(&self) -> String {
        let name = text(&self.table, &["lib", "name"]);
        name.unwrap_or(self.name()).replace('-', "_")
    }

    /// Returns the library's first source file.
    pub fn library_path(&self) -> PathBuf {
        let path = text(&self.table, &["lib", "path"]);
        self.folder.join(path.unwrap_or("src/lib.rs"))
    }

    /// Returns each feature, and what it turns on.
    pub fn features(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &str>)> {
        let features = entries(self.table.get("features"));
        features.map(|(name, list)| (name.as_str(), strings(Some(list))))
    }

    /// Returns those of the library, for every target.
    pub fn dependencies(&self) -> Vec<Dependency> {
        let targets = entries(self.table.get("target"));
        let lists = targets.map(|(platform, lists)| (Some(platform), lists.get("dependencies")));
        let mut all = Vec::new();
        for (platform, list) in [(None, self.table.get("dependencies"))]
            .into_iter()
            .chain(lists)
        {
            all.extend(entries(list).map(|(key, entry)| Dependency {
                key: key.clone(),
                platform: platform.cloned(),
                table: self.inherit(key, entry),
            }));
        }
        all
    }

    fn inherit(&self, key: &str, entry: &Value) -> Table {
        let mut own = detailed(entry, &self.folder);
        let inherited = get(&self.root_table, &["workspace", "dependencies", key]);
        let (Some(_), Some(inherited)) = (own.remove("workspace"), inherited) else {
            return own;
        };
        let mut table = detailed(inherited, &self.root);
        // A member can add to the workspace's features, but cannot take the default ones away.
        let features = strings(table.get("features")).chain(strings(own.get("features")));
        own.insert("features".into(), features.collect::<Vec<_>>().into());
        own.retain(|key, value| key != "default-features" || value.as_bool() == Some(true));
        table.extend(own);
        table
    }

    /// Returns the features that this package, with its own `active` ones, asks of a dependency.
    /// An optional dependency that is off has none.
    pub fn features_of(
        &self,
        dependency: &Dependency,
        active: &[String],
    ) -> Option<BTreeSet<String>> {
        let Dependency { key, table, .. } = dependency;
        let flag = |name| table.get(name).and_then(Value::as_bool);
        let mut is_on = !dependency.is_optional() || active.contains(key);
        let mut features: BTreeSet<_> = strings(table.get("features")).collect();
        features.extend((flag("default-features") != Some(false)).then_some("default"));
        let lists = self
            .features()
            .filter(|(name, _)| active.iter().any(|a| a == name));
        for entry in lists.flat_map(|(_, list)| list) {
            if dependency_in(entry) == Some(key) {
                is_on |= !entry.contains("?/");
                features.extend(entry.split_once('/').map(|(_, feature)| feature));
            }
        }
        is_on.then(|| features.into_iter().map(str::to_owned).collect())
    }
}

impl Dependency {
    pub fn package(&self) -> &str {
        text(&self.table, &["package"]).unwrap_or(&self.key)
    }

    pub fn is_optional(&self) -> bool {
        self.table.get("optional") == Some(&Value::Boolean(true))
    }

    pub fn folder(&self) -> Option<&Path> {
        text(&self.table, &["path"]).map(Path::new)
    }
}

/// Returns the dependency in a feature's entry such as `dep:libm` or `glam?/libm`.
pub(crate) fn dependency_in(entry: &str) -> Option<&str> {
    let with_feature = entry
        .split_once('/')
        .map(|(key, _)| key.trim_end_matches('?'));
    with_feature.or(entry.strip_prefix("dep:"))
}

/// Returns a dependency's entry as a table that means the same in any folder.
pub(crate) fn detailed(entry: &Value, folder: &Path) -> Table {
    let Some(mut table) = entry.as_table().cloned() else {
        return Table::from_iter([("version".into(), entry.clone())]);
    };
    if let Some(Value::String(path)) = table.get_mut("path") {
        *path = folder.join(&path).to_string_lossy().into_owned();
    }
    if let Some(value) = table.remove("default_features") {
        table.insert("default-features".into(), value);
    }
    table
}

/// Finds a package's workspace as cargo does: the nearest that does not exclude it.
fn workspace_above(folder: &Path) -> Option<(PathBuf, Table)> {
    let mut roots = folder
        .ancestors()
        .take_while(|root| !root.ends_with("target/package"));
    roots.find_map(|root| {
        let table = read_table(&root.join("Cargo.toml")).ok()?;
        let workspace = table.get("workspace")?;
        let lists =
            |key| strings(workspace.get(key)).any(|path| folder.starts_with(root.join(path)));
        let is_member = lists("members") || !lists("exclude");
        is_member.then(|| (root.to_owned(), table))
    })
}

/// Resolves links and `..`. On Windows that would give a form of path that cargo does not take.
pub(crate) fn real_path(path: &Path) -> Result<PathBuf> {
    let real = if cfg!(windows) {
        std::path::absolute(path)
    } else {
        fs::canonicalize(path)
    };
    real.map_err(|e| Error::io("find", path, e))
}

pub(crate) fn read_table(path: &Path) -> Result<Table> {
    let text = fs::read_to_string(path).map_err(|e| Error::io("read", path, e))?;
    (text.parse()).map_err(|e| Error::new(format!("cannot read {}: {e}", path.display())))
}

pub(crate) fn get<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter()
        .try_fold(table.get(*first)?, |value, key| value.get(key))
}

pub(crate) fn text<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a str> {
    get(table, keys)?.as_str()
}

pub(crate) fn entries(table: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten()
}

fn strings(array: Option<&Value>) -> impl Iterator<Item = &str> {
    let values = array.and_then(Value::as_array).into_iter().flatten();
    values.filter_map(Value::as_str)
}
