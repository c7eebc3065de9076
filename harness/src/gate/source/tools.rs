//! Reads charts and manifests with the programs that users build them with.

use std::path::Path;
use std::time::Duration;

use super::discovery::{self, STANDARD_INPUT};
use super::target::ChartCopy;
use crate::helm::{HelmProgram, chart};
use crate::host::command::Command;
use crate::input;
use crate::input::paths::real;
use crate::input::source::{self, shown};
use crate::model::error::{Context, Error, Result};
use crate::model::release::Chart;
use crate::model::rendered::Render;
use crate::model::version::K8s;
use crate::programs::{Package, Programs, Wanted};

const LIMIT: Duration = Duration::from_mins(10);

pub struct Tools<'a> {
    pub helm: &'a HelmProgram,
    pub programs: &'a Programs,
    /// Whose kubectl builds kustomizations.
    pub versions: &'a [K8s],
}

impl Tools<'_> {
    /// A private copy, with its dependencies.
    pub(super) async fn copy_of(&self, source: &Chart) -> Result<ChartCopy> {
        self.copy(source, true).await
    }

    /// As `copy_of`. No command names its files, and their place may be another in each run.
    pub(super) async fn copy_of_earlier(&self, source: &Chart) -> Result<ChartCopy> {
        self.copy(source, false).await
    }

    async fn copy(&self, source: &Chart, shows_its_place: bool) -> Result<ChartCopy> {
        let source = &match source {
            Chart::Git { within, reference, path } => {
                Chart::Path(chart::at_ref(within, reference, path, &self.helm.new_place()).await?)
            }
            other => other.clone(),
        };
        // The user's own files are read first, for errors that point at them.
        let own = if let Chart::Path(folder) = source
            && folder.is_dir()
        {
            Some(input::chart::read(folder, if shows_its_place { folder } else { Path::new("") })?)
        } else {
            None
        };
        let ready = chart::prepare(self.helm, source).await?;
        let copy = chart::unpacked(self.helm, &chart::packed(self.helm, &ready).await.map_err(Error::of_input)?)?;
        let mut files = own.map_or_else(|| input::chart::read(&copy, Path::new("")), Ok)?;
        files.templates.retain(|name, _| copy.join(name).exists());
        Ok(ChartCopy { path: copy, files })
    }

    pub(super) async fn manifests(&self, path: &Path) -> Result<Render> {
        let objects = match discovery::kustomization_in(path) {
            _ if path == STANDARD_INPUT => {
                input::rendered::manifests(&source::read_from(std::io::stdin(), Path::new("stdin"))?, "stdin")?
            }
            _ if !path.exists() => {
                return Err(Error::input(format!("{} does not exist", shown(path)))
                    .help("name a chart, a manifest, a directory of either, or `-`"));
            }
            Some(file) => {
                let built = self.kubectl().await?.arg("kustomize").arg(if path.is_dir() {
                    real(path)
                } else {
                    real(path).with_file_name("")
                });
                let text = built.read(LIMIT).await.map_err(Error::of_input)?;
                input::rendered::built(file, text)?
            }
            None if !discovery::charts_in(path).is_empty() => {
                let files =
                    discovery::loose_manifests(path).into_iter().map(|file| input::rendered::manifests_at(&file));
                files.collect::<Result<Vec<_>>>()?.concat()
            }
            None if path.join("templates").is_dir() || path.join("values.yaml").is_file() => Render::new(),
            None => input::rendered::manifests_at(path)?,
        };
        if objects.is_empty() {
            return Err(Error::input(format!("{} is no chart, and holds no Kubernetes object", shown(path)))
                .help("a chart's directory has a Chart.yaml"));
        }
        Ok(objects)
    }

    /// The newest that can be had.
    async fn kubectl(&self) -> Result<Command> {
        let mut last = Err(std::io::Error::from(std::io::ErrorKind::NotFound)).context("find a kubectl");
        for k8s in self.versions.iter().rev() {
            last = self.programs.get(&Wanted::kubernetes(Package::Kubectl, *k8s)).await;
            if last.is_ok() {
                break;
            }
        }
        last.map(|installed| Command::new(installed.path("kubectl")))
    }
}
