//! SARIF and CycloneDX, held to what the programs that read them need.

#[path = "../common/mod.rs"]
mod common;
mod cyclonedx;
mod sarif;
