//! Finds the earlier release that `--from` or `--baseline` means.

use std::path::{Path, PathBuf};

use super::discovery::{self, is_chart};
use super::target::ChartCopy;
use super::tools::Tools;
use crate::helm::failure;
use crate::host::git;
use crate::input;
use crate::input::chart::ChartFiles;
use crate::input::paths::{real, relative_name, repository_root};
use crate::input::source::shown;
use crate::model::error::{Error, Result};
use crate::model::gate::Previous;
use crate::model::list;
use crate::model::release::Chart;
use crate::model::rendered::Render;

/// Or why there is none.
pub(super) async fn earlier_chart(
    tools: &Tools<'_>,
    path: &Path,
    files: &ChartFiles,
    from: &Previous,
) -> Result<Result<ChartCopy, String>> {
    let below_own = Some(format!("<{}", files.version));
    let source = match from {
        Previous::Ref(reference) => match checkout(tools, path, reference, Some(&files.name)).await? {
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
        Previous::Chart(named) => return tools.copy_of_earlier(named).await.map(Ok),
    };
    // Of a folder, these words would be about a dependency.
    let is_unpublished =
        |error: &Error| !matches!(source, Chart::Path(_)) && failure::found_no_version(&error.to_string());
    match tools.copy_of_earlier(&source).await {
        Err(error) if is_unpublished(&error) => Ok(Err(format!("none is published below {}", files.version))),
        other => other.map(Ok),
    }
}

/// A chart of this name, or else some manifests, as at a git ref, wherever they lay then.
async fn checkout(tools: &Tools<'_>, path: &Path, reference: &str, chart: Option<&str>) -> Result<Option<PathBuf>> {
    let path = real(path);
    let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
    let commit = git::commit(folder, reference).await.map_err(|error| {
        error.evidence("--from and --baseline take a path that exists, a chart's address, or a git ref")
    })?;
    let (export, root) = (git::export(folder, &commit, &tools.helm.new_place()).await?, repository_root(folder));
    let own = PathBuf::from(relative_name(&root, &path));
    export.require(&[export.tree.join(&own)].into_iter().filter(|then| !then.exists()).collect::<Vec<_>>())?;
    let is_there = |place: &PathBuf| {
        if chart.is_some() { is_chart(&export.tree.join(place)) } else { export.tree.join(place).exists() }
    };
    let mut places = vec![own.clone()];
    if !is_there(&own) {
        let moved_from = |(then, now): &(PathBuf, PathBuf)| {
            let below =
                now.strip_prefix(&own).ok().filter(|below| below.as_os_str().is_empty() || then.ends_with(below))?;
            then.ancestors().nth(below.iter().count()).map(Path::to_owned)
        };
        let files =
            walkdir::WalkDir::new(&export.tree).into_iter().flatten().filter(|entry| entry.file_name() == "Chart.yaml");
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
        [place] => {
            export.require(&input::inputs::of_path(&export.tree.join(place))).map(|()| Some(export.tree.join(place)))
        }
        several => Err(Error::input(format!(
            "at {reference} this chart could be any of {}",
            list(several.iter().map(|place| place.display()))
        ))
        .help(format!("name one, as in git:{reference}:PATH"))),
    }
}

pub(super) async fn earlier_manifests(tools: &Tools<'_>, path: &Path, from: &Previous) -> Result<Option<Render>> {
    let earlier = match from {
        Previous::Chart(Chart::Path(earlier)) => Some(earlier.clone()),
        Previous::Ref(reference) => checkout(tools, path, reference, None).await?,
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
        Some(earlier) => tools.manifests(&earlier).await.map(Some),
        None => Ok(None),
    }
}
