//! Helms that stay running, and render one chart with many values.
//!
//! Starting Helm, loading the chart and parsing what it renders take ten times as long as the templates do. So a copy
//! of the chart gets a driver, a template that executes the others again and again. Only a render that succeeds is
//! taken from it. For any other, the caller runs Helm as usual, and gets Helm's own words.

mod process;
mod split;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use self::process::Process;
use self::split::split;
use super::{HelmProgram, Renderer, chart};
use crate::engine::{Session, crds};
use crate::host::{files, machine};
use crate::model::Locked;
use crate::model::chart_tree::ChartTree;
use crate::model::error::Result;
use crate::model::kinds::ApiKind;
use crate::model::release::Provider;
use crate::model::rendered::Render;
use crate::model::values::Values;
use crate::model::version::{K8s, Version};

const LIMIT: Duration = Duration::from_secs(20);
/// It alone reads the numbers of a values file as `json.Number`.
const WITH_OTHER_NUMBERS: Version = Version(3, 18, 0);

pub struct Residents<'a> {
    session: &'a Session<'a>,
    tree: &'a ChartTree,
    copy: PathBuf,
    reads_capabilities: bool,
    /// The one that was used last comes last.
    idle: Mutex<Vec<(Start, Process)>>,
}

/// All that a Helm reads once, as it starts.
#[derive(PartialEq)]
struct Start {
    helm: (Version, Option<Provider>),
    cluster: (K8s, BTreeSet<ApiKind>),
    values: (Vec<String>, Vec<String>),
}

fn at_once() -> usize {
    machine::cores().min(4)
}

impl<'a> Residents<'a> {
    /// None for a chart of which the tree does not show every template.
    pub fn new(
        session: &'a Session<'a>,
        helm: &HelmProgram,
        (chart, tree): (&Path, &'a ChartTree),
        reads_capabilities: bool,
    ) -> Result<Option<Self>> {
        let mut directories = HashSet::new();
        if tree.has_an_archive || !tree.charts.iter().all(|own| directories.insert(&own.directory)) {
            return Ok(None);
        }
        let copy = chart::unpacked(helm, chart)?;
        files::remove(&copy.join(".helmignore"))?;
        // Helm executes the deepest template first.
        let depths = tree.charts.iter().flat_map(|own| own.files.keys().map(|name| format!("{}{name}", own.directory)));
        let depth = depths.map(|name| name.matches('/').count()).max().unwrap_or_default();
        files::write(
            &copy.join(format!("templates/{}kubecompat.yaml", "z/".repeat(depth))),
            include_str!("driver.tpl"),
        )?;
        Ok(Some(Self { session, tree, copy, reads_capabilities, idle: Mutex::default() }))
    }

    /// How many should work on this many renders. A start takes as long as a dozen.
    pub fn worth_starting(renders: usize) -> usize {
        (renders / 12).clamp(1, at_once())
    }

    /// As [`Renderer::live`] would give it, or None where that has to be asked. It never waits for another render,
    /// which its caller may have stopped polling.
    pub async fn render(
        &self,
        renderer: &Renderer,
        helm: &HelmProgram,
        release: &str,
        values: &Values,
    ) -> Result<Option<Render>> {
        if !helm.can_look_up() {
            return Ok(None);
        }
        let split = split(values, self.tree, helm.version != WITH_OTHER_NUMBERS);
        let at_start = &split.at_start;
        let served = if self.reads_capabilities { crds::served_kinds(self.session).await? } else { BTreeSet::new() };
        let start = Start {
            helm: (helm.version, helm.provider.clone()),
            cluster: (self.session.cluster().k8s(), served),
            values: (at_start.files.iter().map(|file| file.text.clone()).collect(), at_start.assignments.clone()),
        };
        let work = async {
            let mut process = match self.take_idle(&start) {
                Some(process) => process,
                None => Process::start(self.session, helm, &self.copy, self.tree, at_start).await?,
            };
            let ids = process.render(release, &split).await?;
            let unknown: Vec<&String> = ids.keys().filter(|file| !renderer.knows(file, &ids[*file])).collect();
            let texts = process.texts_of(&unknown).await?;
            self.idle.locked().push((start, process));
            let files =
                ids.iter().map(|(file, id)| (file.as_str(), id.clone(), texts.get(file).map_or("", String::as_str)));
            renderer.objects_of(files).ok()?.ok()
        };
        Ok(tokio::time::timeout(LIMIT, work).await.ok().flatten())
    }

    /// It also ends those that have been idle for longest, where there are too many.
    fn take_idle(&self, start: &Start) -> Option<Process> {
        let mut idle = self.idle.locked();
        let found = idle.iter().rposition(|(own, _)| own == start).map(|at| idle.remove(at).1);
        let surplus = idle.len().saturating_sub(at_once());
        idle.drain(..surplus);
        found
    }

    /// Frees their memory. A later render starts one again.
    pub fn end_all(&self) {
        self.idle.locked().clear();
    }
}
