//! What kind of native code a file holds.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The format and architecture of a native file: a program, a library or an addon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Executable {
    /// The container format.
    pub format: Format,
    /// The processor that it was built for.
    pub architecture: Architecture,
}

/// A container format for native code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// Linux and other Unix systems.
    Elf,
    /// macOS.
    MachO,
    /// Windows.
    Pe,
}

/// A processor family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit Intel and AMD.
    X64,
    /// 32-bit Intel and AMD.
    Ia32,
    /// 64-bit Arm.
    Arm64,
    /// 32-bit Arm.
    Arm,
    /// A Mach-O file with code for several processors.
    Universal,
    /// Any other processor.
    Other,
}

impl Executable {
    /// Whether this machine's kernel would load the file itself.
    pub(crate) fn runs_here(self) -> bool {
        use Architecture::{Arm, Arm64, Ia32, Other, X64};
        if cfg!(target_os = "macos") {
            return self.format == Format::MachO;
        }
        let loadable: &[Architecture] = match std::env::consts::ARCH {
            "x86_64" | "x86" => &[X64, Ia32],
            "aarch64" | "arm" => &[Arm64, Arm],
            _ => &[Other],
        };
        self.format == Format::Elf && loadable.contains(&self.architecture)
    }
}

impl fmt::Display for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.format.serialize(&mut *f)?;
        f.write_str(" ")?;
        self.architecture.serialize(f)
    }
}
