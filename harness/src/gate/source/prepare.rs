//! Makes a target of a path.

use std::path::Path;

use super::discovery::{STANDARD_INPUT, is_chart};
use super::earlier::{earlier_chart, earlier_manifests};
use super::history::{self, History};
use super::target::{ChartCopy, Content, ReadyChart, Target};
use super::tools::Tools;
use crate::gate::templates::Outline;
use crate::helm::chart;
use crate::input;
use crate::input::paths::{real, relative_name, repository_root};
use crate::input::source::shown;
use crate::model::error::{Error, Result};
use crate::model::gate::{ChartConfig, Prerequisite};
use crate::model::release::Chart;
use crate::model::values::Values;

/// None for a library chart, which installs nothing.
pub async fn prepare(tools: &Tools<'_>, path: &Path, mut config: ChartConfig) -> Result<Option<Target>> {
    for prerequisite in &mut config.prerequisites {
        if let Prerequisite::Chart { chart, .. } = prerequisite {
            *chart = Chart::Path(chart::prepare(tools.helm, chart).await?);
        }
    }
    let remote = if path.exists() { None } else { input::chart::remote(&path.to_string_lossy(), Path::new("."))? };
    let is_packed = path.extension().is_some_and(|ending| ending == "tgz" || ending == "gz");
    let is_local = remote.is_none() && !is_packed && path != STANDARD_INPUT;
    let (name, (content, baseline)) = if remote.is_some() || is_chart(path) || (is_packed && path.exists()) {
        let copy = tools.copy_of(&remote.unwrap_or_else(|| Chart::Path(path.to_owned()))).await?;
        if copy.files.is_library {
            return Ok(None);
        }
        (copy.files.name.clone(), chart_contents(tools, path, copy, &config).await?)
    } else {
        (if is_local { shown(path) } else { "stdin".to_owned() }, manifest_contents(tools, path, &config).await?)
    };
    let folder = if path.is_dir() { real(path) } else { real(path).with_file_name("") };
    let folder = is_local.then(|| relative_name(&repository_root(&folder), &folder));
    let target = |config: ChartConfig, content: Content, baseline| {
        let (name, folder) = (name.clone(), folder.clone());
        Target { name, argument: shown(path), folder, config, flags: Vec::new(), content, baseline }
    };
    // A served program is built from today's code, and would show its new faults in the baseline too.
    let of_the_baseline = ChartConfig { baseline: None, serve: Vec::new(), ..config.clone() };
    let baseline = baseline.map(|own| own.map(|content| Box::new(target(of_the_baseline, content, None))));
    Ok(Some(target(config, content, baseline)))
}

/// What is to be checked, and the same of the baseline or why that lacks it.
type Contents = (Content, Option<Result<Content, String>>);

fn of_the_baseline(error: Error) -> Error {
    error.evidence("this is about the baseline, without which no finding can be called new or existing")
}

async fn manifest_contents(tools: &Tools<'_>, path: &Path, config: &ChartConfig) -> Result<Contents> {
    let previous = match &config.from {
        Some(from) => earlier_manifests(tools, path, from).await?,
        None => None,
    };
    let objects = tools.manifests(path).await?;
    let baseline = match &config.baseline {
        Some(named) => Some(match earlier_manifests(tools, path, named).await.map_err(of_the_baseline)? {
            Some(objects) => Ok(Content::Manifests { objects, previous: previous.clone() }),
            None => Err("these manifests were not there".to_owned()),
        }),
        None => None,
    };
    Ok((Content::Manifests { objects, previous }, baseline))
}

async fn chart_contents(tools: &Tools<'_>, path: &Path, copy: ChartCopy, config: &ChartConfig) -> Result<Contents> {
    let previous = match &config.from {
        Some(from) => Some(earlier_chart(tools, path, &copy.files, from).await?),
        None => None,
    };
    let baseline = match &config.baseline {
        Some(_) if config.baseline == config.from => previous.clone(),
        Some(named) => Some(earlier_chart(tools, path, &copy.files, named).await.map_err(of_the_baseline)?),
        None => None,
    };
    let unraised = baseline.iter().flatten().find_map(|baseline| history::unraised(baseline, &copy, true));
    let mut chart = ready_chart(tools, copy, config, previous.clone()).await?;
    chart.unraised = unraised.or(chart.unraised);
    // The baseline is upgraded from the same release, so that a break which it has already is no news.
    let baseline = match baseline {
        Some(Ok(copy)) if copy.files.is_library => Some(Err("it was a library chart".to_owned())),
        Some(Ok(copy)) => Some(Ok(Content::Chart(ready_chart(tools, copy, config, previous).await?.into()))),
        Some(Err(why)) => Some(Err(why)),
        None => None,
    };
    Ok((Content::Chart(chart.into()), baseline))
}

async fn ready_chart(
    tools: &Tools<'_>,
    copy: ChartCopy,
    config: &ChartConfig,
    previous: Option<Result<ChartCopy, String>>,
) -> Result<ReadyChart> {
    let earlier = previous.iter().flatten().next();
    let unraised = earlier.and_then(|earlier| history::unraised(earlier, &copy, false));
    let ChartCopy { path: current, files } = copy;
    let with_metadata = |metadata: &String| chart::with_metadata(tools.helm, &current, metadata);
    let next = files.next_metadata.iter().map(with_metadata).collect::<Result<_>>()?;
    let has_malformed_kube_version = match &files.kube_version {
        Some(constraint) => !chart::is_constraint(tools.helm, constraint).await?,
        None => false,
    };
    let mut text = input::chart::text_of(&current);
    // A template can pass any value to `tpl`.
    let layers = config.layers().chain(files.ci.iter().map(|(_, values)| values));
    let given: Vec<String> = layers.flat_map(Values::texts).map(|(_, text)| text).collect();
    text.further.iter_mut().for_each(|further| further.extend(given.iter().cloned()));
    let tree = input::chart_tree::read(&current);
    let outline =
        if config.skips_exploring { Outline::of(&Default::default(), &given) } else { Outline::of(&tree, &given) };
    let given = (!config.skips_exploring).then_some(&given[..]);
    let history = earlier.map(|earlier| History::since(earlier, &current, given));
    Ok(ReadyChart {
        files,
        current,
        next,
        text,
        tree,
        outline,
        has_malformed_kube_version,
        previous,
        history,
        unraised,
    })
}
