//! The questions that the gate asks of a cluster: a session goes in, and facts come out.

pub mod admission;
pub mod checkpoint;
pub mod operator;
pub mod pods;
pub mod scaling;
pub mod settings;
pub mod tenancy;
pub mod webhooks;
