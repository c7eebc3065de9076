//! `clean`: removes what runs that are over have left.

use crate::app::{attend, options};
use crate::cluster::{kind, leftovers};
use crate::model::error::Result;
use crate::model::list;
use crate::programs::Cache;
use crate::report::Exit;
use crate::report::style::{self, PLAIN, paint};
use crate::scenario::snapshots::Snapshots;

#[derive(clap::Args)]
pub struct Arguments {
    /// Also empty the cache of binaries and of remembered results
    #[arg(long)]
    programs: bool,
    /// Also remove the snapshots that no scenario gives any more
    #[arg(long)]
    orphans: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let mut removed = Vec::new();
    let attended = attend(async |_| {
        if arguments.orphans {
            let project = options::project()?;
            let snapshots = Snapshots::of(&project);
            for (subject, minors) in snapshots.orphans(&project, |_| true)? {
                snapshots.edit(&subject, |records| records.0.retain(|minor, _| !minors.contains(minor))).await?;
                removed.push(format!("the snapshots of {subject} for {}", list(minors)));
            }
        }
        let cache = Cache::locate()?;
        removed.extend(
            leftovers::sweep(&cache, true).await?.iter().map(|path| format!("the cluster in {}", path.display())),
        );
        removed.extend(kind::logs::remove_old(&cache)?.iter().map(|path| path.display().to_string()));
        removed.extend(cache.clean(arguments.programs)?.iter().map(|path| path.display().to_string()));
        Ok(())
    })?;
    let lines: String = removed.iter().map(|what| format!("removed {what}\n")).collect();
    style::print(paint(PLAIN, if lines.is_empty() { "nothing to remove\n" } else { &lines }));
    Ok(attended.exit(Exit::Held))
}
