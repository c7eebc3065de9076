//! What several rules have in common.

pub mod admission;
pub mod calls;
pub mod commands;
pub mod context;
pub mod empty_values;
pub mod prelude;
#[cfg(test)]
pub mod testing;
