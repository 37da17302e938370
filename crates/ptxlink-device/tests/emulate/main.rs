//! Tests `emulate` as a user's package would.

mod atomics;
mod barriers;
mod groups;
mod maths;
mod mma;
mod panics;
mod programs;
mod races;
mod random;
mod warps;

use ptxlink_device::{Error, ErrorKind};

/// The place, as `file:line`, of the line of a test's file that ends in the comment `// mark`.
#[track_caller]
fn marked(mark: &str) -> String {
    let file = std::panic::Location::caller().file();
    let source = std::fs::read_to_string(file).unwrap();
    let comment = format!("// {mark}");
    let line = source.lines().position(|line| line.ends_with(&comment));
    format!("{file}:{}", line.expect("no line has the mark") + 1)
}

/// Checks that a launch failed so, at the line with this mark. Returns the error.
#[track_caller]
fn failure(result: Result<(), Error>, kind: ErrorKind, mark: &str) -> Error {
    let error = result.expect_err("the launch should fail");
    assert_eq!(error.kind(), kind, "{error}");
    let site = error.site().expect("the error should have a site");
    assert_eq!(
        format!("{}:{}", site.file, site.line),
        marked(mark),
        "{error}"
    );
    error
}

#[track_caller]
fn says(error: &Error, text: &str) {
    assert!(error.to_string().contains(text), "no {text:?} in: {error}");
}

/// Checks that a launch failed with a race between the lines with these marks.
#[track_caller]
fn race(result: Result<(), Error>, later: &str, earlier: &str) -> Error {
    let error = failure(result, ErrorKind::DataRace, later);
    says(&error, &format!("at {},", marked(earlier)));
    error
}
