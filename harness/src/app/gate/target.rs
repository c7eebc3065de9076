//! A chart or a set of manifests, made ready before any cluster starts, so that bad input is found first.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::discovery::{self, STANDARD_INPUT, is_chart};
use crate::engine::helm::{HelmProgram, chart};
use crate::host::command::Command;
use crate::host::files;
use crate::input;
use crate::input::chart::ChartFiles;
use crate::input::project::{real, relative_name, repository_root};
use crate::input::source::{self, shown};
use crate::model::error::{Context, Error, Result};
use crate::model::gate::{ChartConfig, Prerequisite, Previous};
use crate::model::release::Chart;
use crate::model::rendered::Render;
use crate::model::version::K8s;
use crate::programs::{Package, Programs, Wanted};

const LIMIT: Duration = Duration::from_mins(10);

pub struct Target {
    pub name: String,
    /// As a command would name it.
    pub argument: String,
    /// From the repository's root.
    pub folder: Option<String>,
    pub config: ChartConfig,
    /// The flags of this run that a command needs to reproduce a finding.
    pub flags: Vec<String>,
    pub content: Content,
}

pub enum Content {
    Chart(Box<ReadyChart>),
    Manifests { objects: Render, previous: Option<Render> },
}

/// Private copies, with their dependencies.
pub struct ReadyChart {
    pub files: ChartFiles,
    pub current: PathBuf,
    /// The same with its patch numbers raised.
    pub next: PathBuf,
    /// Where one was asked for: the earlier release, or why there is none.
    pub previous: Option<Result<(PathBuf, ChartFiles), String>>,
}

impl ReadyChart {
    /// Whether its templates can use a word. A dependency's are packed, and may use any.
    pub fn may_use(&self, word: &str) -> bool {
        self.has_dependencies()
            || self.files.values.to_string().contains(word)
            || self.files.templates.values().any(|text| text.contains(word))
    }

    pub fn has_dependencies(&self) -> bool {
        self.current.join("charts").read_dir().is_ok_and(|mut entries| entries.next().is_some())
    }
}

/// What making a target ready takes.
pub struct Workshop<'a> {
    pub helm: &'a HelmProgram,
    pub programs: &'a Programs,
    /// Whose kubectl builds kustomizations.
    pub versions: &'a [K8s],
}

impl Target {
    pub fn chart(&self) -> Option<&ReadyChart> {
        if let Content::Chart(chart) = &self.content { Some(chart) } else { None }
    }

    pub fn has_previous(&self) -> bool {
        self.chart().is_some_and(|chart| matches!(chart.previous, Some(Ok(_))))
    }

    pub fn release(&self) -> &str {
        self.config.release_name.as_deref().unwrap_or("release")
    }
}

