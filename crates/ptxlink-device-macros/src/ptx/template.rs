//! Checks a template against its operands. The linker checks one that another macro makes.

use super::arguments::{Arguments, Operand};
use syn::{Error, Expr, Lit, Result};

pub(super) fn check(input: &Arguments) -> Result<()> {
    let (mut is_used, mut next) = (vec![false; input.operands.len()], 0);
    for line in &input.lines {
        let Expr::Lit(syn::ExprLit {
            lit: Lit::Str(line),
            ..
        }) = line
        else {
            return Ok(());
        };
        if input.has("raw") {
            continue;
        }
        let text = line.value();
        for key in placeholders(&text).map_err(|message| Error::new(line.span(), message))? {
            let at = match key.parse::<usize>() {
                _ if key.is_empty() => {
                    next += 1;
                    Some(next - 1)
                }
                Ok(at) => Some(at),
                Err(_) => input
                    .operands
                    .iter()
                    .position(|operand| operand.name().is_some_and(|name| name == key)),
            };
            match at.and_then(|at| is_used.get_mut(at)) {
                Some(used) => *used = true,
                None => return Err(Error::new(line.span(), unknown(key, input.operands.len()))),
            }
        }
    }
    let message = "the template never uses this operand: name it there, if only in a comment such as \"/* {0} */\"";
    match is_used
        .iter()
        .position(|used| !used)
        .map(|at| &input.operands[at])
    {
        Some(Operand::Constant { value, .. }) => Err(Error::new_spanned(value, message)),
        Some(Operand::Register(register)) => Err(Error::new(register.direction.span(), message)),
        None => Ok(()),
    }
}

/// Returns what is between each pair of single braces.
fn placeholders(mut text: &str) -> std::result::Result<Vec<&str>, String> {
    let mut keys = Vec::new();
    while let Some(at) = text.find(['{', '}']) {
        let (brace, after) = text[at..].split_at(1);
        text = match (after.strip_prefix(brace), after.split_once('}')) {
            (Some(rest), _) => rest,
            (None, Some((key, rest))) if brace == "{" => {
                keys.push(key.trim());
                rest
            }
            _ => {
                return Err(format!(
                    "the template has a lone `{brace}`: a brace of PTX's is written `{brace}{brace}`"
                ));
            }
        };
    }
    Ok(keys)
}

fn unknown(key: &str, operands: usize) -> String {
    if key.chars().all(|c| c.is_ascii_digit()) {
        format!("the template asks for more operands than the {operands} that it is given")
    } else if key.chars().all(|c| c.is_alphanumeric() || c == '_') {
        format!("no operand is named `{key}`")
    } else {
        format!(
            "`{{{key}}}` is no operand: a brace of PTX's is written `{{{{`, and an operand takes no modifier"
        )
    }
}
