//! Sorts a kernel's parameters by how they are passed.
//!
//! It goes by how a type is written. A type that is wrongly sorted, as through an alias, is not
//! `Plain`, or does not fit the function in `emulate`, and so is a compile error.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, FnArg, GenericArgument, Generics, Pat, PathArguments, Result, Signature, Type,
    TypeParamBound, parse_quote,
};

pub(super) struct Parameter {
    /// Its name in messages.
    pub label: String,
    /// Its name in generated code, where it hides nothing of the user's.
    pub name: Ident,
    pub ty: Type,
    pub kind: Kind,
    /// The type of the value, or of the elements of the host's buffer.
    pub element: Type,
}

pub(super) enum Kind {
    Value,
    /// A `&`. The host lends atomics as `&mut` numbers.
    Borrowed {
        count: Count,
        atomic: Option<Box<Type>>,
    },
    /// `has_columns` is set if the host gives their number beside the buffer.
    Out {
        partition: Box<Type>,
        has_columns: bool,
    },
    Pointer {
        is_mut: bool,
    },
    /// The element is the map's own type. The host gives a buffer and a layout.
    TensorMap {
        is_mut: bool,
    },
    /// A type that borrows, or has no size, in an `unsafe` kernel. Only another launcher can pass it.
    Opaque,
}

pub(super) enum Count {
    One,
    Array(Box<Expr>),
    Slice,
}

pub(super) fn parse(signature: &Signature) -> Result<Vec<Parameter>> {
    let parameter = |(at, input): (usize, &FnArg)| {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        if let Some(attribute) = input.attrs.iter().find(|a| a.path().is_ident("cfg")) {
            let message = "a kernel's parameter cannot have a `cfg`: put it on the whole kernel";
            return Err(Error::new_spanned(attribute, message));
        }
        let mut name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.clone(),
            _ => format_ident!("argument{}", at + 1),
        };
        name.set_span(Span::mixed_site());
        let ty: Type = syn::parse2(qualify(input.ty.to_token_stream(), &signature.generics))?;
        let (kind, element) = sort(&ty, signature.unsafety.is_none())?;
        Ok(Parameter {
            label: name.unraw().to_string(),
            name,
            ty,
            kind,
            element,
        })
    };
    signature.inputs.iter().enumerate().map(parameter).collect()
}

fn sort(ty: &Type, is_safe: bool) -> Result<(Kind, Type)> {
    let refuse = |message| Err(Error::new_spanned(ty, message));
    if ty
        .to_token_stream()
        .into_iter()
        .any(|token| crate::shared::has_impl(&token))
    {
        return refuse(
            "`impl Trait` makes a kernel generic: name the type, and list its instances as in #[kernel(for T in [f32, f64])]",
        );
    }
    let (kind, element) = match bare(ty) {
        Type::Reference(r) if r.mutability.is_some() => {
            return refuse(
                "a kernel cannot take a `&mut`, since every thread would have the same one: take an `Out<T>`, or atomics",
            );
        }
        Type::Reference(r) => match tensor_map(&r.elem) {
            Some(kind) => (kind, (*r.elem).clone()),
            None => borrowed(bare(&r.elem)),
        },
        ty if tensor_map(ty).is_some() => {
            return refuse(
                "take a tensor map by reference, since a copy of one is of no use: `&TensorMap<...>`",
            );
        }
        Type::Ptr(p) => (
            Kind::Pointer {
                is_mut: p.mutability.is_some(),
            },
            (*p.elem).clone(),
        ),
        ty => match name_and_types(ty) {
            Some((name, types)) if name == "Out" && !types.is_empty() => {
                let partition = types.get(1).map_or_else(
                    || parse_quote!(::ptxlink_device::out::Strided),
                    |&p| p.clone(),
                );
                let has_columns = name_and_types(&partition)
                    .is_some_and(|(name, _)| name == "Rows" || name == "Tiles");
                (
                    Kind::Out {
                        partition: Box::new(partition),
                        has_columns,
                    },
                    types[0].clone(),
                )
            }
            _ => (Kind::Value, ty.clone()),
        },
    };
    let has_no_size = matches!(bare(&element), Type::Slice(_) | Type::TraitObject(_))
        || name_and_types(&element).is_some_and(|(name, _)| name == "str" || name == "CStr");
    let is_opaque = has_no_size
        || any_token(
            element.to_token_stream(),
            &|t| matches!(t, TokenTree::Punct(p) if "&'".contains(p.as_char())),
        );
    if !is_safe || matches!(kind, Kind::Pointer { .. }) {
        return Ok((if is_opaque { Kind::Opaque } else { kind }, element));
    }
    if is_opaque {
        return refuse(
            "a kernel cannot take a string, or a reference inside a parameter, since the GPU cannot follow the host's pointers: pass a slice of Plain elements as a parameter of its own",
        );
    }
    if any_token(
        ty.to_token_stream(),
        &|t| matches!(t, TokenTree::Ident(word) if word == "static"),
    ) {
        return refuse("a kernel's argument lasts only for the launch: leave out `'static`");
    }
    Ok((kind, element))
}

fn tensor_map(ty: &Type) -> Option<Kind> {
    // A type of the user's own, with that name and no tile, is an ordinary one.
    let (name, _) = name_and_types(ty).filter(|(_, types)| !types.is_empty())?;
    matches!(name.as_str(), "TensorMap" | "TensorMapMut").then(|| Kind::TensorMap {
        is_mut: name.ends_with("Mut"),
    })
}

