//! Real Helm: the program, the charts that it is given, what it renders, and its records on the server.

pub mod chart;
pub mod failure;
mod fence;
mod helmignore;
pub mod program;
pub mod release;
mod render;
mod replicas;
mod resident;

pub use fence::Reach;
pub use program::HelmProgram;
pub use render::Renderer;
pub use resident::Residents;
