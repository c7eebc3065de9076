//! A chart or a set of manifests, made ready before any cluster starts, so that bad input is found first.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::discovery::{self, STANDARD_INPUT, is_chart};
use crate::helm::{HelmProgram, chart};
use crate::host::command::Command;
use crate::host::{files, git};
use crate::input;
use crate::input::chart::{ChartFiles, ChartText};
use crate::input::paths::{real, relative_name, repository_root};
use crate::input::source::{self, shown};
use crate::model::error::{Context, Error, Result};
use crate::model::gate::{ChartConfig, Prerequisite, Previous};
use crate::model::release::Chart;
use crate::model::rendered::Render;
use crate::model::values::{Values, keys_in};
use crate::model::version::K8s;
use crate::model::{list, pattern};
use crate::programs::{Package, Programs, Wanted};
use crate::redact::Redactor;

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
    /// The same with the patch numbers of both its versions raised, and then with only that of `version`.
    pub next: Vec<PathBuf>,
    pub text: ChartText,
    pub has_malformed_kube_version: bool,
    /// Where one was asked for: the earlier release, or why there is none.
    pub previous: Option<Result<(PathBuf, ChartFiles), String>>,
}

impl ReadyChart {
    /// Whether a word stands anywhere in its files.
    pub fn may_use(&self, word: &str) -> bool {
        self.text.published.contains(word) || self.text.further.as_ref().is_none_or(|text| text.contains(word))
    }

    /// As `may_use`, for a whole word.
    pub fn has_word(&self, word: &str) -> bool {
        let whole = pattern(&format!(r"(^|\W){}($|\W)", regex::escape(word)));
        whole.is_match(&self.text.published) || self.text.further.is_none()
    }

