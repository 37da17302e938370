//! The instances of a generic kernel. Two compilations cannot agree on the name of one, so each is listed.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, GenericParam, Generics, Result, Signature, Token, Type};

const MOST_INSTANCES: usize = 4096;

#[derive(Clone)]
pub(super) struct Instance {
    /// Its name in the image, such as `scale_f32_64`.
    pub symbol: String,
    /// The generic arguments that pick it.
    pub arguments: Vec<TokenStream>,
    /// Items that give each generic parameter's name its value.
    pub aliases: TokenStream,
}

/// The names of the parameters that are not lifetimes.
pub(super) fn names(generics: &Generics) -> Vec<&Ident> {
    generics.params.iter().filter_map(name).collect()
}

fn name(parameter: &GenericParam) -> Option<&Ident> {
    match parameter {
        GenericParam::Type(p) => Some(&p.ident),
        GenericParam::Const(p) => Some(&p.ident),
        GenericParam::Lifetime(_) => None,
    }
}

/// Returns every combination of the lists' values.
pub(super) fn list(
    attributes: &[Attribute],
    signature: &Signature,
    lists: &[(Ident, TokenStream)],
) -> Result<Vec<Instance>> {
    let generics = &signature.generics;
    if let Some((stray, _)) = lists.iter().find(|(n, _)| !names(generics).contains(&n)) {
        let message = format!(
            "`{stray}` is no generic parameter of the kernel: declare it, as in `fn {}<T: Plain, const N: usize>`",
            signature.ident
        );
        return Err(Error::new(stray.span(), message));
    }
    let mut all = vec![Instance {
        symbol: export_name(attributes).unwrap_or_else(|| signature.ident.unraw().to_string()),
        arguments: Vec::new(),
        aliases: TokenStream::new(),
    }];
    for parameter in &generics.params {
        let Some(name) = name(parameter) else {
            continue;
        };
        let values = lists
            .iter()
            .find(|(n, _)| n == name)
            .map(|(_, list)| values(parameter, list.clone()));
        let values = values.transpose()?.unwrap_or_default();
        if values.is_empty() {
            let example = if matches!(parameter, GenericParam::Const(_)) {
                "64, 128"
            } else {
                "f32, f64"
            };
            let message = format!(
                "a generic kernel must list its instances, as in #[kernel(for {name} in [{example}])]"
            );
            return Err(Error::new(name.span(), message));
        }
        if all.len() * values.len() > MOST_INSTANCES {
            return Err(Error::new(
                name.span(),
                format!("a kernel may have at most {MOST_INSTANCES} instances"),
            ));
        }
        all = all
            .iter()
            .flat_map(|instance| values.iter().map(|value| instance.with(parameter, value)))
            .collect();
    }
    Ok(all)
}

fn values(parameter: &GenericParam, list: TokenStream) -> Result<Vec<TokenStream>> {
    fn of<T: syn::parse::Parse + ToTokens>(list: TokenStream) -> Result<Vec<TokenStream>> {
        let values = Punctuated::<T, Token![,]>::parse_terminated.parse2(list)?;
        Ok(values.iter().map(T::to_token_stream).collect())
    }
    match parameter {
        GenericParam::Const(_) => of::<Expr>(list),
        _ => of::<Type>(list),
    }
}

impl Instance {
    fn with(&self, parameter: &GenericParam, value: &TokenStream) -> Self {
        let text = value.to_string().replace('-', "minus");
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let mut next = self.clone();
        next.symbol.extend(
            words
                .filter(|word| !word.is_empty())
                .flat_map(|word| ["_", word]),
        );
        let name = name(parameter);
        if let GenericParam::Const(syn::ConstParam { ty, .. }) = parameter {
            next.arguments.push(quote!({ #value }));
            next.aliases.extend(quote!(const #name: #ty = #value;));
        } else {
            next.arguments.push(value.clone());
            next.aliases.extend(quote!(type #name = #value;));
        }
        next
    }
}

/// The name in `#[unsafe(export_name = "...")]`.
fn export_name(attributes: &[Attribute]) -> Option<String> {
    attributes.iter().find_map(|attribute| {
        let pair = match &attribute.meta {
            syn::Meta::NameValue(pair) => pair.clone(),
            _ => attribute.parse_args().ok()?,
        };
        let name: syn::LitStr = syn::parse2(pair.value.to_token_stream()).ok()?;
        pair.path.is_ident("export_name").then(|| name.value())
    })
}
