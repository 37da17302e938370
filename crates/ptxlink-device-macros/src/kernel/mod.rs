//! `#[kernel]`: an entry point for the GPU, and `launch` and `emulate` for the host.

mod gpu;
mod host;
mod instances;
mod options;
mod parameters;

use crate::fragments::keep_all;
use instances::Instance;
use options::Options;
use parameters::{Kind, Parameter};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, ReturnType, Signature, Visibility};

struct Kernel {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    body: Group,
    options: Options,
    parameters: Vec<Parameter>,
    /// One for a kernel that is not generic.
    instances: Vec<Instance>,
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let kernel = Kernel::parse(syn::parse2(options)?, item)?;
    let (gpu, host) = (gpu::expand(&kernel), host::expand(&kernel));
    Ok(quote!(#gpu #host))
}

impl Kernel {
    fn parse(options: Options, item: TokenStream) -> Result<Self> {
        let no_function = || Error::new(Span::call_site(), "only a function can be a kernel");
        // The body is not parsed, which would take most of the macro's time.
        let mut tokens: Vec<TokenTree> = item.into_iter().collect();
        let body = loop {
            match tokens.pop() {
                Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::None => {
                    tokens.extend(group.stream())
                }
                Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                    break group;
                }
                _ => return Err(no_function()),
            }
        };
        let head = |input: ParseStream| {
            Ok((
                Attribute::parse_outer(input)?,
                input.parse()?,
                input.parse()?,
            ))
        };
        let (attributes, visibility, signature): (Vec<Attribute>, Visibility, Signature) = head
            .parse2(keep_all(TokenStream::from_iter(tokens)))
            .map_err(|_| no_function())?;
        check(&signature)?;
        let parameters = parameters::parse(&signature)?;
        let instances = instances::list(&attributes, &signature, &options.lists)?;
        let mut kernel = Self {
            attributes,
            visibility,
            signature,
            body,
            options,
            parameters,
            instances,
        };
        if let Some(body) = crate::shared::inform(&kernel.body, kernel.is_generic()) {
            kernel.body = body;
        }
        Ok(kernel)
    }

    fn is_generic(&self) -> bool {
        !self.options.lists.is_empty()
    }

    /// Whether its caller must vouch for something: a raw pointer has no length.
    fn is_unsafe(&self) -> bool {
        self.signature.unsafety.is_some()
            || self
                .parameters
                .iter()
                .any(|p| matches!(p.kind, Kind::Pointer { .. }))
    }

    /// The function's path in an expression, with its generic parameters as arguments.
    fn path(&self) -> TokenStream {
        let (name, arguments) = (
            &self.signature.ident,
            instances::names(&self.signature.generics),
        );
        quote!(#name::<#(#arguments),*>)
    }
}

fn check(signature: &Signature) -> Result<()> {
    if let Some(token) = &signature.asyncness {
        return Err(Error::new(token.span, "a kernel cannot be async"));
    }
    match &signature.output {
        ReturnType::Type(_, result) if result.to_token_stream().to_string() != "()" => {
            Err(Error::new_spanned(
                result,
                "a kernel cannot return a value: write it through a parameter, such as an `Out<T>`",
            ))
        }
        _ => Ok(()),
    }
}
