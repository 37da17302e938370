//! Records what the last build was made from, to catch the changes that the kernels' cargo misses.
//!
//! Cargo knows nothing of the linker's own inputs. It takes a source for unchanged
//! unless its date is later than the last build, which that of a file from an archive seldom is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::selection::Choice;

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Stamp {
    /// The files and folders that cargo watches by date.
    pub sources: BTreeSet<PathBuf>,
    /// The files that only the linker reads.
    pub linked: BTreeSet<PathBuf>,
    /// The variables that build scripts watch.
    pub variables: BTreeSet<String>,
    /// The dependencies that were compiled, in a build of the script's own package.
    pub choice: Choice,
    /// The rlibs that rustc would not have given to the linker.
    pub archives: BTreeSet<PathBuf>,
    identities: BTreeMap<String, String>,
}

impl Stamp {
    /// Empties `work` unless cargo can be trusted to bring it up to date, and returns its stamp.
    /// That is off the disk until it is saved, so what an interrupted build leaves is not trusted.
    pub fn take(work: &Path) -> Result<Self> {
        let path = path(work);
        let text = fs::read(&path).unwrap_or_default();
        if let (Ok(stamp), Some(saved)) = (serde_json::from_slice::<Self>(&text), modified(&path))
            && stamp.holds(saved)
        {
            return remove(&path).map(|()| stamp);
        }
        remove(work)?;
        fs::create_dir_all(work).map_err(|e| Error::io("create", work, e))?;
        Ok(Self::default())
    }

    /// Saves the stamp of a build that began at `start`.
    pub fn save(&mut self, work: &Path, start: SystemTime) -> Result<()> {
        // The linker may have read such a file before it was edited.
        let mut dates = self.linked.iter().filter_map(|file| modified(file));
        if dates.any(|date| start < date && date < SystemTime::now()) {
            return Ok(());
        }
        self.identities = self.files().map(|f| (key(&f), identity(&f))).collect();
        let path = path(work);
        let text = serde_json::to_vec(self).map_err(|e| Error::io("write", &path, e.into()))?;
        fs::write(&path, text).map_err(|e| Error::io("write", &path, e))
    }

    fn holds(&self, saved: SystemTime) -> bool {
        let mut gone = self.identities.clone();
        let noticed = self.files().collect::<BTreeSet<_>>().iter().all(|file| {
            gone.remove(&key(file)) == Some(identity(file))
                || !self.linked.contains(file) && modified(file) > Some(saved)
        });
        noticed && gone.is_empty()
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let walks = self.sources.iter().chain(&self.linked).map(WalkDir::new);
        let entries = walks.flat_map(|walk| walk.follow_links(true)).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(walkdir::DirEntry::into_path)
    }
}

/// Tells a file from any other, and from what it was before it was written to.
pub(crate) fn identity(path: &Path) -> String {
    let Ok(file) = fs::metadata(path) else {
        return String::new();
    };
    // No archiver can set the time of change, as they do that of modification.
    #[cfg(unix)]
    let own = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let own = file.created().ok();
    format!("{} {:?} {own:?}", file.len(), file.modified().ok())
}

/// Removes a file or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let result = match path.is_dir() {
        true => fs::remove_dir_all(path),
        false => fs::remove_file(path),
    };
    match result {
        Err(e) if e.kind() != io::ErrorKind::NotFound => Err(Error::io("remove", path, e)),
        _ => Ok(()),
    }
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|m| m.modified()).ok()
}

fn key(file: &Path) -> String {
    file.to_string_lossy().into_owned()
}

fn path(work: &Path) -> PathBuf {
    work.join("stamp.json")
}
