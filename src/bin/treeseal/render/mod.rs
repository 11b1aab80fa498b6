//! Results as text for people, and as documents for other tools.

mod audit;
pub mod changes;
pub mod comparison;
pub mod cyclonedx;
pub mod findings;
pub mod report;
pub mod review;
pub mod sarif;
pub mod style;
pub mod trace;
