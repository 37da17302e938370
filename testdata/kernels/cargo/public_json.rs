//! Reads a JSON document, changes it and writes it again.
//!
//! dependency: serde_json = { version = "1", default-features = false, features = ["alloc"] }
#![no_std]

use harness::*;
use serde_json::Value;

kernels!(run);

#[global_allocator]
static HEAP: Heap = Heap;

const DOCUMENTS: [&str; 3] = [
    r#"{"name": "probe \u00e9", "scale": 1.5e-3, "on": true}"#,
    r#"{"points": [1, -2, 3.25], "origin": null}"#,
    r#"{"points": [1, 2"#,
];

fn run(case: &Case, out: &mut Out) {
    match serde_json::from_str::<Value>(DOCUMENTS[case.thread as usize % DOCUMENTS.len()]) {
        Ok(mut document) => {
            document["seed"] = Value::from(case.seed);
            out.bytes(&serde_json::to_vec(&document).unwrap());
        }
        Err(error) => out.int(error.column() as u64),
    }
}
