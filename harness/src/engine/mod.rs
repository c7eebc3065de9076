//! Leases clusters, and gives each job a session in which to write, wait and serve. It says what happened, and leaves
//! the verdict to others.

mod access;
pub mod apply;
pub mod barrier;
pub mod callers;
pub mod calls;
pub mod crds;
mod definitions;
pub mod inventory;
mod journal;
pub mod metrics;
pub mod nodes;
pub mod objects;
mod orphans;
pub mod pod_starter;
mod pool;
pub mod serve;
mod session;
pub mod settle;
mod stand_ins;
pub mod sweep;
pub mod target;
pub mod user_command;
pub mod write;

pub use access::Access;
pub use pool::{Lease, Pool};
pub use session::Session;
pub use stand_ins::StandIns;