fn borrowed(target: &Type) -> (Kind, Type) {
    let (count, element) = match target {
        Type::Slice(slice) => (Count::Slice, &*slice.elem),
        Type::Array(array) => (Count::Array(Box::new(array.len.clone())), &*array.elem),
        one => (Count::One, one),
    };
    let number = atomic_number(element);
    let atomic = number.is_some().then(|| Box::new(element.clone()));
    (
        Kind::Borrowed { count, atomic },
        number.unwrap_or_else(|| element.clone()),
    )
}

/// Returns `f32` for `Atomic<f32>`, `u32` for `AtomicU32`, and arrays of those for arrays.
fn atomic_number(ty: &Type) -> Option<Type> {
    if let Type::Array(syn::TypeArray { elem, len, .. }) = bare(ty) {
        return atomic_number(elem).map(|number| parse_quote!([#number; #len]));
    }
    let (name, types) = name_and_types(ty)?;
    match name.strip_prefix("Atomic")? {
        "" => types.first().map(|&ty| ty.clone()),
        number @ ("Bool" | "I8" | "U8" | "I16" | "U16" | "I32" | "U32" | "I64" | "U64"
        | "Isize" | "Usize") => syn::parse_str(&number.to_lowercase()).ok(),
        _ => None,
    }
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(group) => bare(&group.elem),
        other => other,
    }
}

/// The last name in a type's path, and the types among its arguments.
fn name_and_types(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = bare(ty) else {
        return None;
    };
    let last = path.path.segments.last()?;
    let mut types = Vec::new();
    if let PathArguments::AngleBracketed(arguments) = &last.arguments {
        for argument in &arguments.args {
            if let GenericArgument::Type(ty) = argument {
                types.push(ty);
            }
        }
    }
    Some((last.ident.to_string(), types))
}

fn any_token(stream: TokenStream, test: &dyn Fn(&TokenTree) -> bool) -> bool {
    stream.into_iter().any(|token| match &token {
        TokenTree::Group(group) => any_token(group.stream(), test),
        _ => test(&token),
    })
}

/// Turns `T::Sum` into `<T as Trait>::Sum`, which still means something where `T` is an alias.
fn qualify(stream: TokenStream, generics: &Generics) -> TokenStream {
    let (mut output, mut tokens) = (TokenStream::new(), stream.into_iter().peekable());
    while let Some(token) = tokens.next() {
        let starts_path = matches!(tokens.peek(), Some(TokenTree::Punct(p)) if p.as_char() == ':');
        match &token {
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), qualify(group.stream(), generics));
                inner.set_span(group.span());
                inner.to_tokens(&mut output);
            }
            TokenTree::Ident(name) if starts_path => match own_trait(name, generics) {
                Some(bound) => output.extend(quote!(<#name as #bound>)),
                None => token.to_tokens(&mut output),
            },
            _ => token.to_tokens(&mut output),
        }
    }
    output
}

/// A type parameter's first bound that may have associated items.
fn own_trait<'a>(name: &Ident, generics: &'a Generics) -> Option<&'a syn::Path> {
    let empty = [
        "Plain",
        "Copy",
        "Clone",
        "Default",
        "Send",
        "Sync",
        "PartialEq",
        "PartialOrd",
    ];
    let parameter = generics.type_params().find(|p| p.ident == *name)?;
    parameter.bounds.iter().find_map(|bound| match bound {
        TypeParamBound::Trait(t) if !empty.iter().any(|e| t.path.is_ident(e)) => Some(&t.path),
        _ => None,
    })
}

impl Parameter {
    /// The type that picks how to pass a value, unless that is plainly a number. rustc cannot pass one that is aligned to over 16 bytes.
    pub fn passing(&self) -> Option<TokenStream> {
        let ty = &self.ty;
        let numbers = [
            "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64",
            "bool", "char",
        ];
        let is_number = numbers.contains(&ty.to_token_stream().to_string().as_str());
        (matches!(self.kind, Kind::Value) && !is_number).then(|| {
            quote!(<::ptxlink_device::__private::Passing<{ ::core::mem::align_of::<#ty>() > 16 }> as ::ptxlink_device::__private::Pass<#ty>>)
        })
    }

    /// Whether the element must be `Plain` for the kernel to compile, and not only to be launched.
    pub fn must_be_plain(&self, signature: &Signature) -> bool {
        match self.kind {
            Kind::Pointer { .. } | Kind::TensorMap { .. } | Kind::Opaque => false,
            Kind::Out { .. } => true,
            _ => signature.unsafety.is_none(),
        }
    }

    /// A constant expression of `u64` that two compilations agree on only if they pass it alike.
    pub fn layout(&self, signature: &Signature) -> TokenStream {
        let element = &self.element;
        let of_element = match self.must_be_plain(signature) {
            true => quote_spanned!(element.span()=> <#element as ::ptxlink_device::Plain>::LAYOUT),
            false => quote!(private::layout::Probe::<#element>::LAYOUT),
        };
        let passing = match &self.kind {
            Kind::Opaque => return quote!(0),
            Kind::TensorMap { .. } => {
                return quote_spanned!(element.span()=> <#element as ::ptxlink_device::__private::Map>::LAYOUT);
            }
            Kind::Value => quote!(1),
            Kind::Pointer { is_mut } => quote!(2, #is_mut as u64),
            Kind::Borrowed { count, atomic } => {
                let is_atomic = atomic.is_some();
                match count {
                    Count::One => quote!(3, #is_atomic as u64),
                    Count::Slice => quote!(4, #is_atomic as u64),
                    Count::Array(len) => quote!(5, #is_atomic as u64, (#len) as u64),
                }
            }
            Kind::Out { partition, .. } => {
                quote!(6, <#partition as ::ptxlink_device::out::Partition>::LAYOUT)
            }
        };
        let package = crate::image::package();
        quote!(private::layout::mix(&[#package, #passing, #of_element]))
    }
}
