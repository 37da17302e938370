//! Keeps whole the expressions that `macro_rules!` has put in a macro's input.
//!
//! Each comes in an invisible group. rustc ignores such a group once a procedural macro has taken
//! it from its stream and put it back, so that `$a * 2` with `1 + 2` would be 5.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Expr;

/// Puts parentheses round each expression that needs them, at any depth.
pub(crate) fn keep_all(stream: impl Into<TokenStream>) -> TokenStream {
    let token = |token| match token {
        TokenTree::Group(group) => keep(refill(&group, keep_all(group.stream())).into()),
        other => other,
    };
    stream.into().into_iter().map(token).collect()
}

/// Puts parentheses round a token, if it is such an expression.
pub(crate) fn keep(token: TokenTree) -> TokenTree {
    match &token {
        TokenTree::Group(group)
            if group.delimiter() == Delimiter::None && is_loose(group.stream()) =>
        {
            // The macro's own span spares the user a warning of needless parentheses.
            Group::new(Delimiter::Parenthesis, group.stream()).into()
        }
        _ => token,
    }
}

/// Whether an operator or a call beside it could take part of it. An assignment is left, since it may be an attribute.
fn is_loose(stream: TokenStream) -> bool {
    use Expr::*;
    matches!(
        syn::parse2(stream),
        Ok(Binary(_)
            | Break(_)
            | Cast(_)
            | Closure(_)
            | Field(_)
            | Range(_)
            | RawAddr(_)
            | Reference(_)
            | Return(_)
            | Struct(_)
            | Unary(_))
    )
}

/// Opens parentheses, and the invisible groups in which `macro_rules!` passes its fragments.
pub(crate) fn ungroup(expression: Expr) -> Expr {
    match expression {
        Expr::Group(group) => ungroup(*group.expr),
        Expr::Paren(group) => ungroup(*group.expr),
        other => other,
    }
}

pub(crate) fn refill(group: &Group, stream: TokenStream) -> Group {
    let mut filled = Group::new(group.delimiter(), stream);
    filled.set_span(group.span());
    filled
}
