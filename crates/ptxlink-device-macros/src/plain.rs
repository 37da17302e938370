//! `#[derive(Plain)]`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, Result, Type, parse_quote};

/// What `#[repr]` says.
#[derive(Default)]
struct Repr {
    is_c: bool,
    is_transparent: bool,
    integer: Option<Ident>,
}

/// The parts of an implementation that depend on the kind of type.
struct Body<'a> {
    fields: Vec<&'a Type>,
    /// Expressions of `u64` that together tell this layout from any other.
    layout: Vec<TokenStream>,
    validate: TokenStream,
}

pub(crate) fn derive(input: DeriveInput) -> Result<TokenStream> {
    let (name, repr) = (&input.ident, repr(&input)?);
    if let Some(lifetime) = input.generics.lifetimes().next() {
        let message = "a Plain type cannot borrow, since the GPU cannot follow the host's pointers: pass the slice as a parameter of its own";
        return Err(Error::new_spanned(lifetime, message));
    }
    let refuse = |needs: &str| {
        let message = format!(
            "`{name}` needs {needs}, since Rust may lay it out differently for the host and the GPU"
        );
        Err(Error::new(name.span(), message))
    };
    let Body {
        fields,
        layout,
        validate,
    } = match &input.data {
        Data::Struct(data) if repr.is_c || repr.is_transparent => structure(&data.fields),
        Data::Struct(_) => return refuse("#[repr(C)]"),
        Data::Enum(data) if repr.is_c || repr.integer.is_some() => enumeration(data, &repr),
        Data::Enum(_) => return refuse("#[repr(u32)], or another integer"),
        Data::Union(_) => {
            return Err(Error::new(
                name.span(),
                "a union cannot derive Plain: use an enum, or an array of its bits",
            ));
        }
    };

    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    bounds.push(parse_quote!(Self: Copy + 'static));
    for ty in &fields {
        let bound = quote_spanned!(ty.span()=> #ty: ::ptxlink_device::Plain);
        bounds.push(parse_quote!(#bound));
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // `for` makes a bound that does not hold no error. An enum may have no variant of zero.
    let zeroable = matches!(input.data, Data::Struct(_)).then(|| {
        quote! {
            unsafe impl #parameters private::ValidAsZeroBits for #name #arguments
            #bounds, #(for<'any> #fields: private::ValidAsZeroBits),* {}
        }
    });
    Ok(quote! {
        const _: () = {
            use ::ptxlink_device::__private as private;

            #[automatically_derived]
            unsafe impl #parameters ::ptxlink_device::Plain for #name #arguments #bounds {
                const LAYOUT: u64 = private::layout::of::<Self>(&[#(#layout),*]);

                #[inline(always)]
                #[allow(unused_variables, unused_unsafe, unused_mut)]
                unsafe fn validate(place: *mut Self) {
                    unsafe { #validate }
                }
            }

            private::with_cudarc! {
                unsafe impl #parameters private::DeviceRepr for #name #arguments #bounds {}
                #zeroable
            }
        };
    })
}

fn repr(input: &DeriveInput) -> Result<Repr> {
    let mut repr = Repr::default();
    for attribute in input.attrs.iter().filter(|a| a.path().is_ident("repr")) {
        attribute.parse_nested_meta(|meta| {
            let word = meta.path.require_ident()?;
            match word.to_string().as_str() {
                "C" => repr.is_c = true,
                "transparent" => repr.is_transparent = true,
                text if text.starts_with(['i', 'u']) => repr.integer = Some(word.clone()),
                _ if meta.input.peek(syn::token::Paren) => {
                    drop(meta.input.parse::<proc_macro2::Group>()?)
                }
                _ => {}
            }
            Ok(())
        })?;
    }
    Ok(repr)
}

fn structure(fields: &Fields) -> Body<'_> {
    let members: Vec<_> = fields.members().collect();
    let fields: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let layout = members.iter().zip(&fields).flat_map(|(member, ty)| {
        [
            quote!(private::layout::text(stringify!(#member))),
            quote!(::core::mem::offset_of!(Self, #member) as u64),
            quote!(<#ty as ::ptxlink_device::Plain>::LAYOUT),
        ]
    });
    Body {
        layout: layout.collect(),
        validate: quote!(#(::ptxlink_device::Plain::validate(&raw mut (*place).#members);)*),
        fields,
    }
}

/// Rust defines these layouts. With an integer alone, each variant is a C struct that starts with
/// the tag. With `C`, the tag is followed by a union of the variants' structs.
fn enumeration<'a>(data: &'a DataEnum, repr: &Repr) -> Body<'a> {
    let tag = repr.integer.clone().unwrap_or_else(|| format_ident!("i32"));
    let types = |variant: &'a syn::Variant| variant.fields.iter().map(|field| &field.ty);
    let fields: Vec<_> = data.variants.iter().flat_map(types).collect();
    let start = match repr.is_c {
        true => quote!(size_of::<#tag>()#(.next_multiple_of(align_of::<#fields>()))*),
        false => quote!(size_of::<#tag>()),
    };

    let (mut layout, mut arms) = (vec![quote!((#start) as u64)], Vec::new());
    let (mut base, mut since) = (quote!(0), 0);
    let mut first = None;
    for variant in &data.variants {
        if let Some((_, given)) = &variant.discriminant {
            (base, since) = (quote!(#given), 0);
        }
        let count = proc_macro2::Literal::usize_unsuffixed(since);
        let value =
            quote!(const { let base: #tag = #base; base.wrapping_add(#count as u64 as #tag) });
        since += 1;
        let (name, members) = (&variant.ident, variant.fields.members());
        let types: Vec<_> = types(variant).collect();
        layout.push(quote!(private::layout::text(
            stringify!(#name #(#members)*)
        )));
        layout.push(quote!(#value as u64));
        layout.extend(
            types
                .iter()
                .map(|ty| quote!(<#ty as ::ptxlink_device::Plain>::LAYOUT)),
        );
        let validate = quote!(#(private::validate_field::<#types>(place.cast(), &mut offset);)*);
        match first {
            None => first = Some(quote!(tag.write_unaligned(#value); #validate)),
            Some(_) => arms.push(quote!(found if found == #value => { #validate })),
        }
    }
    Body {
        fields,
        layout,
        validate: quote! {
            const { assert!(size_of::<Self>() >= size_of::<#tag>()) };
            let (tag, mut offset) = (place.cast::<#tag>(), #start);
            match tag.read_unaligned() {
                #(#arms)*
                _ => { #first }
            }
        },
    }
}
