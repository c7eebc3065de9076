//! What several rules have in common.

pub mod admission;
pub mod calls;
pub mod commands;
pub mod context;
pub mod empty_values;
pub mod prelude;
pub mod surveys;
pub mod templates;
#[cfg(test)]
pub mod testing;
pub mod values;
