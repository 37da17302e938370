//! The `#[kernel]` attribute. Use it through `ptxlink-device`, which documents it.

mod options;

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

/// Makes a function a kernel, which the host launches by its name.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    // The item stays beside an error, so that its uses raise no more of them.
    expand(options, item.clone())
        .unwrap_or_else(|error| error.into_tokens().into_iter().chain(item).collect())
}

fn expand(options: TokenStream, item: TokenStream) -> Result<TokenStream, Error> {
    let section = options::section(options)?;
    let mut tokens: Vec<TokenTree> = item.into_iter().collect();
    let Some(at) = tokens.iter().position(|token| is_word(token, "fn")) else {
        return Err(Error::new(
            Span::call_site(),
            "only a function can be a kernel",
        ));
    };
    let (qualifiers, signature) = tokens.split_at(at);
    check(qualifiers, signature)?;
    if !qualifiers.iter().any(|token| is_word(token, "extern")) {
        tokens.splice(at..at, parse(r#"extern "C""#));
    }
    // On the host the function stays an ordinary one, where a name such as `exp` harms nothing.
    let mut output = parse(&format!(
        r#"#[cfg_attr(target_arch = "nvptx64", unsafe(no_mangle), unsafe(link_section = "{section}"))]
        #[allow(improper_ctypes_definitions, dead_code)]"#
    ));
    output.extend(tokens);
    Ok(output)
}

/// Refuses what cannot be launched. `signature` starts at `fn`.
fn check(qualifiers: &[TokenTree], signature: &[TokenTree]) -> Result<(), Error> {
    if let Some(token) = qualifiers.iter().find(|token| is_word(token, "async")) {
        return Err(Error::new(token.span(), "a kernel cannot be async"));
    }
    let is_parameters = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis);
    let parameters = signature
        .iter()
        .position(is_parameters)
        .unwrap_or(signature.len());
    for pair in signature[..parameters].windows(2) {
        let starts_generic = is_punct(&pair[0], '<') || is_punct(&pair[0], ',');
        if starts_generic && matches!(pair[1], TokenTree::Ident(_)) {
            let message = "a kernel cannot be generic: write one for each type, and have it call a generic function";
            return Err(Error::new(pair[1].span(), message));
        }
    }
    match signature.get(parameters + 1..) {
        Some([arrow, _, result, ..]) if is_punct(arrow, '-') && result.to_string() != "()" => {
            let message = "a kernel cannot return a value: write it through a parameter";
            Err(Error::new(result.span(), message))
        }
        _ => Ok(()),
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn is_punct(token: &TokenTree, c: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == c)
}

fn parse(source: &str) -> TokenStream {
    source.parse().expect("the macro's own source is valid")
}

struct Error {
    span: Span,
    message: String,
}

impl Error {
    fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
        }
    }

    /// Returns a `compile_error!` that points at the user's mistake.
    fn into_tokens(self) -> TokenStream {
        let message = TokenTree::from(Literal::string(&self.message));
        let arguments = TokenTree::from(Group::new(Delimiter::Brace, message.into()));
        let locate = |mut token: TokenTree| {
            token.set_span(self.span);
            token
        };
        parse("compile_error!")
            .into_iter()
            .chain([arguments])
            .map(locate)
            .collect()
    }
}
