//! Renders a chart for a live server, even where that server would refuse the objects.
//!
//! A bare `helm template` answers `Capabilities.APIVersions` from Helm's own list, and with `--validate` it prints
//! nothing once one kind is unserved. But when a template gives broken YAML, `--debug` prints every file and Helm stops
//! before it validates. So a copy of the chart gets one last template that is broken on purpose.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use super::chart;
use super::failure::{HelmFailure, RenderCause, RenderFailure};
use super::program::{self, HelmProgram};
use crate::host::command::{Command, Output};
use crate::host::{files, fingerprint};
use crate::input;
use crate::input::limits::Budget;
use crate::model::Locked;
use crate::model::error::{Blame, Error, Result};
use crate::model::rendered::{Render, lies_under_crds};
use crate::model::values::Values;

/// Sorts after every other name, so Helm reports it only if all the others are sound.
const LAST_TEMPLATE: &str = "templates/~kubecompat-end.yaml";
const LIMIT: Duration = Duration::from_mins(5);
/// Several times what the largest charts in use take.
const SLOW: Duration = Duration::from_secs(5);

pub struct Renderer {
    chart: PathBuf,
    marked: PathBuf,
    /// Most files come out the same under most values, and are read once.
    read: Mutex<HashMap<String, Render>>,
}

impl Renderer {
    pub fn new(helm: &HelmProgram, chart: &Path) -> Result<Self> {
        let marked = chart::unpacked(helm, chart)?;
        // It has been obeyed already, and might leave the last template out.
        files::remove(&marked.join(".helmignore"))?;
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
        self.render_live(helm.command(["template"]), helm, release, values).await
    }

    /// As an upgrade of the installed release would give them.
    pub async fn for_upgrade(
        &self,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        self.render_live(helm.command(["template", "--is-upgrade"]), helm, release, values).await
    }

    async fn render_live(
        &self,
        template: Command,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        // Every file is printed as it was rendered. Without `--no-hooks`, the hooks would then be printed again.
        let command = template.args(["--validate", "--debug", "--no-hooks"]).args(helm.values(values)?);
        // From 3.13 on, Helm 3 leaves `lookup` empty unless it is told this. Helm 4 takes it from `--validate`.
        let command = command.args((helm.can_look_up() && helm.wanted.major() == 3).then_some("--dry-run=server"));
        let output = self.run(helm, command, release, &self.marked).await?;
        match HelmFailure::of(&output) {
            Some(failure) if failure.render.file.as_deref() != Some(LAST_TEMPLATE) => {
                Ok(Err(with_output(failure.render, &output.stdout)))
            }
            _ if !output.stdout.contains(LAST_TEMPLATE) => {
                Err(Error::environment(format!("Helm {} did not print what it rendered", helm.version))
                    .help("choose another with --helm"))
            }
            _ => self.objects(&output.stdout),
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
        let output = self.run(helm, command.args(helm.values(values)?), release, &self.chart).await?;
        match HelmFailure::of(&output) {
            Some(failure) => Ok(Err(failure.render)),
            None => self.objects(&output.stdout),
        }
    }

    /// Helm prints nothing until it has parsed the whole render, at some ten megabytes a second. So a slow render is
    /// also run with a broken template that sorts first, which has Helm print at once and shows if it is too large.
    async fn run(&self, helm: &HelmProgram, template: Command, release: &str, chart: &Path) -> Result<Output> {
        let render = program::run(template.clone().args(["--", release]).arg(chart), LIMIT);
        let too_large = async {
            tokio::time::sleep(SLOW).await;
            let copy = chart::unpacked(helm, &self.marked).ok()?;
            files::write(&copy.join("charts/0/Chart.yaml"), "{ apiVersion: v2, name: '-', version: 0.0.0 }").ok()?;
            files::write(&copy.join("charts/0/templates/first.yaml"), "[").ok()?;
            let printed = program::run(template.args(["--debug", "--", release]).arg(&copy), LIMIT).await;
            printed.err().filter(|error| error.blame() == Blame::Input)
        };
        tokio::select! {
            output = render => output,
            Some(error) = too_large => Err(error),
        }
    }

    /// All that a chart has under `crds/`, with that of its dependencies. A broken file is left for Helm to refuse.
    pub fn crds_of(&self, chart: &Path) -> Result<Render> {
        // `helm show crds` runs its files together, so they are put as a render would give them.
        let mut crds = Render::new();
        for entry in walkdir::WalkDir::new(chart)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let name = input::paths::relative_name(chart, entry.path());
            if lies_under_crds(&name) && [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)) {
                let output = format!("---\n# Source: chart/{name}\n{}\n", input::source::read(entry.path())?.text);
                crds.extend(self.objects(&output)?.unwrap_or_default());
            }
        }
        Ok(crds)
    }

    fn objects(&self, output: &str) -> Result<Result<Render, RenderFailure>> {
        let (mut render, mut budget) = (Render::new(), Budget::default());
        for (file, text) in input::rendered::files(output).into_iter().filter(|(file, _)| file != LAST_TEMPLATE) {
            for document in input::rendered::documents(&text) {
                let key = fingerprint(&format!("{file}\n{document}"));
                let known = self.read.locked().get(&key).cloned();
                let objects = match known.map_or_else(|| input::rendered::objects(&file, document), Ok) {
                    Ok(objects) => objects,
                    Err(error) if error.is_over_a_limit() => return Err(error),
                    Err(error) => {
                        let message = error.message().to_owned();
                        return Ok(Err(RenderFailure {
                            cause: RenderCause::BrokenYaml,
                            message,
                            file: Some(file),
                            line: None,
                            output: None,
                        }));
                    }
                };
                budget.spend(&objects, "the rendered chart")?;
                render.extend(objects.iter().cloned());
                self.read.locked().insert(key, objects);
            }
        }
        Ok(Ok(render))
    }
}

/// Adds the rendered document that is not YAML. Helm gives its line, but does not say which of a file's it is.
fn with_output(failure: RenderFailure, printed: &str) -> RenderFailure {
    let broken_document = || {
        let (file, text) =
            input::rendered::files(printed).into_iter().find(|(file, _)| Some(file) == failure.file.as_ref())?;
        input::rendered::documents(&text).find(|document| input::rendered::objects(&file, document.clone()).is_err())
    };
    RenderFailure { output: failure.rendered_line().and_then(|line| Some((broken_document()?, line))), ..failure }
}
