//! What the GPU's compilation gets: an entry point for each instance, and its markers.

use super::{Instance, Kernel, Kind};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse_quote;
use syn::spanned::Spanned;

pub(super) fn expand(kernel: &Kernel) -> TokenStream {
    let Kernel {
        attributes,
        visibility,
        body,
        ..
    } = kernel;
    let mut signature = kernel.signature.clone();
    let section = format!(".kernel{}", kernel.options.markers().literal);
    let role = if kernel.is_generic() {
        signature.abi = None;
        quote!(#[inline(always)])
    } else {
        signature
            .abi
            .get_or_insert_with(|| parse_quote!(extern "C"));
        quote!(#[unsafe(no_mangle)] #[unsafe(link_section = #section)])
    };
    let instances = kernel.instances.iter().map(|instance| {
        let entry = kernel.is_generic().then(|| entry(kernel, instance, &section));
        let (aliases, options, checks) = (&instance.aliases, options(kernel, instance), check_layouts(kernel));
        quote! {
            #[cfg(target_arch = "nvptx64")]
            #[allow(dead_code, unused_imports, unused_parens, improper_ctypes_definitions, clippy::all)]
            const _: () = {
                use ::ptxlink_device::__private::{self as private, layout::Unvouched as _};
                #aliases #entry #options #checks
            };
        }
    });
    quote! {
        #[cfg(target_arch = "nvptx64")]
        #role
        #[allow(improper_ctypes_definitions, dead_code)]
        #(#attributes)*
        #visibility #signature #body

        #(#instances)*
    }
}

fn entry(kernel: &Kernel, instance: &Instance, section: &str) -> TokenStream {
    let (symbol, path, lifetimes) = (
        &instance.symbol,
        kernel.path(),
        kernel.signature.generics.lifetimes(),
    );
    let (names, types): (Vec<_>, Vec<_>) =
        kernel.parameters.iter().map(|p| (&p.name, &p.ty)).unzip();
    quote! {
        #[unsafe(export_name = #symbol)]
        #[unsafe(link_section = #section)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn __entry<#(#lifetimes),*>(#(#names: #types),*) {
            unsafe { #path(#(#names),*) }
        }
    }
}

/// The marker for what only rustc can work out: options that are constants, and layouts.
fn options(kernel: &Kernel, instance: &Instance) -> TokenStream {
    let mut markers = kernel.options.markers();
    if !kernel.parameters.is_empty() {
        markers.computed += &format!(",layout={}", vec!["#"; kernel.parameters.len()].join(":"));
        markers.numbers.extend(
            kernel
                .parameters
                .iter()
                .map(|p| p.layout(&kernel.signature)),
        );
    }
    let (numbers, count) = (&markers.numbers, markers.numbers.len());
    if count == 0 {
        return TokenStream::new();
    }
    let section = format!(".options,{}{}", instance.symbol, markers.computed);
    quote! {
        #[used]
        #[unsafe(link_section = #section)]
        static __OPTIONS: [u64; #count] = [#(#numbers),*];
    }
}

/// Has rustc refuse a value whose layout no host could know, where `Plain` does not vouch for it.
pub(super) fn check_layouts(kernel: &Kernel) -> TokenStream {
    let unvouched = kernel.parameters.iter().filter(|p| {
        matches!(p.kind, Kind::Value)
            && !p.must_be_plain(&kernel.signature)
            && p.ty.to_token_stream().to_string() != "char"
    });
    // The lint is silent for code that seems to come from a macro.
    let checks = unvouched.map(|p| {
        let ty = &p.ty;
        quote_spanned! {ty.span()=>
            const _: () = {
                #[deny(improper_ctypes_definitions)]
                extern "C" fn needs_repr_c(_: ::ptxlink_device::__private::layout::Field<#ty>) {}
            };
        }
    });
    checks.collect()
}
