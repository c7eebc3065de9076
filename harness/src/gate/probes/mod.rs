//! The questions that the gate asks of a cluster: a session goes in, and facts come out.

pub mod admission;
pub mod budgets;
pub mod checkpoint;
pub mod conversion;
pub mod hidden_causes;
pub mod holdings;
pub mod hooks;
pub mod leftovers;
pub mod operator;
pub mod pod_security;
pub mod pods;
pub mod readiness;
pub mod release_state;
mod reviews;
pub mod scaling;
pub mod settings;
pub mod stripping;
pub mod survey;
pub mod tenancy;
pub mod webhooks;
