//! Reads the arguments of `ptx!`, which are those of `asm!`.

use crate::fragments::ungroup;
use proc_macro2::{Ident, Span, TokenTree};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Lit, Result, Token, token};

pub struct Arguments {
    /// The path of the device crate.
    pub(super) krate: TokenTree,
    /// The template's lines: strings, or macros that give one.
    pub(super) lines: Vec<Expr>,
    pub(super) operands: Vec<Operand>,
    options: Vec<Ident>,
}

pub(super) enum Operand {
    Constant { name: Option<Ident>, value: Expr },
    Register(Box<Register>),
}

pub(super) struct Register {
    pub name: Option<Ident>,
    pub direction: Ident,
    pub class: Class,
    pub input: Option<Expr>,
    pub output: Option<Expr>,
    /// Whether one expression is both.
    pub is_in_place: bool,
}

pub(super) struct Class {
    pub name: Ident,
    /// That of an array, as in `[reg32; 4]`.
    pub length: Option<Expr>,
}

const OPTIONS: [&str; 7] = [
    "pure",
    "nomem",
    "readonly",
    "noreturn",
    "nostack",
    "preserves_flags",
    "raw",
];

impl Parse for Arguments {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut all = Self {
            krate: input.parse()?,
            lines: Vec::new(),
            operands: Vec::new(),
            options: Vec::new(),
        };
        while !input.is_empty() {
            let word = input
                .cursor()
                .ident()
                .filter(|_| !input.peek2(Token![!]) && !input.peek2(Token![::]))
                .map(|(word, _)| word);
            match word {
                Some(word) if word == "options" && input.peek2(token::Paren) => {
                    all.parse_options(input)?
                }
                Some(_) if !all.lines.is_empty() => all.parse_operand(input)?,
                _ => all.parse_line(input)?,
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        if all.lines.is_empty() {
            return Err(Error::new(
                Span::call_site(),
                "expected a template, as in ptx!(\"exit;\")",
            ));
        }
        all.check_options()?;
        Ok(all)
    }
}

impl Arguments {
    pub(super) fn has(&self, option: &str) -> bool {
        self.options.iter().any(|given| given == option)
    }

    fn parse_line(&mut self, input: ParseStream) -> Result<()> {
        let line = ungroup(input.parse()?);
        if !self.operands.is_empty() || !self.options.is_empty() {
            return Err(Error::new_spanned(
                line,
                "expected an operand or `options`: the template comes before those",
            ));
        }
        match line {
            Expr::Lit(syn::ExprLit {
                lit: Lit::Str(_), ..
            })
            | Expr::Macro(_) => self.lines.push(line),
            _ => {
                return Err(Error::new_spanned(
                    line,
                    "a template is a string literal, or a macro that gives one",
                ));
            }
        }
        Ok(())
    }

    fn parse_options(&mut self, input: ParseStream) -> Result<()> {
        input.parse::<Ident>()?;
        let list;
        syn::parenthesized!(list in input);
        for option in list.parse_terminated(Ident::parse, Token![,])? {
            if !OPTIONS.iter().any(|known| option == known) {
                return Err(Error::new(
                    option.span(),
                    format!(
                        "unknown option `{option}`: the options are {}",
                        OPTIONS.join(", ")
                    ),
                ));
            }
            self.options.push(option);
        }
        Ok(())
    }

