//! `node-image`: builds kind node images with no registry.

use crate::app::attend;
use crate::app::options::{self, Sources};
use crate::cluster::kind::node_image;
use crate::model::error::Result;
use crate::plan::versions;
use crate::report::{Exit, style};

#[derive(clap::Args)]
pub struct Arguments {
    /// Versions, written as for --k8s
    #[arg(value_name = "VERSION", required = true)]
    versions: Vec<String>,
    /// Where Debian's packages come from [default: debootstrap's own choice]
    #[arg(long, value_name = "URL")]
    debian_mirror: Option<String>,
    #[command(flatten)]
    sources: Sources,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let versions = versions::select(&options::project()?.matrix, &arguments.versions)?;
    let attended = attend(async |events| {
        let programs = arguments.sources.programs(&events)?;
        for k8s in versions {
            style::print(node_image::build(k8s, arguments.debian_mirror.as_deref(), &programs, &events).await? + "\n");
        }
        Ok(())
    })?;
    Ok(attended.exit(Exit::Held))
}
