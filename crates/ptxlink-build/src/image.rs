//! Hands the linked kernels to the host crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::Format;
use crate::error::{Error, Result};

/// Linked kernels. The host needs nothing of this; it is for build scripts that do more.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image {
    /// `NAME.fatbin` or `NAME.ptx` in `OUT_DIR`, as the linker wrote it. It is empty if
    /// [`Builder::build`](crate::Builder::build) has done without the kernels.
    pub path: PathBuf,
    /// Which of the two it is.
    pub format: Format,
}

/// Reserves a name for one build in this run of the script.
pub(crate) fn claim(name: &str) -> Result<()> {
    static CLAIMED: Mutex<Vec<String>> = Mutex::new(Vec::new());

    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c))
    {
        return Err(Error::new(format!("{name:?} cannot name the output"))
            .help("use letters, digits, `_` and `-`"));
    }
    let mut claimed = CLAIMED.lock().unwrap_or_else(|e| e.into_inner());
    if claimed.iter().any(|other| other == name) {
        return Err(Error::new(format!("two builds would write {name}.rs"))
            .help("give one of them another name with `Builder::name`"));
    }
    claimed.push(name.to_owned());
    Ok(())
}

impl Image {
    /// Returns the image, and the bytes that the driver takes.
    pub(crate) fn write(
        mut bytes: Vec<u8>,
        format: Format,
        out_dir: &Path,
        name: &str,
    ) -> Result<(Self, Vec<u8>)> {
        let write = |extension: &str, bytes: &[u8]| {
            let path = out_dir.join(format!("{name}.{extension}"));
            fs::write(&path, bytes).map_err(|e| Error::io("write", &path, e))?;
            Ok(path)
        };
        let (path, embedded) = match format {
            Format::Fatbin => (write("fatbin", &bytes)?, "fatbin"),
            Format::Ptx => {
                let path = write("ptx", &bytes)?;
                // The driver takes no length, and reads PTX as a C string.
                bytes.push(0);
                write("ptx0", &bytes)?;
                (path, "ptx0")
            }
        };
        write("rs", expression(&format!("{name}.{embedded}")).as_bytes())?;
        Ok((Self { path, format }, bytes))
    }
}

/// Lets the package be checked without its kernels, but not built. One run of a script may serve
/// both `cargo check` and `cargo build`, but rustc looks for a native library only in the second.
pub(crate) fn forbid_build(reason: &str) {
    // Cargo and rustc give these characters a meaning.
    let reason = reason.replace([':', '=', '`'], "");
    println!("cargo::rustc-link-lib=static=GPU kernels ({reason})");
}

/// Returns Rust for a file's bytes. `include_bytes!` alone would not align a fatbin's header.
fn expression(file: &str) -> String {
    format!(
        r#"{{
    #[repr(C, align(16))]
    struct Aligned<T: ?Sized>(T);
    static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!("{file}"));
    &IMAGE.0
}}
"#
    )
}