    fn parse_operand(&mut self, input: ParseStream) -> Result<()> {
        let mut name = None;
        if input.peek2(Token![=]) {
            name = Some(input.call(Ident::parse_any)?.unraw());
            input.parse::<Token![=]>()?;
        }
        let direction = input.call(Ident::parse_any)?;
        match &name {
            Some(name) if self.operands.iter().any(|other| other.name() == Some(name)) => {
                return Err(Error::new(
                    name.span(),
                    format!("two operands are named `{name}`"),
                ));
            }
            None if self.operands.iter().any(|other| other.name().is_some()) => {
                return Err(Error::new(
                    direction.span(),
                    "an operand with no name cannot follow a named one",
                ));
            }
            _ => {}
        }
        let refuse = |message| Err(Error::new(direction.span(), message));
        let (reads, writes) = match direction.to_string().as_str() {
            "const" => {
                self.operands.push(Operand::Constant {
                    name,
                    value: input.parse()?,
                });
                return Ok(());
            }
            "in" => (true, false),
            "out" | "lateout" => (false, true),
            "inout" | "inlateout" => (true, true),
            "sym" => {
                return refuse(
                    "ptx! has no `sym`, since the link renames symbols: pass the address, as in `in(reg64) &raw const NAME`",
                );
            }
            "label" => {
                return refuse("ptx! has no `label`: give a `pred` output, and branch on that");
            }
            "clobber_abi" => {
                return refuse(
                    "PTX has no registers for a call to clobber: leave out `clobber_abi`",
                );
            }
            _ => {
                return refuse(
                    "expected `in`, `out`, `lateout`, `inout`, `inlateout`, `const` or `options`",
                );
            }
        };
        let class;
        syn::parenthesized!(class in input);
        let (class, first) = (class.parse()?, ungroup(input.parse()?));
        if reads && matches!(first, Expr::Infer(_)) {
            return Err(Error::new_spanned(first, "`_` cannot be an input"));
        }
        let second = match reads && writes && input.parse::<Option<Token![=>]>>()?.is_some() {
            true => Some(ungroup(input.parse()?)),
            false => None,
        };
        let is_in_place = reads && writes && second.is_none();
        let (input, output) = (
            reads.then(|| first.clone()),
            writes.then(|| second.unwrap_or(first)),
        );
        self.operands.push(Operand::Register(Box::new(Register {
            name,
            direction,
            class,
            input,
            output,
            is_in_place,
        })));
        Ok(())
    }

    fn check_options(&self) -> Result<()> {
        let outputs = || {
            self.operands.iter().filter_map(|operand| match operand {
                Operand::Register(register) => register.output.as_ref(),
                Operand::Constant { .. } => None,
            })
        };
        let (pure, nomem, readonly) = (self.has("pure"), self.has("nomem"), self.has("readonly"));
        let (option, message) = if nomem && readonly {
            ("readonly", "give only one of `nomem` and `readonly`")
        } else if pure && !nomem && !readonly {
            ("pure", "`pure` needs `nomem` or `readonly`")
        } else if pure && outputs().all(|place| matches!(place, Expr::Infer(_))) {
            (
                "pure",
                "a `pure` ptx! needs an output, or it would do nothing",
            )
        } else if self.has("noreturn") && outputs().next().is_some() {
            (
                "noreturn",
                "a ptx! that does not return cannot have outputs",
            )
        } else {
            return Ok(());
        };
        let given = self.options.iter().find(|given| *given == option);
        Err(Error::new(
            given.map_or_else(Span::call_site, Ident::span),
            message,
        ))
    }
}

impl Parse for Class {
    fn parse(input: ParseStream) -> Result<Self> {
        const EXPECTED: &str = "expected a class of register: reg16, reg32, reg64, pred, or an array such as [reg32; 4]";
        let name = |input: ParseStream| match input.parse::<Ident>() {
            Ok(name)
                if ["reg16", "reg32", "reg64", "pred"]
                    .iter()
                    .any(|known| name == known) =>
            {
                Ok(name)
            }
            Ok(name) => Err(Error::new(name.span(), EXPECTED)),
            Err(error) => Err(Error::new(error.span(), EXPECTED)),
        };
        if !input.peek(token::Bracket) {
            return Ok(Self {
                name: name(input)?,
                length: None,
            });
        }
        let array;
        syn::bracketed!(array in input);
        let name = name(&array)?;
        if name == "pred" {
            return Err(Error::new(
                name.span(),
                "PTX has no vectors of predicates: give each as an operand",
            ));
        }
        array.parse::<Token![;]>()?;
        Ok(Self {
            name,
            length: Some(array.parse()?),
        })
    }
}

impl Class {
    /// The type that stands for it in the device crate.
    pub fn marker(&self) -> Ident {
        let name = self.name.to_string();
        format_ident!("{}{}", name[..1].to_uppercase(), &name[1..])
    }
}

impl Operand {
    pub fn name(&self) -> Option<&Ident> {
        match self {
            Self::Constant { name, .. } => name.as_ref(),
            Self::Register(register) => register.name.as_ref(),
        }
    }

    /// As the linker reads it: `inout:[reg32]:sums`.
    pub fn describe(&self) -> String {
        let name = self.name().map(Ident::to_string).unwrap_or_default();
        match self {
            Self::Constant { .. } => format!("const::{name}"),
            Self::Register(r) if r.class.length.is_some() => {
                format!("{}:[{}]:{name}", r.direction, r.class.name)
            }
            Self::Register(r) => format!("{}:{}:{name}", r.direction, r.class.name),
        }
    }
}
