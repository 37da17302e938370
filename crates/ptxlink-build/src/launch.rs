//! Links the image into the host's program, where each kernel's `launch` finds it by a symbol.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::{archive, digest, host};

/// Tells `#[kernel]` the symbol of the image, in a package that makes its own.
pub(crate) const IMAGE_VARIABLE: &str = "PTXLINK_IMAGE";
/// Followed by a kernel's name, it tells `#[kernel]` which layouts the GPU's compilation found.
pub(crate) const LAYOUT_PREFIX: &str = "PTXLINK_LAYOUT_";

/// Variables that start with [`LAYOUT_PREFIX`], and their values.
pub(crate) type Layouts = Vec<(String, String)>;

/// What `ptxlink --manifest` writes.
#[derive(Deserialize)]
pub(crate) struct Contents {
    items: Vec<Item>,
}

/// A kernel or a constant.
#[derive(Deserialize)]
struct Item {
    name: String,
    #[serde(rename = "crate")]
    krate: String,
    layout: String,
    cooperative: bool,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read(path).map_err(|e| Error::io("read", path, e))?;
        serde_json::from_slice(&text).map_err(|e| Error::io("read", path, e.into()))
    }

    /// Returns the variables that have the host's compilation of some crates check their layouts.
    pub fn layouts(&self, has_crate: impl Fn(&str) -> bool) -> Layouts {
        let items = self
            .items
            .iter()
            .filter(|item| !item.layout.is_empty() && has_crate(&item.krate));
        items
            .map(|item| (format!("{LAYOUT_PREFIX}{}", item.name), item.layout.clone()))
            .collect()
    }

    /// Has cargo link the image. `own` is the script's own library, if the image was made from that.
    pub fn link(&self, image: &[u8], own: Option<&str>, out_dir: &Path, name: &str) -> Result<()> {
        // Of a script's several builds of one crate, the first is the one that is launched.
        static LINKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

        let mut linked = LINKED.lock().unwrap_or_else(|e| e.into_inner());
        let crates = own
            .into_iter()
            .chain(self.items.iter().map(|item| &*item.krate));
        let crates: Vec<_> = crates
            .filter(|&krate| linked.insert(krate.to_owned()))
            .collect();
        if crates.is_empty() {
            return Ok(());
        }
        // The folder's name tells this package from any other, and from its other versions, wherever it is built.
        let unit = out_dir.parent().and_then(Path::file_name);
        let id = format!("{}_{}", name.replace('-', "_"), digest(unit));
        let others = crates.iter().copied().filter(|&krate| Some(krate) != own);
        let symbols: Vec<_> = [&*id].into_iter().chain(others).map(symbol).collect();

        let library = match &*host::variable("CARGO_CFG_TARGET_ENV") {
            "msvc" => format!("ptxlink_{id}.lib"),
            _ => format!("libptxlink_{id}.a"),
        };
        // Cargo adds the folder to the search paths of the program, so nothing else is in it.
        let folder = out_dir.join("ptxlink/native.libraries");
        let bytes = archive::holding(&self.with_table(image), &symbols)?;
        let written =
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(library), bytes));
        written.map_err(|e| Error::io("write in", &folder, e))?;
        println!("cargo::rustc-link-search=native={}", folder.display());
        // The crates that use the symbols may come after this one on the host linker's command line.
        println!("cargo::rustc-link-lib=static:+whole-archive=ptxlink_{id}");
        if let Some(own) = own.filter(|own| crates.contains(own)) {
            println!("cargo::rustc-env={IMAGE_VARIABLE}={}", symbols[0]);
            for (name, layout) in self.layouts(|krate| krate == own) {
                println!("cargo::rustc-env={name}={layout}");
            }
        }
        Ok(())
    }

    /// Returns the lengths of the image and of a table of its contents, and then the two.
    fn with_table(&self, image: &[u8]) -> Vec<u8> {
        let line = |item: &Item| {
            let layout = if item.layout.is_empty() {
                "-"
            } else {
                &item.layout
            };
            let flags = if item.cooperative { "cooperative" } else { "-" };
            format!("{} {layout} {flags}\n", item.name)
        };
        let table: String = self.items.iter().map(line).collect();
        let [first, second] = [image.len(), table.len()].map(|n| (n as u64).to_le_bytes());
        [&first, &second, image, table.as_bytes()].concat()
    }
}

/// Gives the package's source its variable in a compilation that has no image.
pub(crate) fn name_absent_image() {
    println!(
        "cargo::rustc-env={IMAGE_VARIABLE}={}",
        symbol("that_was_not_built")
    );
}

fn symbol(name: &str) -> String {
    format!("__ptxlink_image_{name}")
}
