//! Builds a package's GPU kernels from its `build.rs`, on stable Rust.
//!
//! ```no_run
//! // In build.rs.
//! ptxlink_build::build(".");
//! ```
//!
//! That compiles the package's library for the GPU, with the same features and with the
//! dependencies that it names there, and links the result into the program. The `launch` of each
//! `#[kernel]` finds it. The path may also be the folder of another package that has the kernels.
//!
//! To load the kernels yourself, include `NAME.rs` from `OUT_DIR`, where `NAME` is the library's.
//! The file is an expression for the bytes that `cuModuleLoadData` takes:
//!
//! ```text
//! static KERNELS: &[u8] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! ```
//!
//! They are a fatbin, which is machine code plus PTX, if there is a CUDA toolkit, and otherwise PTX
//! that ends in a NUL. The build script runs again when anything that they were made from changes.
//! The linker's warnings become cargo's. [`Builder`] has the settings.
//!
//! # Environment
//!
//! | Variable | Meaning |
//! |---|---|
//! | `PTXLINK` | The linker, in place of the one on `PATH` or in Go's `bin` folder |
//! | `PTXLINK_SYSROOT` | A sysroot with the GPU's `core`, for a Rust that rustup did not install |
//! | `PTXLINK_ARCH` | Architectures, with commas between, in place of [`Builder::arch`]'s |
//!
//! The host's `RUSTFLAGS`, and `rustflags` in cargo's configuration, do not reach the kernels.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod ahead;
mod archive;
mod builder;
mod cargo;
mod compile;
mod error;
mod format;
mod host;
mod image;
mod inputs;
mod job;
mod launch;
mod linker;
mod lock;
mod manifest;
mod messages;
mod mirror;
mod package;
mod rule;
mod selection;
mod settings;
mod setup;
mod stamp;
mod steps;
mod tools;
mod watch;

pub use builder::Builder;
pub use error::Error;
pub use format::Format;
pub use image::Image;

/// Rust's name for NVIDIA GPUs.
const TARGET: &str = "nvptx64-nvidia-cuda";

/// Builds the kernels of the package in the folder `path` with the default settings, as [`Builder::build`] does.
pub fn build(path: impl AsRef<std::path::Path>) -> Image {
    Builder::new(path).build()
}

/// Returns a short name for a value.
fn digest(value: impl std::hash::Hash) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!(
        "{:016x}",
        BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
    )
}
