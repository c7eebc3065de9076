//! Gets the programs that a run needs: from the cache, else from the first source that has them.

mod cache;
mod conda;
pub mod crds;
mod download;
mod folder;
mod official;
mod package;
mod source;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub use cache::{Cache, Installed};
pub use package::{Package, Wanted};
pub use source::Source;

use crate::model::error::{Error, Result};
use crate::model::event::{Event, Events};
use crate::model::list;
use crate::model::version::Version;

/// What a source made of a request.
enum Offer {
    /// The programs now lie in the folder that it was given.
    Fetched(Version),
    /// Why not, and the versions that it does have.
    Lacking(String, BTreeSet<Version>),
    /// It may have them, and did not deliver.
    Failed(String),
}

pub struct Programs {
    cache: Cache,
    /// Those that the user named. With none, any cached program will do, and the usual sources are asked.
    named: Vec<Source>,
    conda: conda::Conda,
    events: Events,
}

impl Programs {
    pub fn new(cache: Cache, named: Vec<Source>, events: Events) -> Self {
        Self { conda: conda::Conda::new(cache.conda_index()), cache, named, events }
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    pub fn events(&self) -> &Events {
        &self.events
    }

    pub fn sources(&self) -> Vec<Source> {
        if self.named.is_empty() { vec![Source::Conda, Source::Official] } else { self.named.clone() }
    }

    /// The path of `micromamba`, where that is on PATH.
    pub fn micromamba(&self) -> Option<PathBuf> {
        conda::program()
    }

    pub fn cached(&self, wanted: &Wanted) -> Option<Installed> {
        self.cache.find(wanted, &self.named)
    }

    pub async fn get(&self, wanted: &Wanted) -> Result<Installed> {
        let installed = match self.cached(wanted) {
            Some(installed) => installed,
            None => self.fetch(wanted).await?,
        };
        self.events.emit(Event::Using(installed.provenance.clone()));
        Ok(installed)
    }

    async fn fetch(&self, wanted: &Wanted) -> Result<Installed> {
        let staging = self.cache.stage(wanted).await?;
        // Whoever held the lock before us may have been after the same.
        if let Some(installed) = self.cached(wanted) {
            return Ok(installed);
        }
        let (mut reasons, mut has_failed) = (Vec::new(), false);
        let mut available: BTreeSet<Version> = self.cache.versions(wanted.package, &self.named).collect();
        for source in self.sources() {
            let folder = staging.fresh_folder()?;
            match self.ask(&source, wanted, &folder).await? {
                Offer::Fetched(version) => return self.cache.admit(&folder, wanted.package, version, &source),
                Offer::Lacking(reason, versions) => {
                    reasons.push(format!("{source}: {reason}"));
                    available.extend(versions);
                }
                Offer::Failed(reason) => {
                    reasons.push(format!("{source}: {reason}"));
                    has_failed = true;
                }
            }
        }
        if has_failed {
            return Err(Error::environment(format!("cannot download {wanted}"))
                .evidence(reasons.join("\n"))
                .help("try again, or name the sources that this machine can reach with --source"));
        }
        let available = if available.is_empty() { "none".to_owned() } else { list(available) };
        Err(Error::environment(format!("no source has {wanted}"))
            .not_offered()
            .evidence(reasons.join("\n"))
            .evidence(format!("versions that can be had: {available}"))
            .help("choose one of those, or name a directory or a mirror with --source"))
    }

    async fn ask(&self, source: &Source, wanted: &Wanted, into: &Path) -> Result<Offer> {
        match source {
            Source::Conda => self.conda.fetch(wanted, into, &self.events).await,
            Source::Official => official::fetch(None, wanted, into, &self.events).await,
            Source::Mirror(mirror) => official::fetch(Some(mirror), wanted, into, &self.events).await,
            Source::Folder(folder) => folder::fetch(folder, wanted, into).await,
        }
    }
}
