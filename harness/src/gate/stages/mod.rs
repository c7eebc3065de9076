//! The stages. Each acts on a cluster and returns facts, and none knows a rule.

pub mod cluster;
pub mod cluster_upgrade;
pub mod crd_upgrade;
pub mod dry_run;
mod existing_objects;
mod generated_objects;
mod health;
pub mod identity;
mod install;
pub mod life_cycle;
mod live_webhooks;
pub mod manifests;
mod next_upgrade;
pub mod old_values;
pub mod prerequisites;
mod programs;
pub mod reading;
pub mod release;
pub mod render;
pub mod sparing;
pub mod third_parties;
mod uninstall;
mod upgrade;
mod upgrade_from;
