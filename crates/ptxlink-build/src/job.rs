//! Makes the image. Each step that the last build took starts at once, beside the one that tells whether it is needed.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::cargo::Cargo;
use crate::error::{Error, Result};
use crate::host::Invocation;
use crate::launch::{Contents, Layouts};
use crate::messages::Messages;
use crate::package::Package;
use crate::selection::Choice;
use crate::setup::Setup;
use crate::stamp::{self, Stamp};
use crate::watch::Watch;
use crate::{Builder, Format, ahead, compile, format, inputs};

/// What follows the image's name in that of each of cargo's target folders.
const PLAIN: &str = "";
const WRAPPED: &str = "wrapped";
const CHECKED: &str = "checked";

pub(crate) struct Job<'a> {
    pub builder: &'a Builder,
    pub package: &'a Package,
    pub invocation: &'a Invocation,
    pub out_dir: &'a Path,
    pub name: &'a str,
}

pub(crate) struct Linked {
    pub bytes: Vec<u8>,
    pub format: Format,
    pub contents: Contents,
    pub warnings: Vec<String>,
}

/// What the last build found. Its tools are those that made all that is in the target folders.
#[derive(Default, Deserialize, Serialize)]
struct Last {
    setup: Option<Setup>,
    was_wrapped: bool,
    check: Option<Check>,
}

/// Layouts for the host's rustc to compare with its own, and the dependencies that it takes.
type Check = (Layouts, Choice);

/// A compilation for the GPU.
struct Attempt<'a> {
    cargo: Cargo<'a>,
    messages: Messages,
    stamp: Stamp,
    /// Files on which the choice of dependencies rests.
    consulted: Vec<PathBuf>,
    contents: Result<Contents>,
}

impl<'a> Job<'a> {
    pub fn run(&self, watch: &mut Watch) -> Result<Linked> {
        let path = self.place("json");
        let text = fs::read(&path).unwrap_or_default();
        let last: Last = serde_json::from_slice(&text).unwrap_or_default();
        let (asked, built) = ahead::run(
            last.setup.as_ref().filter(|s| s.seems_current(watch)),
            || Setup::ask(self.builder, self.package, watch),
            |asked| Some(asked.as_ref().ok()?.0.clone()),
            |setup| self.build(setup, &last),
        );
        let (_, mut warnings) = asked.map_err(Error::can_wait)?;
        let (_, built) = built.expect("the tools have answered");
        let (attempt, checked, found) = built?;
        let text = serde_json::to_vec(&found).map_err(|e| Error::io("write", &path, e.into()))?;
        fs::write(&path, text).map_err(|e| Error::io("write", &path, e))?;

        let Attempt {
            cargo,
            messages,
            stamp,
            consulted,
            contents,
        } = attempt;
        consulted.iter().for_each(|file| watch.file_alone(file));
        inputs::watch_sources(watch, &cargo, &messages, &stamp);
        let contents = contents.map_err(|error| {
            // Nothing else may compile a crate in its own folder, so `cargo check` reports its errors.
            let can_wait = self.package.is_own || error.to_string().contains("ptxlink: error");
            if can_wait { error.can_wait() } else { error }
        })?;
        checked?;
        warnings.extend_from_slice(&messages.warnings);
        let linked = messages.linked()?;
        Ok(Linked {
            bytes: fs::read(linked).map_err(|e| Error::io("read", linked, e))?,
            format: cargo.output.format,
            contents,
            warnings,
        })
    }

    /// Returns the compilation that counts, how the check of its layouts ended, and the guesses for the next build.
    fn build(&self, setup: &Setup, last: &Last) -> Result<(Attempt<'a>, Result<()>, Last)> {
        // Until the tools are confirmed, nothing says which have written in the folders.
        stamp::remove(&self.place("json"))?;
        if last.setup.as_ref() != Some(setup) {
            for folder in [PLAIN, WRAPPED, CHECKED] {
                stamp::remove(&self.place(folder))?;
            }
        }
        let (attempt, checked) = ahead::run(
            last.check.as_ref(),
            || self.compile(setup, last.was_wrapped),
            |attempt| self.layouts_to_check(attempt.as_ref().ok()?),
            |(layouts, choice)| compile::check(&self.cargo(setup, CHECKED), layouts, choice),
        );
        let (attempt, (check, checked)) = (attempt?, checked.unzip());
        // A mistake in the source is no news of what the next build will need.
        let has_failed = attempt.contents.is_err();
        let found = Last {
            setup: Some(setup.clone()),
            was_wrapped: attempt.cargo.is_wrapped || has_failed && last.was_wrapped,
            check: check.or(last.check.clone().filter(|_| has_failed)),
        };
        Ok((attempt, checked.unwrap_or(Ok(())), found))
    }

    /// The linker may find that rustc could have copied an instruction such as `mma` into branches.
    /// The wrapper stops that, but changes other code too, so only a refusal brings it in.
    fn compile(&self, setup: &Setup, was_wrapped: bool) -> Result<Attempt<'a>> {
        let refusal = |plain: &Result<Attempt>| {
            let said = plain.as_ref().ok()?.contents.as_ref().err()?.to_string();
            said.contains("RUSTC_WRAPPER=ptxlink").then_some(())
        };
        let (plain, wrapped) = ahead::run(
            was_wrapped.then_some(&()),
            || self.attempt(self.cargo(setup, PLAIN)),
            refusal,
            |()| self.attempt(self.cargo(setup, WRAPPED)),
        );
        wrapped.map_or(plain, |((), attempt)| attempt)
    }

    fn attempt(&self, cargo: Cargo<'a>) -> Result<Attempt<'a>> {
        let (start, mut consulted) = (SystemTime::now(), Vec::new());
        let mut stamp = Stamp::take(&cargo.work)?;
        let (messages, result) = compile::compile(&cargo, &mut stamp, &mut consulted);
        inputs::record(&mut stamp, self.package, &messages, &cargo.work)?;
        stamp.save(&cargo.work, start)?;
        Ok(Attempt {
            contents: result.and_then(|()| Contents::read(&cargo.contents())),
            cargo,
            messages,
            stamp,
            consulted,
        })
    }

    /// Returns those of the kernels of other crates that the host compiles. A crate that makes its own image checks itself.
    fn layouts_to_check(&self, attempt: &Attempt) -> Option<Check> {
        let package = self.package;
        let is_own = |krate: &str| package.is_own && krate == package.manifest.library();
        let is_unchecked =
            |krate: &str| !is_own(krate) && !attempt.messages.with_image.contains(krate);
        let layouts = attempt.contents.as_ref().ok()?.layouts(is_unchecked);
        (package.host_features.is_some() && !layouts.is_empty())
            .then(|| (layouts, attempt.stamp.choice.clone()))
    }

    fn cargo(&self, setup: &Setup, folder: &str) -> Cargo<'a> {
        Cargo {
            builder: self.builder,
            tools: setup.tools.clone(),
            package: self.package,
            invocation: self.invocation,
            out_dir: self.out_dir,
            output: format::choose(self.builder, setup),
            work: self.place(folder),
            is_wrapped: folder == WRAPPED,
        }
    }

    fn place(&self, extension: &str) -> PathBuf {
        let path = self.out_dir.join("ptxlink").join(self.name);
        path.with_extension(extension)
    }
}
