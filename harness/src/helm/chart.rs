//! Brings a chart onto the disk, with its dependencies. The user's own folder is only ever read.

use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::failure::HelmFailure;
use super::helmignore::Ignored;
use super::program::{self, HelmProgram};
use crate::host::{files, fingerprint, git};
use crate::input;
use crate::input::chart::neighbours;
use crate::model::error::{Context, Error, Result};
use crate::model::object::Json;
use crate::model::release::Chart;
use crate::model::rendered::Rendered;
use crate::model::values::Values;
use crate::redact::{self, Redactor};

const LIMIT: Duration = Duration::from_mins(10);

pub async fn prepare(helm: &HelmProgram, chart: &Chart) -> Result<PathBuf> {
    let work = helm.new_place();
    files::create_folder(&work)?;
    let pull = helm.command(["pull", "--destination"]).arg(&work);
    let (pull, version) = match chart {
        Chart::Path(path) if path.is_file() => return Ok(path.clone()),
        Chart::Path(folder) => return with_dependencies(helm, folder, &work).await,
        Chart::Git { within, reference, path } => {
            return with_dependencies(helm, &at_ref(within, reference, path, &work).await?, &work).await;
        }
        // Like Docker, this takes a registry on loopback to speak plain HTTP.
        Chart::Oci { reference, version } => {
            (pull.args(is_on_loopback(reference).then_some("--plain-http")).arg(reference), version)
        }
        Chart::Repository { url, name, version } if name.ends_with(".tgz") => {
            (pull.arg(format!("{url}/{name}")), version)
        }
        Chart::Repository { url, name, version } => {
            (pull.arg(format!("{}/{name}", add_repository(helm, url).await?)), version)
        }
    };
    pull.args(version.iter().map(|version| format!("--version={version}"))).read(LIMIT).await?;
    let pulled = work.read_dir().into_iter().flatten().flatten().next();
    pulled.map(|file| file.path()).ok_or_else(|| Error::environment("Helm pulled nothing"))
}

fn is_on_loopback(reference: &str) -> bool {
    ["oci://localhost:", "oci://127.0.0.1:"].iter().any(|start| reference.starts_with(start))
}

/// Gives the repository's name. One that the user has added keeps its login.
async fn add_repository(helm: &HelmProgram, url: &str) -> Result<String> {
    redact::note_url(url);
    let known: Value =
        serde_json::from_str(&helm.command(["repo", "list", "--output=json"]).output(LIMIT).await?.stdout)
            .unwrap_or_default();
    let is_meant = |repository: &&Value| {
        repository.text("/url").trim_end_matches('/') == url.trim_end_matches('/')
            || url.strip_prefix('@').or(url.strip_prefix("alias:")) == Some(repository.text("/name"))
    };
    match known.items("").iter().find(is_meant).map(|repository| repository.text("/name")) {
        Some(name) => helm.command(["repo", "update", "--", name]).read(LIMIT).await.map(|_| name.to_owned()),
        None => helm.command(["repo", "add", "--", &fingerprint(url), url]).read(LIMIT).await.map(|_| fingerprint(url)),
    }
}

/// A chart's directory as it was at a git ref. `path` is from the repository's root.
pub async fn at_ref(within: &Path, reference: &str, path: &str, work: &Path) -> Result<PathBuf> {
    let export = git::export(within, reference, work).await?;
    let folder = export.tree.join(path);
    export.require(&input::inputs::of_path(&folder)).map(|()| folder)
}

/// The chart itself where it has all that it needs, else a copy in which its dependencies are built.
pub async fn with_dependencies(helm: &HelmProgram, folder: &Path, work: &Path) -> Result<PathBuf> {
    let dependencies = input::chart::dependencies(folder)?;
    if dependencies.is_empty() {
        return Ok(folder.to_owned());
    }
    let listed = helm.command(["dependency", "list"]).arg(folder).read(LIMIT).await.map_err(Error::of_input)?;
    let is_local = |dependency: &Value| dependency.text("/repository").starts_with("file://");
    // A packed copy of a neighbouring chart may be stale, so those are always packed anew.
    if !["missing", "wrong version"].iter().any(|state| listed.contains(state)) && !dependencies.iter().any(is_local) {
        return Ok(folder.to_owned());
    }
    // Each folder keeps its whole path below the copy's root, so that `file://../common` still leads to the right place.
    let place = |path: &Path| work.join("copy").join(path.strip_prefix("/").unwrap_or(path));
    let folders = input::chart::with_neighbours(folder)?;
    folders.iter().try_for_each(|folder| copy(folder, &place(folder)))?;
    let copy = folders.first().map_or_else(|| folder.to_owned(), |folder| place(folder));
    // A dependency that cannot be fetched is the chart's to mend.
    build(helm, &copy, 0).await.map(|()| copy).map_err(Error::of_input)
}

