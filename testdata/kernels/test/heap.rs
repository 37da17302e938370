//! Box, Rc, String, format! and derived Debug.
#![no_std]

extern crate alloc;

use alloc::{boxed::Box, format, rc::Rc, string::String, vec};
use harness::*;

kernels!(run);

#[global_allocator]
static HEAP: Heap = Heap;

#[derive(Debug)]
#[allow(dead_code)]
enum Tree {
    Leaf { weight: u128, label: Rc<String> },
    Fork(Box<Tree>, Option<char>),
}

fn run(case: &Case, out: &mut Out) {
    let label = Rc::new("ab".repeat(case.thread as usize % 5));
    let tree = Tree::Fork(Box::new(Tree::Leaf { weight: case.a, label: label.clone() }), Some('\n'));
    out.bytes(format!("{tree:?}").as_bytes());
    out.int(Rc::strong_count(&label) as u64);
    drop(tree);
    out.int(Rc::strong_count(&label) as u64);

    let mut zeros = vec![0u8; case.thread as usize % 50];
    zeros.extend_from_slice(label.as_bytes());
    out.bytes(&zeros);
}
