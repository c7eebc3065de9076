//! Which values to try. All here is pure, given a way to render.

pub mod mixtures;
pub mod settings;
pub mod switches;
#[cfg(test)]
mod testing;
mod variant;

pub use self::variant::{Origin, RenderedVariant, Variant};
