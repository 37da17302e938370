//! What goes with a static of `constant!`: its layout on the GPU, and on the host a type of the
//! same name that sets it.

use crate::image;
use crate::shared::Declaration;
use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;

pub(crate) fn expand(declaration: Declaration) -> TokenStream {
    let Declaration {
        krate,
        mut attributes,
        visibility,
        name,
        ty,
        ..
    } = declaration;
    attributes.retain(|attribute| attribute.path().is_ident("cfg"));
    let symbol = name.unraw().to_string();
    let section = format!(".options,{symbol},layout=#");
    let about = format!("Sets the constant [`static@{name}`].");
    let check = image::check_layout(&symbol, 0, &format!("the constant `{symbol}`"));
    let (image, package) = (image::declaration(), image::package());
    let prologue = quote! {
        use #krate::__private::{self as private, layout::Unvouched as _};
        const __LAYOUTS: [u64; 1] = [private::layout::mix(&[#package, private::layout::Probe::<#ty>::LAYOUT])];
    };
    quote! {
        #(#attributes)*
        #[cfg(target_arch = "nvptx64")]
        #[allow(unused_imports)]
        const _: () = {
            #prologue
            #[used]
            #[unsafe(link_section = #section)]
            static __OPTIONS: [u64; 1] = __LAYOUTS;
        };

        #(#attributes)*
        #[cfg(not(target_arch = "nvptx64"))]
        #[doc = #about]
        #[allow(non_camel_case_types, dead_code, clippy::upper_case_acronyms)]
        #[derive(Clone, Copy, Debug)]
        #visibility enum #name {}

        #(#attributes)*
        #[cfg(not(target_arch = "nvptx64"))]
        #[allow(dead_code, unused, private_bounds, private_interfaces, clippy::all, clippy::pedantic)]
        const _: () = {
            #prologue
            #check

            impl #name {
                /// Sets the constant for this thread, and the kernels that it emulates.
                pub fn emulate(value: #ty) {
                    private::emulate_constant(&#name, value)
                }
            }

            private::with_cudarc! {
                impl #name {
                    /// Sets the constant for the stream's context, once the kernels that are running there have ended.
                    #[inline]
                    pub fn upload(stream: &private::CudaStream, value: #ty) -> ::core::result::Result<(), #krate::Error>
                    where
                        for<'any> #ty: #krate::Plain,
                    {
                        #image
                        unsafe { private::upload(&raw const __IMAGE, stream, #symbol, __LAYOUTS[0], &value) }
                    }
                }
            }
        };
    }
}
