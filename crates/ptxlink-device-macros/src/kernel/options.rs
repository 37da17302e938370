//! The attribute's options. The linker checks their limits.

use crate::fragments::ungroup;
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Lit, Result, Token};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Number,
    Extent,
    Switch,
}

const OPTIONS: [(&str, Form); 12] = [
    ("max_threads", Form::Extent),
    ("min_blocks", Form::Number),
    ("max_registers", Form::Number),
    ("block", Form::Extent),
    ("cluster", Form::Extent),
    ("recursion_depth", Form::Number),
    ("stack_size", Form::Number),
    ("fmad", Form::Switch),
    ("ftz", Form::Switch),
    ("prec_div", Form::Switch),
    ("prec_sqrt", Form::Switch),
    ("fast_math", Form::Switch),
];

#[derive(Default)]
pub(super) struct Options {
    /// Each `T in [...]`, with what is between its brackets.
    pub lists: Vec<(Ident, TokenStream)>,
    /// Each option, with its value or the sides of its extent.
    values: Vec<(&'static str, Vec<Expr>)>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let is_list =
                input.parse::<Option<Token![for]>>()?.is_some() || input.peek2(Token![in]);
            let name: Ident = input.parse()?;
            if options.lists.iter().any(|(n, _)| *n == name)
                || options.values.iter().any(|(n, _)| name == n)
            {
                return Err(Error::new(name.span(), format!("`{name}` is given twice")));
            }
            if is_list {
                input.parse::<Token![in]>()?;
                let list;
                syn::bracketed!(list in input);
                options.lists.push((name, list.parse()?));
            } else {
                options.values.push(value(&name, input)?);
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

fn value(name: &Ident, input: ParseStream) -> Result<(&'static str, Vec<Expr>)> {
    let Some(&(known, form)) = OPTIONS.iter().find(|(known, _)| name == known) else {
        let all = OPTIONS.map(|(name, _)| name).join(", ");
        return Err(Error::new(
            name.span(),
            format!("unknown kernel option `{name}`: the options are {all}"),
        ));
    };
    if input.parse::<Option<Token![=]>>()?.is_none() {
        return Err(Error::new(
            name.span(),
            format!("expected `{name} = ` and a value"),
        ));
    }
    let value = ungroup(input.parse()?);
    let sides: Vec<Expr> = match &value {
        Expr::Tuple(tuple) if form == Form::Extent => {
            tuple.elems.iter().cloned().map(ungroup).collect()
        }
        _ => vec![value.clone()],
    };
    let is_number = |side: &Expr| !matches!(side, Expr::Lit(l) if !matches!(l.lit, Lit::Int(_)));
    let expected = match form {
        Form::Switch if !matches!(&value, Expr::Lit(l) if matches!(l.lit, Lit::Bool(_))) => {
            "expected true or false"
        }
        Form::Switch => return Ok((known, sides)),
        _ if !(1..=3).contains(&sides.len()) => "expected one to three numbers, as in (16, 16)",
        _ if !sides.iter().all(is_number) => "expected a whole number, or a constant",
        _ => return Ok((known, sides)),
    };
    Err(Error::new_spanned(value, expected))
}

fn literal(value: &Expr) -> Option<String> {
    match value {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(n), ..
        }) => Some(n.base10_digits().to_owned()),
        Expr::Lit(syn::ExprLit {
            lit: Lit::Bool(b), ..
        }) => Some(b.value.to_string()),
        _ => None,
    }
}

/// The options as the linker reads them.
#[derive(Default)]
pub(super) struct Markers {
    /// Those that are literals, such as `,block=16x16`.
    pub literal: String,
    /// The others, with a `#` for each of `numbers`.
    pub computed: String,
    pub numbers: Vec<TokenStream>,
}

impl Options {
    pub fn markers(&self) -> Markers {
        let mut markers = Markers::default();
        for (name, sides) in &self.values {
            match sides.iter().map(literal).collect::<Option<Vec<_>>>() {
                Some(texts) => markers.literal += &format!(",{name}={}", texts.join("x")),
                None => {
                    markers.computed += &format!(",{name}={}", vec!["#"; sides.len()].join("x"));
                    markers
                        .numbers
                        .extend(sides.iter().map(|side| quote!((#side) as u64)));
                }
            }
        }
        markers
    }

    /// An expression of `Option<Dim3>`.
    pub fn extent(&self, name: &str) -> TokenStream {
        match self.values.iter().find(|(n, _)| *n == name) {
            Some((_, sides)) => {
                quote!(::core::option::Option::Some(private::extent(&[#((#sides) as u32),*])))
            }
            None => quote!(::core::option::Option::None),
        }
    }
}
