//! Reads from a chart's templates how they use its values. Helm alone renders: what is read here only chooses what to
//! try, and where it cannot tell, it says so.
//!
//! The `reader` turns each template, with the helpers that it includes, into one `Term`. The `outline` follows that
//! term's output with a `cursor`, and notes where each value lands and under which conditions.

mod cursor;
mod evaluation;
mod outline;
mod reader;
mod reads;
mod term;
#[cfg(test)]
pub mod testing;
mod walk;

pub use self::cursor::{Landing, Position};
pub use self::evaluation::{Lookup, is_true_if_any_is, is_truthy};
pub use self::outline::{Guard, Guards, How, Outline, Use};
pub use self::term::{EACH, KEY, Shape, Site, Term};
