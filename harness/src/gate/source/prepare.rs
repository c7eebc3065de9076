//! Makes a target of a path.

use std::path::Path;

use super::discovery::{STANDARD_INPUT, is_chart};
use super::earlier::{earlier_chart, earlier_manifests};
use super::target::{ChartCopy, Content, ReadyChart, Target};
use super::tools::Tools;
use crate::gate::templates::Outline;
use crate::helm::chart;
use crate::input;
use crate::input::paths::{real, relative_name, repository_root};
use crate::input::source::shown;
use crate::model::error::Result;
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
    let (name, content) = if remote.is_some() || is_chart(path) || (is_packed && path.exists()) {
        let Some(chart) = ready_chart(tools, path, remote, &config).await? else { return Ok(None) };
        (chart.files.name.clone(), Content::Chart(Box::new(chart)))
    } else {
        let previous = match &config.from {
            Some(from) => earlier_manifests(tools, path, from).await?,
            None => None,
        };
        (
            if is_local { shown(path) } else { "stdin".to_owned() },
            Content::Manifests { objects: tools.manifests(path).await?, previous },
        )
    };
    let folder = if path.is_dir() { real(path) } else { real(path).with_file_name("") };
    let folder = is_local.then(|| relative_name(&repository_root(&folder), &folder));
    Ok(Some(Target { name, argument: shown(path), folder, config, flags: Vec::new(), content }))
}

async fn ready_chart(
    tools: &Tools<'_>,
    path: &Path,
    remote: Option<Chart>,
    config: &ChartConfig,
) -> Result<Option<ReadyChart>> {
    let ChartCopy { path: current, files } =
        tools.copy_of(&remote.unwrap_or_else(|| Chart::Path(path.to_owned()))).await?;
    if files.is_library {
        return Ok(None);
    }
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
    let previous = match &config.from {
        Some(from) => Some(earlier_chart(tools, path, &files, from).await?),
        None => None,
    };
    Ok(Some(ReadyChart { files, current, next, text, tree, outline, has_malformed_kube_version, previous }))
}
