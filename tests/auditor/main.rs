//! The auditor's commands: `audit`, `seal`, `check` and `diff`.

#[path = "../common/mod.rs"]
mod common;

mod audit;
mod check;
mod format;
mod stored;
mod surroundings;
