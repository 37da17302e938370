//! What the host's code learns from the build script: where the GPU's code is, and its layouts.

use proc_macro2::TokenStream;
use quote::quote;

/// Declares `__IMAGE`. Put it in an inline function, so that a program needs an image only if it calls that.
pub(crate) fn declaration() -> TokenStream {
    let krate = std::env::var("CARGO_CRATE_NAME").unwrap_or_default();
    let symbol =
        std::env::var("PTXLINK_IMAGE").unwrap_or_else(|_| format!("__ptxlink_image_{krate}"));
    quote! {
        unsafe extern "C" {
            #[link_name = #symbol]
            static __IMAGE: private::Image;
        }
        // This tells cargo that the code depends on the variable.
        const _: ::core::option::Option<&str> = ::core::option_env!("PTXLINK_IMAGE");
    }
}

/// A hash of the package's name and version, for its layouts. The launcher then takes no other package's item for one of this.
pub(crate) fn package() -> TokenStream {
    let [name, version] =
        ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| std::env::var(name).unwrap_or_default());
    let package = format!("{name}@{version}");
    quote!(private::layout::text(#package))
}

/// Asserts that one of `__LAYOUTS` is what the GPU's compilation found.
pub(crate) fn check_layout(symbol: &str, at: usize, what: &str) -> TokenStream {
    let variable = format!("PTXLINK_LAYOUT_{symbol}");
    let message = format!(
        "{what} is laid out differently for the host and for the GPU: look in its type for a `cfg`, or a feature that only one of them has"
    );
    quote!(assert!(private::layout::agrees(::core::option_env!(#variable), #at, __LAYOUTS[#at]), #message);)
}
