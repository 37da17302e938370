#![doc = include_str!("guide.md")]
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
