//! The release gate. `pipeline` lists its stages; they hand facts to the `rules`, whose faults become the `verdict`.

mod changes;
mod crds;
pub mod edits;
mod evidence;
mod explore;
mod facts;
mod fault;
mod pipeline;
mod probes;
pub mod remembered;
pub mod rules;
pub mod schedule;
pub mod source;
mod stages;
mod templates;
mod variants;
pub mod verdict;
