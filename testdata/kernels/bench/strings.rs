//! UTF-8 validation, splitting, searching and integer parsing.
#![no_std]

use harness::*;

kernels!(run);

static RECORD: &str = "width = 640, height=-480 , größe = 12,depth= x7, scale=+3, 名前=99999999999";

fn run(case: &Case, out: &mut Out) {
    let prefix = &RECORD.as_bytes()[..case.thread as usize % (RECORD.len() + 1)];
    let Ok(text) = core::str::from_utf8(prefix) else { return out.int(u64::MAX) };
    for (key, value) in text.split(',').filter_map(|field| field.split_once('=')) {
        out.int(key.trim().chars().count() as u64);
        out.int(value.trim().parse::<i32>().unwrap_or(-1) as u64);
    }
    out.int(text.find("depth").unwrap_or(0) as u64);
}
