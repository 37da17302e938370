//! Builds a crate of GPU kernels from the host's `build.rs`, on stable Rust.
//!
//! ```no_run
//! // In build.rs. The path is that of the kernel crate's folder.
//! ptxlink_build::build("kernels");
//! ```
//!
//! That writes `NAME.rs` in `OUT_DIR`, where `NAME` is the kernel crate's name with `_` for `-`.
//! The file is an expression for the bytes that `cuModuleLoadData` takes:
//!
//! ```text
//! static KERNELS: &[u8] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
//! ```
//!
//! They are a fatbin, which is machine code plus PTX, if there is a CUDA toolkit, and otherwise PTX
//! that ends in a NUL. The build script runs again when anything that they were made from changes.
//! The compiler's and the linker's warnings become cargo's. [`Builder`] has the settings.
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

mod builder;
mod cargo;
mod error;
mod format;
mod image;
mod inputs;
mod linker;
mod messages;
mod rule;
mod settings;
mod stamp;
mod tools;
mod watch;

pub use builder::Builder;
pub use error::Error;
pub use format::Format;
pub use image::Image;

/// Rust's name for NVIDIA GPUs.
const TARGET: &str = "nvptx64-nvidia-cuda";

/// Builds the kernel crate in the folder `path` with the default settings, as [`Builder::build`] does.
pub fn build(path: impl AsRef<std::path::Path>) -> Image {
    Builder::new(path).build()
}
