//! The macros of `ptxlink-device`. Use them through that crate, which documents them.

mod constant;
mod fragments;
mod image;
mod kernel;
mod plain;
mod ptx;
mod shared;

use fragments::keep_all;
use proc_macro::TokenStream;

/// Makes a function a kernel.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    // The item stays beside an error, so that its uses raise no more of them.
    kernel::expand(keep_all(options), item.clone().into())
        .unwrap_or_else(|error| {
            let mut output = error.into_compile_error();
            output.extend(proc_macro2::TokenStream::from(item));
            output
        })
        .into()
}

/// Lets a struct or an enum pass between the host and the GPU.
#[proc_macro_derive(Plain)]
pub fn plain(item: TokenStream) -> TokenStream {
    syn::parse2(keep_all(item))
        .and_then(plain::derive)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// The back end of `shared!`.
#[doc(hidden)]
#[proc_macro]
pub fn declare_shared(input: TokenStream) -> TokenStream {
    syn::parse2(keep_all(input))
        .map_or_else(syn::Error::into_compile_error, shared::expand)
        .into()
}

/// The back end of `constant!`.
#[doc(hidden)]
#[proc_macro]
pub fn declare_constant(input: TokenStream) -> TokenStream {
    syn::parse2(keep_all(input))
        .map_or_else(syn::Error::into_compile_error, constant::expand)
        .into()
}

/// The back end of `ptx!`.
#[doc(hidden)]
#[proc_macro]
pub fn expand_ptx(input: TokenStream) -> TokenStream {
    syn::parse2(keep_all(input))
        .and_then(|arguments| ptx::expand(&arguments))
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
