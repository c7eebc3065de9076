//! Renders a chart for a live server, even where that server would refuse the objects.
//!
//! A bare `helm template` answers `Capabilities.APIVersions` from Helm's own list, and with `--validate` it prints
//! nothing once one kind is unserved. But when a template gives broken YAML, `--debug` prints every file and Helm stops
//! before it validates. So a copy of the chart gets one last template that is broken on purpose.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::{HelmProgram, chart, program};
use crate::host::{files, fingerprint};
use crate::input;
use crate::model::Locked;
use crate::model::error::{Context, Result};
use crate::model::observation::HelmRun;
use crate::model::rendered::{Render, RenderCause, RenderFailure, Rendered, lies_under_crds};
use crate::model::values::Values;

/// Sorts after every other name, so Helm reports it only if all the others are sound.
const LAST_TEMPLATE: &str = "templates/~kubecompat-end.yaml";
const LIMIT: Duration = Duration::from_mins(5);

pub struct Renderer {
    chart: PathBuf,
    marked: PathBuf,
    /// Most files come out the same under most values, and are read once.
    read: Mutex<HashMap<String, Render>>,
}

impl Renderer {
    pub fn new(helm: &HelmProgram, chart: &Path) -> Result<Self> {
        let marked = chart::unpacked(helm, chart)?;
        files::write(&marked.join(LAST_TEMPLATE), "[")?;
        Ok(Self { chart: chart.to_owned(), marked, read: Mutex::default() })
    }

    /// The templates' objects, as an install on Helm's cluster would give them.
    pub async fn live(
        &self,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        let command = helm.command(["template", "--validate", "--debug"]).args(helm.values(values)?);
        let output = program::run(command.args(["--", release]).arg(&self.marked), LIMIT).await?;
        match HelmRun::from_output(&output.end, output.stderr).error {
            Some(error) if !error.contains(LAST_TEMPLATE) => Ok(Err(RenderFailure::from_helm(&error))),
            _ => self.objects(helm, &output.stdout).await,
        }
    }

    /// As a bare `helm template` gives them, with the objects of `crds/`.
    pub async fn offline(
        &self,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        let command = helm.command(["template", "--include-crds"]);
        let output =
            program::run(command.args(helm.values(values)?).args(["--", release]).arg(&self.chart), LIMIT).await?;
        match HelmRun::from_output(&output.end, output.stderr).error {
            Some(error) => Ok(Err(RenderFailure::from_helm(&error))),
            None => self.objects(helm, &output.stdout).await,
        }
    }

    /// All that a chart has under `crds/`, with that of its dependencies. A broken file is left for Helm to refuse.
    pub async fn crds_of(&self, helm: &HelmProgram, chart: &Path) -> Result<Render> {
        // `helm show crds` runs its files together, so they are put as a render would give them.
        let mut crds = Render::new();
        for entry in walkdir::WalkDir::new(chart)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let name = input::project::relative_name(chart, entry.path());
            if lies_under_crds(&name) && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
                let output = format!("---\n# Source: chart/{name}\n{}\n", input::source::read(entry.path())?.text);
                crds.extend(self.objects(helm, &output).await?.unwrap_or_default());
            }
        }
        Ok(crds)
    }

    async fn objects(&self, helm: &HelmProgram, output: &str) -> Result<Result<Render, RenderFailure>> {
        let mut render = Render::new();
        for (file, text) in input::rendered::files(output).into_iter().filter(|(file, _)| file != LAST_TEMPLATE) {
            for document in input::rendered::documents(&text) {
                let key = fingerprint(&format!("{file}\n{document}"));
                let known = self.read.locked().get(&key).cloned();
                let objects = match known.map(Ok).or_else(|| input::rendered::objects(&file, document.clone())) {
                    Some(Ok(objects)) => objects,
                    Some(Err(error)) => {
                        let message = error.message().to_owned();
                        return Ok(Err(RenderFailure {
                            cause: RenderCause::BrokenYaml,
                            message,
                            file: Some(file),
                            line: None,
                        }));
                    }
                    None => vec![Arc::new(Rendered::new(as_helm_reads(helm, document).await?, file.clone()))],
                };
                render.extend(objects.iter().cloned());
                self.read.locked().insert(key, objects);
            }
        }
        Ok(Ok(render))
    }
}

/// Helm's YAML reader forgives some things that the standard does not.
async fn as_helm_reads(helm: &HelmProgram, document: String) -> Result<Value> {
    let chart = chart::of_templates(helm, [("| fromYaml | toJson".to_owned(), document)])?;
    let output = helm.command(["template"]).arg(chart).read(LIMIT).await?;
    serde_json::from_str(output.lines().find(|line| line.starts_with('{')).unwrap_or_default())
        .context("read what Helm rendered")
}
