//! From faults to the verdict. A job weighs and masks its faults in its `ledger`. The `conclusion` then settles, for all
//! jobs together, whatever needs a waiver or another version's results, so that merged shards agree with one run.

mod baseline;
mod closing;
mod commands;
pub mod conclusion;
pub mod consequences;
mod coverage;
mod entry;
pub(super) mod excerpts;
pub mod ledger;
mod lines;
mod merging;
mod release;
pub mod severity;
pub mod terms;
mod trace;
mod waivers;
