//! What kind of native code a file holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::platform::IS_MACOS;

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
    /// 64-bit POWER.
    Ppc64,
    /// IBM Z.
    S390x,
    /// 64-bit RISC-V.
    Riscv64,
    /// 64-bit LoongArch.
    Loong64,
    /// A Mach-O file with code for several processors.
    Universal,
    /// Any other processor.
    Other,
}

impl Executable {
    /// Whether the file is built for the system and processor that treeseal itself is. On macOS any
    /// processor will do, because of Rosetta.
    pub(crate) fn runs_here(self) -> bool {
        if IS_MACOS {
            return self.format == Format::MachO;
        }
        let architecture = match std::env::consts::ARCH {
            "x86_64" => Architecture::X64,
            "x86" => Architecture::Ia32,
            "aarch64" => Architecture::Arm64,
            "arm" => Architecture::Arm,
            "powerpc64" => Architecture::Ppc64,
            "s390x" => Architecture::S390x,
            "riscv64" => Architecture::Riscv64,
            "loongarch64" => Architecture::Loong64,
            _ => return false,
        };
        self == Self { format: Format::Elf, architecture }
    }
}

impl fmt::Display for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.format.serialize(&mut *f)?;
        f.write_str(" ")?;
        self.architecture.serialize(f)
    }
}
