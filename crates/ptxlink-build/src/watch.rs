//! Has the host's cargo run the build script again when an input may have changed.
//!
//! Cargo looks only for a date that is later than the last run. A file from an archive keeps its
//! own, and so does the file behind a link that is pointed elsewhere. But the folder that gets the
//! file has a new date, and so has the link, and cargo sees both when it is given a folder to scan.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::error::{Error, Result};

/// The most entries in a folder that cargo is to scan before every build. It is enough for a toolkit.
const LARGEST_SCAN: usize = 50_000;

/// The most links in a chain, as in Linux.
const LONGEST_CHAIN: usize = 40;

pub(crate) struct Watch {
    out_dir: PathBuf,
    paths: BTreeSet<PathBuf>,
    absent: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
    /// The folders that have been looked at, whether or not they can be scanned.
    tried: BTreeSet<PathBuf>,
}

impl Watch {
    pub fn new(out_dir: &Path) -> Self {
        Self {
            out_dir: fs::canonicalize(out_dir).unwrap_or_else(|_| out_dir.to_owned()),
            paths: BTreeSet::new(),
            absent: BTreeSet::new(),
            variables: BTreeSet::new(),
            tried: BTreeSet::new(),
        }
    }

    pub fn variable(&mut self, name: impl Into<String>) {
        self.variables.insert(name.into());
    }

    /// Watches a source, which may be a folder, or may not exist yet.
    pub fn source(&mut self, path: &Path) {
        // What the script itself has written is always newer than its start.
        if fs::canonicalize(path).is_ok_and(|real| real.starts_with(&self.out_dir)) {
            return;
        }
        if path.is_dir() {
            self.paths.insert(path.to_owned());
        }
        self.file(path);
    }

    /// Watches a file, the folder that holds it, and the links that lead to it.
    pub fn file(&mut self, path: &Path) {
        self.file_alone(path);
        self.follow(path, LONGEST_CHAIN);
    }

    /// Watches only a file's own date, for one whose folder has much else in it.
    pub fn file_alone(&mut self, path: &Path) {
        if path.is_file() {
            self.paths.insert(path.to_owned());
        } else if !path.exists() {
            self.absent.insert(path.to_owned());
        }
    }

    fn follow(&mut self, path: &Path, links_left: usize) {
        if let (true, Some(folder)) = (path.is_file(), path.parent()) {
            self.folder(folder);
        }
        for step in path.ancestors() {
            // A link at the root, such as /lib, is part of the system's layout.
            let folder = step.parent().filter(|folder| folder.parent().is_some());
            if let (Ok(target), Some(folder), 1..) = (fs::read_link(step), folder, links_left) {
                if step.is_dir() {
                    self.folder(step);
                }
                self.follow(&folder.join(target), links_left - 1);
            }
        }
    }

    /// Watches all that is in a folder, unless that is too much, or builds and git write there.
    pub fn folder(&mut self, folder: &Path) {
        let is_scanned = folder.ancestors().any(|above| self.paths.contains(above));
        if is_scanned || !self.tried.insert(folder.to_owned()) {
            return;
        }
        let is_quiet = |(count, entry): (usize, walkdir::DirEntry)| {
            let is_root = count == 0 || entry.path_is_symlink();
            let holds_build = is_root
                && fs::canonicalize(entry.path()).is_ok_and(|real| self.out_dir.starts_with(real));
            let is_busy = [".git", "CACHEDIR.TAG"]
                .iter()
                .any(|&n| entry.file_name() == n);
            count < LARGEST_SCAN && !holds_build && !is_busy
        };
        let entries = WalkDir::new(folder).follow_links(true).into_iter();
        if folder.is_dir() && entries.flatten().enumerate().all(is_quiet) {
            self.paths.insert(folder.to_owned());
        }
    }

    pub fn tell_cargo(self) -> Result<()> {
        static BUILDS: AtomicUsize = AtomicUsize::new(0);

        let number = BUILDS.fetch_add(1, Ordering::Relaxed);
        let links = &self.out_dir.join(format!("ptxlink/absent.{number}"));
        self.link_absent(links)
            .map_err(|e| Error::io("write", links, e))?;
        let scanned = |path: &&PathBuf| path.ancestors().skip(1).any(|p| self.paths.contains(p));
        // A scan does not see that a link has lost its target.
        let paths = self.paths.iter().filter(|p| p.is_file() || !scanned(p));
        for path in paths.chain([links]) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        for name in &self.variables {
            println!("cargo::rerun-if-env-changed={name}");
        }
        Ok(())
    }

    /// Cargo takes a missing path for one that has changed, but a scan passes over a link to one.
    /// So a folder of such links is out of date just when one of the files appears.
    fn link_absent(&self, links: &Path) -> io::Result<()> {
        if links.exists() {
            fs::remove_dir_all(links)?;
        }
        fs::create_dir_all(links)?;
        for (number, path) in self.absent.iter().enumerate() {
            let link = links.join(number.to_string());
            #[cfg(unix)]
            std::os::unix::fs::symlink(path, &link)?;
            // Windows lets few users make links.
            #[cfg(windows)]
            if std::os::windows::fs::symlink_file(path, &link).is_err() {
                break;
            }
        }
        // The folder itself must not look new.
        backdate(links, SystemTime::UNIX_EPOCH + Duration::from_secs(1))
    }
}

/// Sets the date of a file or a folder.
pub(crate) fn backdate(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(windows)]
    {
        use std::os::windows::fs::OpenOptionsExt;
        const WRITE_ATTRIBUTES: u32 = 0x100;
        const BACKUP_SEMANTICS: u32 = 0x0200_0000; // without which no folder opens
        options
            .access_mode(WRITE_ATTRIBUTES)
            .custom_flags(BACKUP_SEMANTICS);
    }
    options.read(true).open(path)?.set_modified(time)
}
