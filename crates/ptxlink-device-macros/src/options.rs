//! Turns the attribute's options into the name of a section. The linker checks their limits.

use crate::{Error, is_punct, is_word};
use proc_macro::{Delimiter, TokenStream, TokenTree};

type Reader = fn(&TokenTree) -> Result<String, Error>;

const OPTIONS: [(&str, Reader); 12] = [
    ("max_threads", extent),
    ("min_blocks", number),
    ("max_registers", number),
    ("block", extent),
    ("cluster", extent),
    ("recursion_depth", number),
    ("stack_size", number),
    ("fmad", switch),
    ("ftz", switch),
    ("prec_div", switch),
    ("prec_sqrt", switch),
    ("fast_math", switch),
];

/// Returns `.kernel,block=16x16` for `block = (16, 16)`.
pub(crate) fn section(options: TokenStream) -> Result<String, Error> {
    let mut section = String::from(".kernel");
    for option in list(options) {
        let span = option[0].span();
        let Some((name, read)) = OPTIONS.iter().find(|(name, _)| is_word(&option[0], name)) else {
            let known = OPTIONS.map(|(name, _)| name).join(", ");
            let message = format!(
                "unknown kernel option `{}`: the options are {known}",
                option[0]
            );
            return Err(Error::new(span, message));
        };
        let key = format!(",{name}=");
        if section.contains(&key) {
            return Err(Error::new(span, format!("`{name}` is given twice")));
        }
        match &option[1..] {
            [equals, value] if is_punct(equals, '=') => section += &(key + &read(value)?),
            _ => {
                return Err(Error::new(
                    span,
                    format!("expected `{name} = ` and a literal"),
                ));
            }
        }
    }
    Ok(section)
}

/// Splits at commas. No element is empty.
fn list(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens = flatten(tokens);
    let elements = tokens.split(|token| is_punct(token, ','));
    elements
        .filter(|element| !element.is_empty())
        .map(<[_]>::to_vec)
        .collect()
}

/// Opens the invisible groups in which `macro_rules!` passes its fragments.
fn flatten(tokens: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    };
    tokens.into_iter().flat_map(open).collect()
}

fn number(token: &TokenTree) -> Result<String, Error> {
    match token.to_string().replace('_', "").parse::<u32>() {
        Ok(n) => Ok(n.to_string()),
        Err(_) => Err(Error::new(
            token.span(),
            "expected a decimal number: an attribute cannot read a constant",
        )),
    }
}

fn extent(token: &TokenTree) -> Result<String, Error> {
    let TokenTree::Group(group) = token else {
        return number(token);
    };
    let sides = list(group.stream());
    if !(1..=3).contains(&sides.len()) || sides.iter().any(|side| side.len() > 1) {
        return Err(Error::new(
            token.span(),
            "expected one to three numbers, as in (16, 16)",
        ));
    }
    let sides: Result<Vec<_>, _> = sides.iter().map(|side| number(&side[0])).collect();
    Ok(sides?.join("x"))
}

fn switch(token: &TokenTree) -> Result<String, Error> {
    if is_word(token, "true") || is_word(token, "false") {
        return Ok(token.to_string());
    }
    Err(Error::new(token.span(), "expected true or false"))
}
