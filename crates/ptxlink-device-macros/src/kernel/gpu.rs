//! What the GPU's compilation gets: an entry point for each instance, and its markers.

use super::{Instance, Kernel, Kind, Parameter};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ConstParam, FnArg, GenericParam, Signature, TypeParam, parse_quote};

pub(super) fn expand(kernel: &Kernel) -> TokenStream {
    let Kernel {
        attributes,
        visibility,
        body,
        ..
    } = kernel;
    let mut signature = kernel.signature.clone();
    let section = format!(".kernel{}", kernel.options.markers().literal);
    // A function that takes a tensor map can still be called with one, so it cannot be the entry itself.
    let has_entry = kernel.is_generic()
        || kernel
            .parameters
            .iter()
            .any(|p| matches!(p.kind, Kind::TensorMap { .. }));
    let mut body = body.to_token_stream();
    let role = if has_entry {
        signature.abi = None;
        quote!(#[inline(always)])
    } else {
        signature
            .abi
            .get_or_insert_with(|| parse_quote!(extern "C"));
        body = take_values(kernel, &mut signature, body);
        quote!(#[unsafe(no_mangle)] #[unsafe(link_section = #section)])
    };
    let instances = kernel.instances.iter().map(|instance| {
        let entry = has_entry.then(|| entry(kernel, instance, &section));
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

/// Gives each value that may be over-aligned the type in which it is passed, and has the body take it out of that.
fn take_values(kernel: &Kernel, signature: &mut Signature, body: TokenStream) -> TokenStream {
    let mut start = TokenStream::new();
    for (parameter, input) in kernel.parameters.iter().zip(&mut signature.inputs) {
        if let (Some(passing), FnArg::Typed(input)) = (parameter.passing(), input) {
            let (name, attributes, pattern) = (&parameter.name, &input.attrs, &input.pat);
            start.extend(quote!(#(#attributes)* let #pattern = unsafe { #passing::take(#name) };));
            *input = parse_quote!(#name: #passing::As);
        }
    }
    match start.is_empty() {
        true => body,
        false => quote!({ #![allow(unused_braces)] #start #body }),
    }
}

fn entry(kernel: &Kernel, instance: &Instance, section: &str) -> TokenStream {
    let (symbol, path, lifetimes) = (
        &instance.symbol,
        kernel.path(),
        kernel.signature.generics.lifetimes(),
    );
    let names = kernel.parameters.iter().map(|p| &p.name);
    let pass = |parameter: &Parameter| {
        let Parameter { name, ty, .. } = parameter;
        match (parameter.passing(), &parameter.kind) {
            (Some(passing), _) => (quote!(#passing::As), quote!(#passing::take(#name))),
            (_, Kind::TensorMap { .. }) => (
                quote!(#ty),
                quote!({ private::param_in_place(#name); #name }),
            ),
            _ => (quote!(#ty), quote!(#name)),
        }
    };
    let (types, arguments): (Vec<_>, Vec<_>) = kernel.parameters.iter().map(pass).unzip();
    let instance = name_instance(kernel);
    quote! {
        #[unsafe(export_name = #symbol)]
        #[unsafe(link_section = #section)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn __entry<#(#lifetimes),*>(#(#names: #types),*) {
            #instance
            unsafe { #path(#(#arguments),*) }
        }
    }
}

/// A variable of no size, from whose debug information the C++ header learns a generic kernel's name and arguments.
fn name_instance(kernel: &Kernel) -> TokenStream {
    let (name, generics) = (&kernel.signature.ident, &kernel.signature.generics);
    let arguments = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(TypeParam { ident, .. }) => Some(quote!(*const #ident)),
            GenericParam::Const(ConstParam { ident, .. }) => {
                Some(quote!(private::Const<{ #ident as i128 }>))
            }
            GenericParam::Lifetime(_) => None,
        });
    quote!({
        #[allow(unused_variables, non_snake_case)]
        let #name = private::Arguments::<(#(#arguments,)*)>(::core::marker::PhantomData);
    })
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