/// Helm packs a neighbour as it finds it, so the neighbour's own dependencies come first.
async fn build(helm: &HelmProgram, folder: &Path, depth: usize) -> Result<()> {
    if depth > 20 {
        return Err(Error::input("the chart's dependencies go round in a circle"));
    }
    for neighbour in neighbours(folder)? {
        Box::pin(build(helm, &neighbour, depth + 1)).await?;
    }
    let dependencies = input::chart::dependencies(folder)?;
    let repositories = || dependencies.iter().map(|dependency| dependency.text("/repository"));
    for url in repositories().filter(|url| ["http", "@", "alias:"].iter().any(|start| url.starts_with(start))) {
        add_repository(helm, url).await?;
    }
    if !dependencies.is_empty() {
        let build = helm
            .command(["dependency", "build", "--skip-refresh"])
            .args(repositories().any(is_on_loopback).then_some("--plain-http"));
        build.arg(folder).read(LIMIT).await?;
    }
    Ok(())
}

/// A chart's folder or archive as a folder that may be changed.
pub fn unpacked(helm: &HelmProgram, chart: &Path) -> Result<PathBuf> {
    let place = helm.new_place();
    if chart.is_dir() {
        return copy(chart, &place).map(|()| place);
    }
    let no_chart = |cause: String| Error::input(format!("{} is no packed chart: {cause}", input::source::shown(chart)));
    let unpack = |file: std::fs::File| tar::Archive::new(flate2::read::GzDecoder::new(file)).unpack(&place);
    std::fs::File::open(chart).and_then(unpack).map_err(|error| no_chart(error.to_string()))?;
    let mut folders = place.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let folder = folders
        .find(|folder| folder.join("Chart.yaml").is_file())
        .ok_or_else(|| no_chart("it has no Chart.yaml".to_owned()))?;
    // The archive's links may lead anywhere, and what is written later must not follow them.
    if WalkDir::new(&place).into_iter().flatten().any(|entry| entry.path_is_symlink()) {
        return Err(no_chart("it holds a link".to_owned()));
    }
    Ok(folder)
}

/// A copy with another `Chart.yaml`.
pub fn with_metadata(helm: &HelmProgram, chart: &Path, metadata: &str) -> Result<PathBuf> {
    let copy = unpacked(helm, chart)?;
    files::write(&copy.join("Chart.yaml"), metadata).map(|()| copy)
}

/// A copy that lacks these files.
pub fn without(helm: &HelmProgram, chart: &Path, names: &BTreeSet<String>) -> Result<PathBuf> {
    let copy = unpacked(helm, chart)?;
    names.iter().try_for_each(|name| files::remove(&copy.join(name))).map(|()| copy)
}

/// A chart that has nothing but this one, as its dependency.
pub fn parent_of(helm: &HelmProgram, chart: &Path, name: &str, version: &str) -> Result<PathBuf> {
    let (parent, dependencies) = (helm.new_place(), json!([{ "name": name, "version": version }]));
    let metadata = json!({ "apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": dependencies });
    files::write(&parent.join("Chart.yaml"), metadata.to_string())?;
    copy(chart, &parent.join("charts/dependency")).map(|()| parent)
}

/// Leaves out what `.helmignore` does, which may be large or hold links that lead nowhere.
fn copy(folder: &Path, to: &Path) -> Result<()> {
    let ignored = Ignored::in_chart(folder)?;
    let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_owned();
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !(entry.file_name() == ".git" || ignored.covers(&relative(entry.path()), entry.file_type().is_dir()))
    };
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted) {
        let entry = match entry {
            Err(error) if error.path().is_some_and(|path| ignored.covers(&relative(path), false)) => continue,
            other => other
                .context("read the chart")
                .map_err(|error| error.of_input().help("remove it, or list it in .helmignore"))?,
        };
        if entry.file_type().is_file() {
            let content = std::fs::read(entry.path()).context(format_args!("read {}", entry.path().display()))?;
            files::write(&to.join(relative(entry.path())), content)?;
        }
    }
    Ok(())
}