    /// Whether it or a dependency, even one that is off, has a template of this name.
    pub fn defines(&self, name: &str) -> bool {
        let definition = pattern(&format!(r#"(define|block)\s+["`]{}["`]"#, regex::escape(name)));
        let is_a_file = name.split_once('/').is_some_and(|(_, file)| self.current.join(file).is_file());
        self.text.further.is_none() || is_a_file || definition.is_match(&self.text.published)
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

    /// Knows every value and Secret that the user gave for it.
    pub fn redactor(&self) -> Redactor {
        let (config, mut redactor) = (&self.config, Redactor::default());
        let earlier = self.chart().and_then(|chart| chart.previous.as_ref()?.as_ref().ok()).map(|(_, files)| files);
        let ci = self.chart().map(|chart| &chart.files).into_iter().chain(earlier).flat_map(|files| &files.ci);
        let values = config.layers().chain(ci.map(|(_, values)| values)).flat_map(Values::texts).map(|(_, text)| text);
        let programs = config.serve.iter().filter_map(|step| step.action.served_program());
        let given = programs.flat_map(|program| {
            let arguments =
                program.args.iter().map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value));
            program.env.values().map(String::as_str).chain(arguments).map(str::to_owned)
        });
        redactor.learn_given(values.chain(given), self.chart().map_or("", |chart| &chart.text.published));
        redactor.learn_names([self.name.as_str(), self.release()].into_iter().chain(config.namespace.as_deref()));
        redactor.learn_names(self.chart().into_iter().flat_map(|chart| keys_in(&chart.files.values)));
        let required = config
            .prerequisites
            .iter()
            .flat_map(|own| if let Prerequisite::Objects(all) = own { &all[..] } else { &[] });
        required.chain(&config.samples).for_each(|object| redactor.learn(object));
        redactor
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
        let with_metadata = |metadata: &String| {
            let next = chart::unpacked(self.helm, &current)?;
            files::write(&next.join("Chart.yaml"), metadata).map(|()| next)
        };
        let next = files.next_metadata.iter().map(with_metadata).collect::<Result<_>>()?;
        let has_malformed_kube_version = match &files.kube_version {
            Some(constraint) => !chart::is_constraint(self.helm, constraint).await?,
            None => false,
        };
        let mut text = input::chart::text_of(&current);
        // A template can pass any value to `tpl`.
        if let Some(further) = &mut text.further {
            let layers = config.layers().chain(files.ci.iter().map(|(_, values)| values));
            further.extend(layers.flat_map(Values::texts).map(|(_, text)| text));
        }
        let previous = match &config.from {
            Some(from) => Some(self.earlier_chart(path, &files, from).await?),
            None => None,
        };
        Ok(Some(ReadyChart { files, current, next, text, has_malformed_kube_version, previous }))
    }

    async fn copy_of(&self, source: &Chart) -> Result<(PathBuf, ChartFiles)> {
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
            Some(input::chart::read(folder, folder)?)
        } else {
            None
        };
        let ready = chart::prepare(self.helm, source).await?;
        let copy = chart::unpacked(self.helm, &chart::packed(self.helm, &ready).await.map_err(Error::of_input)?)?;
        let mut files = own.map_or_else(|| input::chart::read(&copy, Path::new("")), Ok)?;
        files.templates.retain(|name, _| copy.join(name).exists());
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
            Previous::Ref(reference) => match self.checkout(path, reference, Some(&files.name)).await? {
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

    /// A chart of this name, or else some manifests, as at a git ref, wherever they lay then.
    async fn checkout(&self, path: &Path, reference: &str, chart: Option<&str>) -> Result<Option<PathBuf>> {
        let path = real(path);
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let commit = git::commit(folder, reference)
            .await
            .map_err(|error| error.evidence("--from takes a path that exists, a chart's address, or a git ref"))?;
        let (export, root) = (git::export(folder, &commit, &self.helm.new_place()).await?, repository_root(folder));
        let own = PathBuf::from(relative_name(&root, &path));
        export.require(&[export.tree.join(&own)].into_iter().filter(|then| !then.exists()).collect::<Vec<_>>())?;
        let is_there = |place: &PathBuf| {
            if chart.is_some() { is_chart(&export.tree.join(place)) } else { export.tree.join(place).exists() }
        };
        let mut places = vec![own.clone()];
        if !is_there(&own) {
            let moved_from = |(then, now): &(PathBuf, PathBuf)| {
                let below = now
                    .strip_prefix(&own)
                    .ok()
                    .filter(|below| below.as_os_str().is_empty() || then.ends_with(below))?;
                then.ancestors().nth(below.iter().count()).map(Path::to_owned)
            };
            let files = walkdir::WalkDir::new(&export.tree)
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_name() == "Chart.yaml");
            let namesakes = files
                .filter_map(|file| file.path().parent().map(Path::to_owned))
                .filter(|then| chart.is_some() && input::chart::name_of(then).as_deref() == chart);
            places = namesakes.map(|then| relative_name(&export.tree, &then).into()).collect();
            // One that is still there, such as a subchart of the same name, is another chart.
            places.retain(|place| !is_chart(&root.join(place)));
            if places.len() != 1 {
                let renamed: Vec<PathBuf> =
                    git::renames(folder, &commit).await?.iter().filter_map(moved_from).filter(is_there).collect();
                // A new chart's files may well look like those of one that was removed.
                let is_meant = |place: &PathBuf| chart.is_none() || places.contains(place);
                places = renamed.into_iter().find(is_meant).map_or(places, |place| vec![place]);
            }
        }
        match places.as_slice() {
            [] => Ok(None),
            [place] => export
                .require(&input::inputs::of_path(&export.tree.join(place)))
                .map(|()| Some(export.tree.join(place))),
            several => Err(Error::input(format!(
                "at {reference} this chart could be any of {}",
                list(several.iter().map(|place| place.display()))
            ))
            .help(format!("name one, as in --from git:{reference}:PATH"))),
        }
    }

    async fn earlier_manifests(&self, path: &Path, from: &Previous) -> Result<Option<Render>> {
        let earlier = match from {
            Previous::Chart(Chart::Path(earlier)) => Some(earlier.clone()),
            Previous::Ref(reference) => self.checkout(path, reference, None).await?,
            // What is named is the earlier release of a chart beside these.
            Previous::Chart(_) if !discovery::charts_in(path).is_empty() => None,
            Previous::Chart(_) => {
                return Err(Error::input("manifests are upgraded from a path or a git ref, not from a chart"));
            }
        };
        let holds_only_charts = |folder: &PathBuf| {
            is_chart(folder)
                || folder.extension().is_some_and(|ending| ending == "tgz")
                || (!discovery::charts_in(folder).is_empty() && discovery::loose_manifests(folder).is_empty())
        };
        match earlier.filter(|earlier| discovery::charts_in(path).is_empty() || !holds_only_charts(earlier)) {
            Some(earlier) => self.manifests(&earlier).await.map(Some),
            None => Ok(None),
        }
    }

    async fn manifests(&self, path: &Path) -> Result<Render> {
        let objects = match discovery::kustomization_in(path) {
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
