//! One file for each kind of step.

pub mod apply;
pub mod assert;
pub mod delete;
pub mod exec;
mod exec_account;
pub mod get;
pub mod helm;
pub mod metrics;
pub mod misspelling;
pub mod patch;
pub mod run;
pub mod same_as;
mod selection;
pub mod upgrade_cluster;
mod write;
