//! Pages on subjects that span the crate. These modules hold no code.

#[doc = include_str!("from_cuda.md")]
pub mod from_cuda {}

#[doc = include_str!("launching.md")]
pub mod launching {}

#[doc = include_str!("emulating.md")]
pub mod emulating {}

#[doc = include_str!("hopper.md")]
pub mod hopper {}
