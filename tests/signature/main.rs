//! SSH signatures, held against the real `ssh-keygen` in both directions.

#[path = "../common/mod.rs"]
mod common;

mod keygen;
mod keys;
mod seals;
mod signers;
