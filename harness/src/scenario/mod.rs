//! Scenarios: performs their steps, writes a transcript of what happened, and holds that against the snapshots.

pub mod driver;
pub mod judge;
mod player;
mod playthrough;
mod races;
mod setup;
pub mod snapshots;
mod steps;
mod unseen;
