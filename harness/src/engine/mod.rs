//! Leases clusters and performs steps on them. It says what happened, and leaves the verdict to others.

mod access;
mod barrier;
mod calls;
mod definitions;
pub mod helm;
mod inventory;
mod journal;
mod metrics;
mod nodes;
mod orphans;
mod pool;
pub mod probes;
mod races;
mod served;
mod session;
mod settle;
mod stand_ins;
mod steps;
mod sweep;
mod unseen;

pub use access::Access;
pub use pool::{Lease, Pool};
pub use session::Session;
pub use stand_ins::StandIns;
