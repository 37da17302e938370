//! Expands `shared!` to a static, or in generic code to a binding that each instance has its own of.

use crate::fragments::{keep, keep_all, refill};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Token, Type, Visibility};

/// `$crate`, what `#[kernel]` has found if it is inside one, and one static.
pub(crate) struct Declaration {
    pub krate: TokenTree,
    is_generic: Option<bool>,
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub ty: Type,
}

impl Parse for Declaration {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let krate = input.parse()?;
        let is_generic = input.parse::<Option<syn::LitBool>>()?.map(|b| b.value);
        let attributes = Attribute::parse_outer(input)?;
        let visibility = input.parse()?;
        input.parse::<Token![static]>()?;
        let name = input.parse()?;
        input.parse::<Token![:]>()?;
        Ok(Self {
            krate,
            is_generic,
            attributes,
            visibility,
            name,
            ty: input.parse()?,
        })
    }
}

pub(crate) fn expand(declaration: Declaration) -> TokenStream {
    let Declaration {
        krate,
        is_generic,
        attributes,
        visibility,
        name,
        ty,
    } = declaration;
    let array = quote!(#krate::vector::Aligned<#krate::Shared<#ty>>);
    if is_generic.unwrap_or_else(|| is_in_generic_function(&name)) {
        // A closure's type is that of one place in one instance of the function around it.
        return quote! {
            #(#attributes)*
            #[allow(non_snake_case)]
            let #name: &#array = #krate::__private::shared_instance(|| ());
        };
    }
    // `used` tells rustc that code which it cannot see has the address. It would otherwise
    // split an array into its elements, or move a scalar into the one function that uses it.
    quote! {
        #(#attributes)*
        #[cfg(target_arch = "nvptx64")]
        #[used]
        #[unsafe(link_section = ".shared")]
        #visibility static #name: #array = #krate::vector::Aligned(#krate::Shared::uninit());

        #(#attributes)*
        #[cfg(not(target_arch = "nvptx64"))]
        #visibility static #name: #krate::__private::SharedKey<#ty> = #krate::__private::SharedKey::new();
    }
}

/// Tells each `shared!` in a kernel's body whether the kernel is generic.
/// Those in functions within it are left to find out. It returns `None` if there are none.
pub(crate) fn inform(body: &Group, is_generic: bool) -> Option<Group> {
    let mut tokens: Vec<TokenTree> = body.stream().into_iter().collect();
    let mut has_changed = false;
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at_mut(at);
        let TokenTree::Group(group) = &mut rest[0] else {
            continue;
        };
        let starts_item = |token| ["fn", "mod"].iter().any(|word| is_word(token, word));
        let informed = match &*before {
            [.., name, bang]
                if is_word(name, "shared")
                    && is_punct(bang, '!')
                    && group.stream().into_iter().any(|t| is_word(&t, "static")) =>
            {
                let statics = keep_all(group.stream());
                Some(refill(group, quote!(@ #is_generic #statics)))
            }
            _ if group.delimiter() == Delimiter::Brace
                && header(before).iter().any(starts_item) =>
            {
                None
            }
            _ => inform(group, is_generic),
        };
        if let Some(informed) = informed {
            (*group, has_changed) = (informed, true);
        }
    }
    has_changed.then(|| refill(body, tokens.into_iter().map(keep).collect()))
}

const MARK: &str = "__ptxlink_shared_here";

/// Looks at the source around a name. Rust gives a macro no other way to learn whether it stands
/// in a generic function, where a static would be one for all instances, or where `let` is no item.
fn is_in_generic_function(name: &Ident) -> bool {
    let marked = || {
        let span = name.span().unwrap();
        let text = std::fs::read_to_string(span.local_file()?).ok()?;
        let text = text.trim_start_matches('\u{feff}');
        let lines = text.split_inclusive('\n').take(span.line().checked_sub(1)?);
        let line: usize = lines.map(str::len).sum();
        let (column, _) = text[line..]
            .char_indices()
            .nth(span.column().checked_sub(1)?)?;
        let (before, after) = text.split_at(line + column);
        let after = after.strip_prefix(&name.to_string())?;
        format!("{before}{MARK}{after}").parse().ok()
    };
    marked().and_then(|file| find_mark(file, Scope::Module)) == Some(true)
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Module,
    /// A trait, or an `impl` with parameters.
    GenericImpl,
    Function,
    GenericFunction,
}

/// Returns whether the mark is in a generic function, or `None` if it is not among these tokens.
fn find_mark(stream: TokenStream, scope: Scope) -> Option<bool> {
    let tokens: Vec<TokenTree> = stream.into_iter().collect();
    tokens
        .iter()
        .enumerate()
        .find_map(|(at, token)| match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                find_mark(group.stream(), enter(header(&tokens[..at]), scope))
            }
            TokenTree::Group(group) => find_mark(group.stream(), scope),
            _ => is_word(token, MARK).then_some(scope == Scope::GenericFunction),
        })
}

/// The tokens of the item or statement that a brace after `before` belongs to.
fn header(before: &[TokenTree]) -> &[TokenTree] {
    let ends = |token: &TokenTree| {
        is_punct(token, ';')
            || matches!(token, TokenTree::Group(g) if g.delimiter() == Delimiter::Brace)
    };
    before.rsplit(ends).next().unwrap_or_default()
}

fn enter(header: &[TokenTree], outer: Scope) -> Scope {
    let after = |word| Some(&header[header.iter().position(|t| is_word(t, word))? + 1..]);
    let is_parentheses =
        |t: &TokenTree| matches!(t, TokenTree::Group(g) if g.delimiter() == Delimiter::Parenthesis);
    // `fn(` starts a type.
    if let Some(signature) = after("fn").filter(|s| !s.first().is_some_and(is_parentheses)) {
        let name = if signature.first().is_some_and(|t| is_punct(t, '$')) {
            2
        } else {
            1
        };
        let signature = signature.get(name..).unwrap_or_default();
        let takes_impl = signature
            .iter()
            .find(|t| is_parentheses(t))
            .is_some_and(has_impl);
        return match outer == Scope::GenericImpl || has_parameters(signature) || takes_impl {
            true => Scope::GenericFunction,
            false => Scope::Function,
        };
    }
    match (after("impl"), after("trait"), after("mod")) {
        (Some(rest), ..) if has_parameters(rest) => Scope::GenericImpl,
        (_, Some(_), _) => Scope::GenericImpl,
        (None, None, None) => outer,
        _ => Scope::Module,
    }
}

/// Whether tokens start with a list of generic parameters that are not all lifetimes.
fn has_parameters(tokens: &[TokenTree]) -> bool {
    let list = tokens
        .split(|t| is_punct(t, '>'))
        .next()
        .unwrap_or_default();
    list.first().is_some_and(|t| is_punct(t, '<'))
        && list
            .windows(2)
            .any(|pair| matches!(pair[1], TokenTree::Ident(_)) && !is_punct(&pair[0], '\''))
}

/// Whether a type, or a list of them, has `impl Trait` in it.
pub(crate) fn has_impl(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.stream().into_iter().any(|t| has_impl(&t)),
        _ => is_word(token, "impl"),
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_function_around_a_declaration() {
        for (source, want) in [
            ("HERE", false),
            ("fn f<T>() {} HERE", false),
            ("mod m { HERE }", false),
            ("fn f() { HERE }", false),
            ("fn f<'a, 'b: 'a>(x: &'a u8) -> impl Copy { HERE }", false),
            ("fn f<T>() { fn g() { HERE } }", false),
            ("impl S<u8> { fn f() { HERE } }", false),
            ("impl<T> S<T> { HERE }", false),
            ("pub(crate) fn f<'a, T>() { HERE }", true),
            (
                "fn f<const N: usize>() { if a { b } else { g(|| { HERE }) } }",
                true,
            ),
            ("fn f(g: &impl Fn()) { HERE }", true),
            ("fn f<T>() { let g: fn() = || { HERE }; }", true),
            ("impl<T> S<T> { fn g() {} fn f() { HERE } }", true),
            ("trait T { fn f() { HERE } }", true),
            (
                "macro_rules! m { ($f:ident) => { fn $f<T>() { HERE } } }",
                true,
            ),
        ] {
            let file = source.replace("HERE", &format!("shared! {{ static {MARK}: u8; }}"));
            assert_eq!(
                find_mark(file.parse().unwrap(), Scope::Module),
                Some(want),
                "{source}"
            );
        }
    }
}
