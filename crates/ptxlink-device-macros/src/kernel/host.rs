//! What the host's compilation gets: the function as it is written, and a type of the same name
//! with `launch` and `emulate`. A type, unlike a module, sees all that the function sees.

use super::parameters::Count;
use super::{Instance, Kernel, Kind, instances};
use crate::image;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{GenericParam, Generics, parse_quote};

pub(super) fn expand(kernel: &Kernel) -> TokenStream {
    let Kernel {
        attributes,
        visibility,
        body,
        ..
    } = kernel;
    // Not `extern "C"`, through which a panic would abort.
    let signature = syn::Signature {
        abi: None,
        ..kernel.signature.clone()
    };
    // An inline function is compiled only where it is called, so a program that just launches pays nothing for it.
    let has_own_say = |attribute: &syn::Attribute| {
        ["inline", "cfg_attr", "unsafe", "no_mangle", "export_name"]
            .iter()
            .any(|name| attribute.path().is_ident(name))
    };
    let inline = (!attributes.iter().any(has_own_say)).then(|| quote!(#[inline]));
    let function = quote! {
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(dead_code)]
        #inline
        #(#attributes)*
        #visibility #signature #body
    };
    if kernel
        .parameters
        .iter()
        .any(|p| matches!(p.kind, Kind::Opaque))
    {
        return function;
    }

    let name = &signature.ident;
    let about = format!("Runs the kernel [`{name}()`].");
    let key = kernel
        .signature
        .generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(#ident)),
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                Some(quote!(const #ident: #ty))
            }
            GenericParam::Lifetime(_) => None,
        });
    let types = kernel.signature.generics.type_params().map(|p| &p.ident);
    let instances = kernel
        .instances
        .iter()
        .map(|instance| describe(kernel, instance));
    let (emulate, launch) = (emulate(kernel), launch(kernel));
    quote! {
        #function

        #[cfg(not(target_arch = "nvptx64"))]
        #[doc = #about]
        #[allow(non_camel_case_types, dead_code)]
        #[derive(Clone, Copy, Debug)]
        #visibility enum #name {}

        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(dead_code, unused, private_bounds, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::ptxlink_device::__private::{self as private, layout::Unvouched as _};

            pub struct Listed<#(#key),*>(::core::marker::PhantomData<(#(#types,)*)>);
            #(#instances)*

            impl #name { #emulate }
            private::with_cudarc! { impl #name { #launch } }
        };
    }
}

/// An instance's description, and the check of its layouts against those that the GPU's compilation found.
fn describe(kernel: &Kernel, instance: &Instance) -> TokenStream {
    let Instance {
        symbol,
        arguments,
        aliases,
    } = instance;
    let [block, max_threads, cluster] =
        ["block", "max_threads", "cluster"].map(|name| kernel.options.extent(name));
    let layouts = kernel
        .parameters
        .iter()
        .map(|p| p.layout(&kernel.signature));
    let labels = kernel.parameters.iter().map(|p| &p.label);
    let checks = kernel.parameters.iter().enumerate().map(|(at, p)| {
        image::check_layout(
            symbol,
            at,
            &format!("the parameter `{}` of the kernel `{symbol}`", p.label),
        )
    });
    let lints = super::gpu::check_layouts(kernel);
    quote! {
        const _: () = {
            #aliases #lints
            const __LAYOUTS: &[u64] = &[#(#layouts),*];
            static __KERNEL: private::Kernel =
                private::Kernel::new(#symbol, &[#(#labels),*], __LAYOUTS, #block, #max_threads, #cluster);
            impl private::Instance for Listed<#(#arguments),*> {
                fn kernel() -> &'static private::Kernel { &__KERNEL }
            }
            #(#checks)*
        };
    }
}

/// The type that stands for the instance which `launch` and `emulate` pick.
fn key(kernel: &Kernel) -> TokenStream {
    let names = instances::names(&kernel.signature.generics);
    quote!(Listed<#(#names),*>)
}

/// The generics of `launch` and `emulate`.
fn generics(kernel: &Kernel) -> Generics {
    let (mut generics, key) = (kernel.signature.generics.clone(), key(kernel));
    let bounds = &mut generics.make_where_clause().predicates;
    if kernel.is_generic() {
        bounds.push(parse_quote!(#key: private::Instance));
    }
    // With `for`, a bound that does not hold is an error only where the function is called.
    for parameter in &kernel.parameters {
        let element = &parameter.element;
        if matches!(parameter.kind, Kind::TensorMap { .. }) {
            continue;
        }
        if kernel.is_generic() || !parameter.must_be_plain(&kernel.signature) {
            bounds.push(parse_quote!(for<'any> #element: ::ptxlink_device::Plain));
        }
    }
    generics
}

/// A name for one of our own parameters or variables that none of the kernel's has.
fn own_name(kernel: &Kernel, name: &str) -> Ident {
    match kernel.parameters.iter().any(|p| p.label == name) {
        true => own_name(kernel, &format!("{name}_")),
        false => Ident::new(name, Span::mixed_site()),
    }
}

/// The signature of `launch` or `emulate`, which is `unsafe` if the caller has promises to make.
fn method(
    kernel: &Kernel,
    name: TokenStream,
    about: &str,
    parameters: &[TokenStream],
) -> TokenStream {
    let safety = kernel.is_unsafe().then(|| {
        quote! {
            ///
            /// # Safety
            /// The arguments and the grid must be as the kernel asks.
        }
    });
    let (unsafety, generics) = (kernel.is_unsafe().then(|| quote!(unsafe)), generics(kernel));
    let bounds = &generics.where_clause;
    quote! {
        #[doc = #about]
        #safety
        #[inline]
        pub #unsafety fn #name #generics(#(#parameters),*)
            -> ::core::result::Result<(), ::ptxlink_device::Error> #bounds
    }
}

fn emulate(kernel: &Kernel) -> TokenStream {
    let [grid, run] = ["grid", "run"].map(|name| own_name(kernel, name));
    let mut parameters = vec![quote!(#grid: ::ptxlink_device::Grid)];
    let (mut set_up, mut arguments) = (Vec::new(), Vec::new());
    for (at, parameter) in kernel.parameters.iter().enumerate() {
        let (name, element) = (&parameter.name, &parameter.element);
        let (ty, argument) = match &parameter.kind {
            Kind::Value | Kind::Opaque => (quote!(#element), quote!(#name)),
            Kind::TensorMap { is_mut } => {
                let (map, mutable) = (
                    quote!(<#element as private::Map>),
                    is_mut.then(|| quote!(mut)),
                );
                set_up.push(quote!(let #name: #element = #run.tensor_map(#at, #name.0.len(), #name.1.into())?;));
                (
                    quote!((&#mutable [#map::Element], impl ::core::convert::Into<#map::Layout>)),
                    quote!(&*::core::ptr::from_ref(&#name)),
                )
            }
            Kind::Pointer { is_mut: false } => (quote!(&[#element]), quote!(#name.as_ptr())),
            Kind::Pointer { is_mut: true } => {
                set_up.push(quote!(let #name = #name.as_mut_ptr();));
                (quote!(&mut [#element]), quote!(#name))
            }
            Kind::Borrowed { count, atomic } => {
                let whole = |element| match count {
                    Count::One => quote!(#element),
                    Count::Array(len) => quote!([#element; #len]),
                    Count::Slice => quote!([#element]),
                };
                let (target, mutable) = (whole(element), atomic.as_ref().map(|_| quote!(mut)));
                if let Some(atomic) = atomic {
                    let atomics = whole(atomic);
                    set_up.push(quote!(let #name = <#atomics as private::Atomics>::share(#name);));
                }
                // An unsafe kernel may ask for any lifetime. The borrow checker holds a safe one to this call.
                let lent = kernel
                    .signature
                    .unsafety
                    .map_or_else(|| quote!(#name), |_| quote!(&*::core::ptr::from_ref(#name)));
                (quote!(&#mutable #target), lent)
            }
            Kind::Out {
                partition,
                has_columns,
            } => {
                let (ty, parts) = with_columns(quote!(&mut [#element]), name, *has_columns);
                set_up.push(quote!(let #name = #run.out::<#element, #partition>(#at, #parts)?;));
                (ty, quote!(#name.for_thread()))
            }
        };
        parameters.push(quote!(#name: #ty));
        arguments.push(argument);
    }
    let about = "Runs the kernel on the CPU, and checks it for races and missed barriers.";
    let method = method(kernel, quote!(emulate), about, &parameters);
    let (key, path) = (key(kernel), kernel.path());
    quote! {
        #method {
            let #run = <#key as private::Instance>::kernel().fit(#grid)?;
            #(#set_up)*
            #run.emulate(&|| unsafe { #path(#(#arguments),*) })
        }
    }
}

/// The type in which the host gives an `Out`, and its buffer and columns as two arguments.
fn with_columns(
    buffer: TokenStream,
    name: &Ident,
    has_columns: bool,
) -> (TokenStream, TokenStream) {
    match has_columns {
        true => (
            quote!((#buffer, usize)),
            quote!(#name.0, ::core::option::Option::Some(#name.1)),
        ),
        false => (buffer, quote!(#name, ::core::option::Option::None)),
    }
}

fn launch(kernel: &Kernel) -> TokenStream {
    let [stream, grid, launch] = ["stream", "grid", "launch"].map(|name| own_name(kernel, name));
    let mut parameters = vec![
        quote!(#stream: &private::CudaStream),
        quote!(#grid: ::ptxlink_device::Grid),
    ];
    let (mut set_up, mut names) = (Vec::new(), Vec::new());
    for (at, parameter) in kernel.parameters.iter().enumerate() {
        let (name, element) = (&parameter.name, &parameter.element);
        let buffer = |is_mut| match is_mut {
            true => (
                quote!(&mut impl private::DevicePtrMut<#element>),
                quote!(#launch.write(#at, #name)?),
            ),
            false => (
                quote!(&impl private::DevicePtr<#element>),
                quote!(#launch.read(#at, #name)?),
            ),
        };
        let (ty, argument) = match &parameter.kind {
            Kind::Value | Kind::Opaque => (quote!(#element), quote!(#name)),
            Kind::Pointer { is_mut } => buffer(*is_mut),
            Kind::TensorMap { is_mut } => {
                let map = quote!(<#element as private::Map>);
                let (buffer, lend) = match is_mut {
                    true => (
                        quote!(&mut impl private::DevicePtrMut<#map::Element>),
                        quote!(write),
                    ),
                    false => (
                        quote!(&impl private::DevicePtr<#map::Element>),
                        quote!(read),
                    ),
                };
                set_up.push(quote!(let #name = (#launch.#lend(#at, #name.0)?, #name.1);));
                (
                    quote!((#buffer, impl ::core::convert::Into<#map::Layout>)),
                    quote!(#launch.tensor_map::<#element, _>(#at, #name.0, #name.1.into())?),
                )
            }
            Kind::Borrowed { count, atomic } => {
                let (ty, lent) = buffer(atomic.is_some());
                set_up.push(quote!(let #name = #lent;));
                (
                    ty,
                    match count {
                        Count::One => quote!(#launch.exactly(#at, #name, 1)?),
                        Count::Array(len) => quote!(#launch.exactly(#at, #name, #len)?),
                        Count::Slice => quote!(#name),
                    },
                )
            }
            Kind::Out {
                partition,
                has_columns,
            } => {
                let (ty, parts) = with_columns(buffer(true).0, name, *has_columns);
                (
                    ty,
                    quote!(#launch.out::<#element, #partition>(#at, #parts)?),
                )
            }
        };
        parameters.push(quote!(#name: #ty));
        set_up.push(quote!(let #name = #argument;));
        names.push(name);
    }
    let about = "Starts the kernel on a stream, after that stream's earlier work.";
    let method = method(kernel, quote!(launch), about, &parameters);
    let (key, image) = (key(kernel), image::declaration());
    quote! {
        #method {
            #image
            let mut #launch = private::Launch::new(<#key as private::Instance>::kernel(), #grid, #stream)?;
            #(#set_up)*
            unsafe { #launch.start(&raw const __IMAGE, &mut [#(private::address_of(&#names)),*]) }
        }
    }
}
