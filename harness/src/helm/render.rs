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
const WHOLE: &str = "the rendered chart";
const LIMIT: Duration = Duration::from_mins(5);
/// Several times what the largest charts in use take.
const SLOW: Duration = Duration::from_secs(5);

pub struct Renderer {
    chart: PathBuf,
    marked: PathBuf,
    /// Most files come out the same under most values, and are read once. By name and by the text's fingerprint.
    files: Mutex<HashMap<(String, String), (Render, Budget)>>,
    /// So do most documents of a file that has changed.
    documents: Mutex<HashMap<String, Render>>,
}

impl Renderer {
    pub fn new(helm: &HelmProgram, chart: &Path) -> Result<Self> {
        let marked = chart::unpacked(helm, chart)?;
        // It has been obeyed already, and might leave the last template out.
        files::remove(&marked.join(".helmignore"))?;
        files::write(&marked.join(LAST_TEMPLATE), "[")?;
        Ok(Self { chart: chart.to_owned(), marked, files: Mutex::default(), documents: Mutex::default() })
    }

    /// The templates' objects, as an install on Helm's cluster would give them.
    pub async fn live(
        &self,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        self.render_live(helm.live_template(), helm, release, values).await
    }

    /// As an upgrade of the installed release would give them.
    pub async fn for_upgrade(
        &self,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        self.render_live(helm.live_template().arg("--is-upgrade"), helm, release, values).await
    }

    async fn render_live(
        &self,
        template: Command,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Result<Render, RenderFailure>> {
        // Every file is printed as it was rendered. Without `--no-hooks`, the hooks would then be printed again.
        let command = template.args(["--debug", "--no-hooks"]).args(helm.values(values)?);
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
            if lies_under_crds(&name)
                && [".yaml", ".yml", ".json"].iter().any(|ending| name.to_lowercase().ends_with(ending))
            {
                let output = format!("---\n# Source: chart/{name}\n{}\n", input::source::read(entry.path())?.text);
                crds.extend(self.objects(&output)?.unwrap_or_default());
            }
        }
        Ok(crds)
    }

    fn objects(&self, output: &str) -> Result<Result<Render, RenderFailure>> {
        let files = input::rendered::files(output);
        let own = files.iter().filter(|(file, _)| file != LAST_TEMPLATE);
        self.objects_of(own.map(|(file, text)| (file.as_str(), fingerprint(text), text.as_str())))
    }

    /// Whether a file has been read with the text of this fingerprint.
    pub(super) fn knows(&self, file: &str, id: &str) -> bool {
        self.files.locked().contains_key(&(file.to_owned(), id.to_owned()))
    }

    /// Each file comes with its fingerprint and its text, which is looked at only if it is not known.
    pub(super) fn objects_of<'t>(
        &self,
        files: impl Iterator<Item = (&'t str, String, &'t str)>,
    ) -> Result<Result<Render, RenderFailure>> {
        let (mut render, mut budget) = (Render::new(), Budget::default());
        for (file, id, text) in files {
            let key = (file.to_owned(), id);
            let known = self.files.locked().get(&key).cloned();
            let (objects, size) = match known.map_or_else(|| self.read(file, text), Ok) {
                Ok(read) => read,
                Err(error) if error.is_over_a_limit() => return Err(error),
                Err(error) => {
                    let (cause, message, file) = (RenderCause::BrokenYaml, error.message().to_owned(), Some(key.0));
                    return Ok(Err(RenderFailure { cause, message, file, line: None, output: None }));
                }
            };
            budget.add(size, WHOLE)?;
            render.extend(objects.iter().cloned());
            self.files.locked().insert(key, (objects, size));
        }
        Ok(Ok(render))
    }

    fn read(&self, file: &str, text: &str) -> Result<(Render, Budget)> {
        let (mut render, mut size) = (Render::new(), Budget::default());
        for document in input::rendered::documents(text) {
            let key = fingerprint(&format!("{file}\n{document}"));
            let known = self.documents.locked().get(&key).cloned();
            let objects = known.map_or_else(|| input::rendered::objects(file, document), Ok)?;
            size.spend(&objects, WHOLE)?;
            render.extend(objects.iter().cloned());
            self.documents.locked().insert(key, objects);
        }
        Ok((render, size))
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
