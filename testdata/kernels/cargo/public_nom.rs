//! Parses a list of settings with parser combinators.
//!
//! dependency: nom = { version = "7", default-features = false }
#![no_std]

use harness::*;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{alpha1, char, i64, multispace0};
use nom::combinator::{map, opt, value};
use nom::multi::fold_many1;
use nom::number::complete::hex_u32;
use nom::sequence::{delimited, preceded, separated_pair, terminated};
use nom::IResult;

kernels!(run);

fn setting(text: &[u8]) -> IResult<&[u8], (&[u8], u64)> {
    let quoted = delimited(char('"'), take_until("\""), char('"'));
    let number = alt((
        map(preceded(tag("0x"), hex_u32), u64::from),
        map(i64, |n| n as u64),
        map(quoted, |text: &[u8]| text.len() as u64),
        value(1, tag("true")),
    ));
    separated_pair(preceded(multispace0, alpha1), delimited(multispace0, char('='), multispace0), number)(text)
}

fn run(case: &Case, out: &mut Out) {
    let text = b"width = 640; mask=0xff00;\n name = \"a probe\"; offset = -12; on = true; 9";
    let add = |digest, (name, number): (&[u8], u64)| mix(mix(digest, number), name[0] as u64);
    match fold_many1(terminated(setting, opt(char(';'))), || 1, add)(&text[case.thread as usize % 60..]) {
        Ok((rest, digest)) => out.int(digest ^ rest.len() as u64),
        Err(_) => out.int(0),
    }
}
