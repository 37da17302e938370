//! `ptx!`: a call of a function whose name holds the template. The linker puts the assembly in its
//! place, and describes the name and the call in its package `template`.
//!
//! The function is declared with no parameters, since a declaration cannot be generic, and is called
//! through an associated constant that has the operands' own types. So a debug build adds no code.

mod arguments;
mod template;

use arguments::{Class, Operand, Register};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

pub use arguments::Arguments;

/// The parts of an expansion, each in the order of the operands.
#[derive(Default)]
struct Call {
    /// The generic parameters of the call's type, their names, and their arguments.
    generics: Vec<TokenStream>,
    names: Vec<Ident>,
    choices: Vec<TokenStream>,
    parameters: Vec<TokenStream>,
    arguments: Vec<TokenStream>,
    /// Variables for the addresses of `inout` places.
    addresses: Vec<Ident>,
    outputs: Vec<Output>,
    has_constants: bool,
}

struct Output {
    ty: TokenStream,
    /// What pads it to its register's size, among other outputs.
    slot: Option<TokenStream>,
    place: TokenStream,
}

pub fn expand(input: &Arguments) -> syn::Result<TokenStream> {
    template::check(input)?;
    let krate = &input.krate;
    let private = quote!(#krate::__private::assembly);
    let mut call = Call::default();
    for (at, operand) in input.operands.iter().enumerate() {
        call.add(at, operand, &private);
    }
    let Call {
        generics,
        names,
        choices,
        parameters,
        arguments,
        addresses,
        outputs,
        ..
    } = &call;
    let types = names
        .iter()
        .filter(|name| name.to_string().starts_with('T'));

    let (mut result, mut assign, mut declaration) =
        (quote!(()), TokenStream::new(), TokenStream::new());
    if input.has("noreturn") {
        result = quote!(!);
    } else if let [Output { ty, place, .. }] = &outputs[..] {
        (result, assign) = (ty.clone(), quote!(#place =));
    } else if !outputs.is_empty() {
        let fields: Vec<_> = (0..outputs.len())
            .map(|at| format_ident!("F{at}"))
            .collect();
        let types = outputs.iter().map(|Output { ty, slot, .. }| {
            slot.as_ref()
                .map_or_else(|| ty.clone(), |slot| quote!(#slot<#ty>))
        });
        let places = outputs.iter().map(|Output { place, slot, .. }| {
            slot.as_ref()
                .map_or_else(|| place.clone(), |slot| quote!(#slot(#place)))
        });
        declaration = quote!(#[repr(C)] struct __PtxOutputs<#(#fields),*>(#(#fields),*););
        (result, assign) = (
            quote!(__PtxOutputs<#(#types),*>),
            quote!(__PtxOutputs(#(#places),*) =),
        );
    }

    let operands: Vec<_> = input.operands.iter().map(Operand::describe).collect();
    let options: Vec<_> = ["pure", "nomem", "readonly", "raw"]
        .into_iter()
        .filter(|option| input.has(option))
        .collect();
    let (header, lines) = (
        format!("\n{}\n{}", operands.join(" "), options.join(" ")),
        &input.lines,
    );
    let location = quote!(&'static ::core::panic::Location<'static>);
    // Without it, rustc would merge `if c { f::<1>() } else { f::<2>() }` into one call. The linker drops it.
    let fence = (call.has_constants && !input.has("noreturn"))
        .then(|| quote!(; ::core::hint::black_box(())));
    Ok(quote! {{
        #declaration
        #[allow(dead_code)]
        struct __Ptx<#(#generics),*>(::core::marker::PhantomData<(#(#types,)*)>);

        #[allow(improper_ctypes_definitions, non_snake_case, clippy::all, clippy::pedantic)]
        impl<#(#generics),*> __Ptx<#(#names),*> {
            #[cfg(target_arch = "nvptx64")]
            const PTX: unsafe extern "C" fn(#location, #(#parameters),*) -> #result = {
                unsafe extern "C" {
                    #[link_name = ::core::concat!(
                        "__ptxlink_asm\n", ::core::file!(), ":", ::core::line!(), ":", ::core::column!(), #header, #("\n", #lines),*
                    )]
                    fn assembly();
                }
                #private::retype(assembly)
            };

            #[cfg(not(target_arch = "nvptx64"))]
            #[track_caller]
            unsafe fn PTX(_: #location, #(_: #parameters),*) -> #result {
                #private::needs_gpu(::core::concat!(#(#lines, "\n"),*))
            }
        }

        #(let #addresses: *mut _;)*
        #assign __Ptx::<#(#choices),*>::PTX(::core::panic::Location::caller(), #(#arguments),*) #fence
    }})
}

impl Call {
    fn add(&mut self, at: usize, operand: &Operand, private: &TokenStream) {
        match operand {
            Operand::Constant { value, .. } => self.add_constant(
                &quote_spanned!(value.span()=> #private::integer(&(#value), (#value) as i64)),
            ),
            Operand::Register(register) => self.add_register(at, register, private),
        }
    }

    fn add_constant(&mut self, value: &TokenStream) {
        self.parameters.push(quote!(i64));
        self.arguments.push(quote!(const { #[allow(unused_parens, clippy::all, clippy::pedantic)] let number = #value; number }));
        self.has_constants = true;
    }

    fn add_register(&mut self, at: usize, register: &Register, private: &TokenStream) {
        let Register {
            class: Class {
                name: class,
                length,
            },
            input,
            output,
            ..
        } = register;
        let (name, marker) = (format_ident!("T{at}"), register.class.marker());
        let rule = if length.is_some() {
            quote!(Fills)
        } else {
            quote!(Fits)
        };
        self.generics
            .push(quote!(#name: #private::#rule<#private::#marker>));
        self.names.push(name.clone());
        // An error about the type then points at the operand.
        self.choices.push(match input.as_ref().or(output.as_ref()) {
            Some(Expr::Infer(_)) | None => quote!(#private::Any<#private::#marker>),
            Some(expression) => quote_spanned!(expression.span()=> _),
        });
        let mut ty = quote!(#name);
        if let Some(length) = length {
            let count = format_ident!("N{at}");
            self.generics.push(quote!(const #count: usize));
            self.choices.push(quote!({ #length }));
            self.add_constant(&quote!((#length) as i64));
            ty = quote!([#name; #count]);
            self.names.push(count);
        }

        let mut place = output.as_ref().map(|place| quote!(#place));
        if let Some(input) = input {
            self.parameters.push(ty.clone());
            self.arguments.push(match input {
                _ if !register.is_in_place => quote!(#input),
                Expr::Path(_) => quote!(#input),
                // The place is worked out once, as it may have side effects.
                _ => {
                    let address = Ident::new(&format!("address{at}"), Span::mixed_site());
                    place = Some(quote!(*#address));
                    self.addresses.push(address.clone());
                    quote!({ #address = &raw mut #input; *#address })
                }
            });
        }
        if let Some(place) = place {
            let slot = (length.is_none() && class != "pred")
                .then(|| format_ident!("{marker}Slot"))
                .map(|slot| quote!(#private::#slot));
            self.outputs.push(Output { ty, slot, place });
        }
    }
}
