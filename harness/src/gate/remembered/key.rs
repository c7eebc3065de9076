//! Hashes all that a job's result depends on. A step gives None where some of that lies out of the tool's sight.
//!
//! Structs are taken apart in full, or hashed by their `Debug`, so that a new field cannot be left out by accident.

use std::fmt::Debug;
use std::path::Path;
use std::sync::LazyLock;

use ring::digest::{Context, SHA256};
use walkdir::WalkDir;

use crate::gate::source::target::{ChartCopy, Content, ReadyChart, Target};
use crate::host::{guardian, hex};
use crate::model::catalog::CATALOG;
use crate::model::chart_tree::refers_outside;
use crate::model::gate::Prerequisite;
use crate::model::outcome::Provenance;
use crate::model::release::Chart;
use crate::model::rendered::{Render, Rendered};
use crate::plan::gate::GateJob;
use crate::programs::crds::{CrdFiles, CrdSource};

#[derive(Clone)]
pub struct Key(Context);

impl Key {
    /// By its bytes, since two builds may call themselves by one version.
    pub fn of_the_tool() -> Option<Self> {
        static TOOL: LazyLock<Option<Key>> =
            LazyLock::new(|| Some(Key::of_bytes(&std::fs::read(guardian::own_path().ok()?).ok()?)));
        TOOL.clone()
    }

    fn of_bytes(tool: &[u8]) -> Self {
        Self(Context::new(&SHA256)).with_bytes(tool)
    }

    pub fn with_crds(self, files: &CrdFiles) -> Option<Self> {
        CATALOG.iter().try_fold(self, |key, entry| match (files.at_hand(entry), &files.named) {
            (Some(path), Some(CrdSource::Folder(_))) => Some(key.with_bytes(&std::fs::read(path).ok()?)),
            // Any other file is the one that this build pins.
            (found, _) => Some(key.with(found.is_some() || files.may_download())),
        })
    }

    pub fn with_target(mut self, target: &Target) -> Option<Self> {
        let Target { name, argument, folder, config, flags, content, baseline } = target;
        let mut config = config.clone();
        // A served program can be anything.
        if !config.serve.is_empty() {
            return None;
        }
        for prerequisite in std::mem::take(&mut config.prerequisites) {
            self = match prerequisite {
                Prerequisite::Chart { chart: Chart::Path(path), namespace, values } => {
                    self.with_files(&path)?.with((namespace, values))
                }
                other => self.with(other),
            };
        }
        let key = self.with((name, argument, folder, config, flags));
        let key = match baseline {
            Some(Ok(baseline)) => key.with_target(baseline)?,
            Some(Err(why)) => key.with(why),
            None => key,
        };
        match content {
            Content::Chart(chart) => key.with_chart(chart),
            Content::Manifests { objects, previous } => {
                Some(previous.iter().fold(key.with_objects(objects), Self::with_objects))
            }
        }
    }

    fn with_chart(self, chart: &ReadyChart) -> Option<Self> {
        // All else is read from these.
        let ReadyChart { files, current, previous, .. } = chart;
        let key = self.with(files).with_files(current)?;
        match previous {
            Some(Ok(ChartCopy { path, files })) => key.with(files).with_files(path),
            Some(Err(why)) => Some(key.with(why)),
            None => Some(key),
        }
    }

    fn with_objects(self, objects: &Render) -> Self {
        objects.iter().fold(self.with(objects.len()), |key, rendered| {
            let Rendered { object, file, line, repeated_keys, overwritten, digest: _ } = &**rendered;
            key.with_bytes(object.to_string().as_bytes()).with((file, line, repeated_keys, overwritten))
        })
    }

    pub fn with_job(self, job: &GateJob, programs: &[Provenance]) -> Option<Self> {
        // A file that the API server is given may name further ones.
        let names_a_file = job.spec.settings.apiserver_flags.values().any(|value| Path::new(value).exists());
        // Its place among the run's charts says nothing about it.
        (!names_a_file).then(|| self.with(GateJob { chart: 0, ..job.clone() }).with(programs))
    }

    /// A file, or all below a directory.
    fn with_files(mut self, root: &Path) -> Option<Self> {
        for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
            let entry = entry.ok()?;
            // Helm stamps it with the time at each build of the dependencies, and no template can read it.
            let is_a_lock = entry.file_name() == "Chart.lock" && entry.depth() == 1;
            if entry.file_type().is_file() && !is_a_lock {
                let content = std::fs::read(entry.path()).ok()?;
                // Helm fetches what such a schema refers to.
                if entry.file_name() == "values.schema.json"
                    && refers_outside(&serde_json::from_slice(&content).unwrap_or_default())
                {
                    return None;
                }
                self = self.with(entry.path().strip_prefix(root).ok()?).with_bytes(&content);
            }
        }
        Some(self.with("end of the files"))
    }

    fn with<T: Debug>(self, value: T) -> Self {
        self.with_bytes(format!("{value:?}").as_bytes())
    }

    /// The length keeps one input from running into the next.
    fn with_bytes(mut self, bytes: &[u8]) -> Self {
        self.0.update(&(bytes.len() as u64).to_le_bytes());
        self.0.update(bytes);
        self
    }

    pub fn finish(self) -> String {
        hex(self.0.finish().as_ref())
    }
}

#[cfg(test)]
mod tests;