impl Workshop<'_> {
    /// None for a library chart, which installs nothing.
    pub async fn prepare(&self, path: &Path, mut config: ChartConfig) -> Result<Option<Target>> {
        for prerequisite in &mut config.prerequisites {
            if let Prerequisite::Chart { chart, .. } = prerequisite {
                *chart = Chart::Path(chart::prepare(self.helm, chart).await?);
            }
        }
        let remote = if path.exists() { None } else { input::chart::remote(&path.to_string_lossy(), Path::new("."))? };
        let is_packed = path.extension().is_some_and(|ending| ending == "tgz" || ending == "gz");
        let is_local = remote.is_none() && !is_packed && path != STANDARD_INPUT;
        let (name, content) = if remote.is_some() || is_chart(path) || (is_packed && path.exists()) {
            let Some(chart) = self.chart(path, remote, &config).await? else { return Ok(None) };
            (chart.files.name.clone(), Content::Chart(Box::new(chart)))
        } else {
            let previous = match &config.from {
                Some(from) => self.earlier_manifests(path, from).await?,
                None => None,
            };
            (
                if is_local { shown(path) } else { "stdin".to_owned() },
                Content::Manifests { objects: self.manifests(path).await?, previous },
            )
        };
        let folder = if path.is_dir() { real(path) } else { real(path).with_file_name("") };
        let folder = is_local.then(|| relative_name(&repository_root(&folder), &folder));
        Ok(Some(Target { name, argument: shown(path), folder, config, flags: Vec::new(), content }))
    }

    async fn chart(&self, path: &Path, remote: Option<Chart>, config: &ChartConfig) -> Result<Option<ReadyChart>> {
        let (current, files) = self.copy_of(&remote.unwrap_or_else(|| Chart::Path(path.to_owned()))).await?;
        if files.is_library {
            return Ok(None);
        }
        let next = chart::unpacked(self.helm, &current)?;
        files::write(&next.join("Chart.yaml"), &files.next_metadata)?;
        let previous = match &config.from {
            Some(from) => Some(self.earlier_chart(path, &files, from).await?),
            None => None,
        };
        Ok(Some(ReadyChart { files, current, next, previous }))
    }

    async fn copy_of(&self, source: &Chart) -> Result<(PathBuf, ChartFiles)> {
        // The user's own files are read first, for errors that point at them.
        let own = if let Chart::Path(folder) = source
            && folder.is_dir()
        {
            Some(input::chart::read(folder, folder)?)
        } else {
            None
        };
        let ready = chart::prepare(self.helm, source).await?;
        let copy = chart::unpacked(self.helm, &chart::packed(self.helm, &ready).await.map_err(Error::of_input)?)?;
        let files =
            own.map_or_else(|| input::chart::read(if ready.is_dir() { &ready } else { &copy }, Path::new("")), Ok)?;
        Ok((copy, files))
    }

    async fn earlier_chart(
        &self,
        path: &Path,
        files: &ChartFiles,
        from: &Previous,
    ) -> Result<Result<(PathBuf, ChartFiles), String>> {
        let below_own = Some(format!("<{}", files.version));
        let source = match from {
            Previous::Ref(reference) => match self.checkout(path, reference).await?.filter(|folder| is_chart(folder)) {
                Some(folder) => Chart::Path(folder),
                None => return Ok(Err(format!("it did not exist at {reference}"))),
            },
            Previous::Chart(Chart::Path(folder)) if folder.is_dir() && !is_chart(folder) => {
                let own = [real(path).file_name().unwrap_or_default().into(), PathBuf::from(&files.name)]
                    .map(|name: PathBuf| folder.join(name));
                match own.into_iter().find(|folder| is_chart(folder)) {
                    Some(own) => Chart::Path(own),
                    None if discovery::usual_charts(folder).is_empty() => {
                        return Err(Error::input(format!("{} is no chart: it has no Chart.yaml", shown(folder))));
                    }
                    None => return Ok(Err(format!("{} does not hold it", shown(folder)))),
                }
            }
            Previous::Chart(Chart::Oci { reference, version: None }) => {
                Chart::Oci { reference: reference.clone(), version: below_own }
            }
            Previous::Chart(Chart::Repository { url, name, version: None }) if !name.ends_with(".tgz") => {
                Chart::Repository { url: url.clone(), name: name.clone(), version: below_own }
            }
            Previous::Chart(named) => return self.copy_of(named).await.map(Ok),
        };
        const NONE_EARLIER: [&str; 5] = [
            "no chart version found",
            "no chart name found",
            "could not locate a version",
            "unable to locate any tags",
            "name unknown",
        ];
        // Of a folder, these words would be about a dependency.
        let is_unpublished = |error: &Error| {
            !matches!(source, Chart::Path(_))
                && NONE_EARLIER.iter().any(|sign| error.to_string().to_lowercase().contains(sign))
        };
        match self.copy_of(&source).await {
            Err(error) if is_unpublished(&error) => Ok(Err(format!("none is published below {}", files.version))),
            other => other.map(Ok),
        }
    }

    /// A path as it was at a git ref, if it was there.
    async fn checkout(&self, path: &Path, reference: &str) -> Result<Option<PathBuf>> {
        let path = real(path);
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let commit = discovery::commit(folder, reference)
            .await
            .map_err(|error| error.evidence("--from takes a path that exists, a chart's address, or a git ref"))?;
        let work = self.helm.new_place();
        files::create_folder(&work)?;
        let then = chart::export(folder, &commit, &work).await?.join(relative_name(&repository_root(folder), &path));
        Ok(then.exists().then_some(then))
    }

    async fn earlier_manifests(&self, path: &Path, from: &Previous) -> Result<Option<Render>> {
        let earlier = match from {
            Previous::Chart(Chart::Path(earlier)) => Some(earlier.clone()),
            Previous::Ref(reference) => self.checkout(path, reference).await?,
            Previous::Chart(_) => {
                return Err(Error::input("manifests are upgraded from a path or a git ref, not from a chart"));
            }
        };
        match earlier {
            Some(earlier) => self.manifests(&earlier).await.map(Some),
            None => Ok(None),
        }
    }

    async fn manifests(&self, path: &Path) -> Result<Render> {
        let kustomization = ["kustomization.yaml", "kustomization.yml", "Kustomization"]
            .into_iter()
            .find(|name| path.join(name).is_file() || path.ends_with(name));
        let objects = match kustomization {
            _ if path == STANDARD_INPUT => {
                input::rendered::manifests(&source::read_from(std::io::stdin(), Path::new("stdin"))?, "stdin")?
            }
            _ if !path.exists() => {
                return Err(Error::input(format!("{} does not exist", shown(path)))
                    .help("name a chart, a manifest, a folder of either, or `-`"));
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
            None if path.join("templates").is_dir() || path.join("values.yaml").is_file() => Render::new(),
            None => input::rendered::manifests_at(path)?,
        };
        if objects.is_empty() {
            return Err(Error::input(format!("{} is no chart, and holds no Kubernetes object", shown(path)))
                .help("a chart's folder has a Chart.yaml"));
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
