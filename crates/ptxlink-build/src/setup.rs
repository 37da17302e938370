//! Asks the tools what they are. Two runs of rustc, and a start of the GPU's driver, take a while.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::linker::Linker;
use crate::package::Package;
use crate::tools::{Rustc, Tools};
use crate::watch::Watch;
use crate::{Builder, format, inputs, stamp};

/// All that a build depends on of the tools' answers.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct Setup {
    pub tools: Tools,
    identity: String,
    pub fatbin: bool,
    pub gpus: Vec<String>,
}

impl Setup {
    /// Returns the linker's warnings too.
    pub fn ask(
        builder: &Builder,
        package: &Package,
        watch: &mut Watch,
    ) -> Result<(Self, Vec<String>)> {
        let tools = Tools::find(Rustc::ask()?, watch)?;
        let folder = match package.is_own {
            true => &package.manifest.folder,
            false => &package.manifest.root,
        };
        let native = format::is_native(builder);
        let linker = Linker::ask(&tools, folder, &builder.link_args, native)?;
        inputs::watch_tools(watch, &tools, &linker);
        let warnings = format::warnings(builder, &linker);
        let setup = Self {
            // What was run may be a script, which the linker knows nothing of.
            identity: format!("{} {}", linker.identity, stamp::identity(&tools.ptxlink)),
            tools,
            fatbin: linker.fatbin,
            gpus: linker.gpus,
        };
        Ok((setup, warnings))
    }

    /// Whether it still holds, as far as can be told without running a program.
    pub fn seems_current(&self, watch: &mut Watch) -> bool {
        Tools::find(self.tools.rustc.clone(), watch).is_ok_and(|tools| tools == self.tools)
    }
}