/// A chart of these files, each by its path from the chart's directory.
fn of_files(helm: &HelmProgram, files: BTreeMap<String, String>) -> Result<PathBuf> {
    let folder = helm.new_place();
    let metadata = |name: &str| json!({ "apiVersion": "v2", "name": name, "version": "1.0.0" }).to_string();
    files::write(&folder.join("Chart.yaml"), metadata("chart"))?;
    for (path, text) in files {
        let (mut subchart, mut within) = (folder.clone(), path.as_str());
        while let Some((name, rest)) = within.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
            (subchart, within) = (subchart.join("charts").join(name), rest);
            files::write(&subchart.join("Chart.yaml"), metadata(name))?;
        }
        files::write(&folder.join(path), text)?;
    }
    Ok(folder)
}

/// A chart that gives these objects, whatever its values. Each keeps its file, so that Helm's errors name real ones.
pub fn of_objects<'a>(helm: &HelmProgram, objects: impl IntoIterator<Item = &'a Rendered>) -> Result<PathBuf> {
    let mut files = BTreeMap::<String, String>::new();
    for rendered in objects {
        // As a string in the template, braces in an object stay text.
        let template = format!("{{{{ {} | fromJson | toYaml }}}}", Value::from(rendered.object.to_string()));
        let document = if rendered.is_in_crds_folder() { rendered.object.to_string() } else { template };
        let is_below = Path::new(&rendered.file).components().all(|part| matches!(part, Component::Normal(_)));
        let file = if is_below { &rendered.file } else { "templates/object.yaml" };
        *files.entry(file.to_owned()).or_default() += &format!("---\n{document}\n");
    }
    of_files(helm, files)
}

/// Helm takes a `kubeVersion` that it cannot parse to exclude every version, and does not say which it was.
pub async fn is_constraint(helm: &HelmProgram, text: &str) -> Result<bool> {
    let template = format!("{{{{ $_ := semverCompare {} \"1.0.0\" }}}}", Value::from(text));
    let chart = of_files(helm, [("templates/check.yaml".to_owned(), template)].into())?;
    Ok(program::run(helm.command(["template"]).arg(chart), LIMIT).await?.end.is_success())
}

/// A chart as Helm would ship it, without what its `.helmignore` leaves out.
pub async fn packed(helm: &HelmProgram, chart: &Path) -> Result<PathBuf> {
    if chart.is_file() {
        return Ok(chart.to_owned());
    }
    let place = helm.new_place();
    helm.command(["package", "--destination"]).arg(&place).arg("--").arg(chart).read(LIMIT).await?;
    let file = place.read_dir().into_iter().flatten().flatten().next();
    file.map(|file| file.path()).ok_or_else(|| Error::environment("Helm packed nothing"))
}

/// Adds each under its name, for dependencies that say `@name`. Gives what failed, which matters only if one does.
pub async fn add_named_repositories(helm: &HelmProgram, repositories: &[(String, String)]) -> Vec<Error> {
    let mut errors = Vec::new();
    for (name, url) in repositories {
        redact::note_url(url);
        errors.extend(helm.command(["repo", "add", "--", name, url]).read(LIMIT).await.err());
    }
    errors
}

/// Has Helm say whether it takes a release's name and these assignments, whatever the chart.
pub async fn check_arguments(helm: &HelmProgram, release: &str, values: &Values) -> Result<()> {
    let command = helm
        .command(["template"])
        .args(helm.values(values)?)
        .args(["--", release])
        .arg(of_files(helm, BTreeMap::new())?);
    let output = command.output(LIMIT).await?;
    if output.end.is_success() {
        Ok(())
    } else {
        let mut redactor = Redactor::default();
        redactor.learn_given(values.texts().into_iter().map(|(_, text)| text), "");
        Err(Error::input(redactor.text(&HelmFailure::of(&output).map(|failure| failure.words).unwrap_or_default()))
            .help("--set and --release-name are written as for Helm"))
    }
}
