//! Renders a chart for the job's cluster.

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex};

use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use super::cluster::TestCluster;
use crate::gate::source::target::ReadyChart;
use crate::helm::failure::RenderFailure;
use crate::helm::{HelmProgram, Renderer, Residents};
use crate::host::machine;
use crate::model::Locked;
use crate::model::chart_tree::ChartNode;
use crate::model::error::Result;
use crate::model::rendered::{Noise, Render, Rendered};
use crate::model::values::{Values, at};

/// The outer error is a failure to find out.
pub type Rendering = Result<Result<Render, RenderFailure>>;

pub struct ChartRenderer<'a> {
    cluster: &'a TestCluster<'a>,
    chart: &'a ReadyChart,
    renderer: Renderer,
    /// None until they have shown that they render this chart as Helm does.
    residents: Option<Residents<'a>>,
    /// The digests of the objects whose credentials the job knows.
    learnt: Mutex<HashSet<u64>>,
    /// The majors render alike, so one renders for all.
    pub helm: &'a HelmProgram,
    /// Those of `crds/` that the defaults install. Helm creates them before it renders.
    pub crds: Render,
    /// The CRDs under `crds/` of the chart and of every dependency, including disabled ones.
    pub all_crds: Render,
    /// Helm has said which those of the defaults are.
    are_crds_known: bool,
}

impl<'a> ChartRenderer<'a> {
    pub async fn new(cluster: &'a TestCluster<'a>, chart: &'a ReadyChart) -> Result<Self> {
        // Before 3.13, `lookup` finds nothing outside an install.
        let helm = cluster.helms.iter().find(|helm| helm.can_look_up()).unwrap_or(&cluster.helms[0]);
        let (renderer, target) = (Renderer::new(helm, &chart.current)?, cluster.target());
        let all_crds = renderer.crds_of(&chart.current)?;
        // Only Helm can tell which dependencies are on.
        let offline = if all_crds.is_empty() {
            None
        } else {
            renderer.offline(helm, target.release(), &target.config.values).await?.ok()
        };
        let are_crds_known = offline.is_some();
        let installed = offline.map(|render| render.into_iter().filter(|own| own.is_in_crds_folder()).collect());
        let crds: Render = installed.unwrap_or_else(|| all_crds.clone());
        Ok(Self {
            cluster,
            chart,
            renderer,
            residents: None,
            learnt: Mutex::default(),
            helm,
            crds,
            all_crds,
            are_crds_known,
        })
    }

    /// Whether these values surely turn no dependency on or off that has a `crds/`.
    pub fn has_the_usual_crds(&self, values: &Values) -> bool {
        let has_crds = |own: &&ChartNode| self.all_crds.iter().any(|crd| crd.file.starts_with(&own.directory));
        let mut deciding = self.chart.tree.charts.iter().filter(has_crds).flat_map(|own| &own.read_by_helm).peekable();
        let [own, usual] = [values, &self.cluster.target().config.values].map(|own| own.over(json!({})));
        deciding.peek().is_none() || (self.are_crds_known && deciding.all(|keys| at(&own, keys) == at(&usual, keys)))
    }

    /// Renders the base again, which shows what is random in the chart. From then on, renders come from Helms that
    /// stay running, if those give the same.
    pub async fn calibrate(&mut self, values: &Values, first: &Render) -> Result<Noise> {
        let (chart, target) = (self.chart, self.cluster.target());
        let copy = (chart.current.as_path(), &chart.tree);
        let residents = Residents::new(self.cluster.session, self.helm, copy, chart.may_use("Capabilities"))?;
        let theirs = match &residents {
            Some(residents) => residents.render(&self.renderer, self.helm, target.release(), values).await?,
            None => None,
        };
        let agrees = |noise: &Noise| {
            theirs.as_ref().is_some_and(|own| noise.digests(self.crds.iter().chain(own)) == noise.digests(first))
        };
        let mut noise = Noise::default();
        if !agrees(&noise) {
            noise = Noise::between(first, self.render(values).await?.as_ref().unwrap_or(first));
        }
        tracing::info!("{} is rendered by a Helm that stays running: {}", target.name, agrees(&noise));
        self.residents = residents.filter(|_| agrees(&noise));
        Ok(noise)
    }

    /// How many of this many live renders should run together. A new Helm keeps one core busy, but for a short wait on
    /// the server.
    pub fn at_once(&self, renders: usize) -> usize {
        if self.residents.is_some() { Residents::worth_starting(renders) } else { machine::cores() + 1 }
    }

    /// For when few renders are left, and the installs of a large chart need the memory.
    pub fn end_residents(&self) {
        const LARGE: usize = 1 << 20;
        self.residents.iter().filter(|_| self.chart.text.published.len() > LARGE).for_each(Residents::end_all);
    }

    async fn live(&self, helm: &HelmProgram, release: &str, values: &Values) -> Rendering {
        let quick = match &self.residents {
            Some(residents) => residents.render(&self.renderer, helm, release, values).await?,
            None => None,
        };
        let render = match quick {
            Some(render) => Ok(render),
            None => self.renderer.live(helm, release, values).await?,
        };
        Ok(self.learnt(render).map(|render| [&self.crds[..], &render].concat()))
    }

    pub async fn render(&self, values: &Values) -> Rendering {
        self.render_with(self.helm, values).await
    }

    /// As an install with this Helm would, with the CRDs of `crds/`.
    pub async fn render_with(&self, helm: &HelmProgram, values: &Values) -> Rendering {
        let render = self.live(helm, self.cluster.target().release(), values).await?;
        Ok(render.map_err(|failure| failure.diagnosed(|name| self.chart.defines(name))))
    }

    /// As a bare `helm template` does.
    pub async fn render_offline(&self, helm: &HelmProgram, values: &Values) -> Rendering {
        Ok(self.learnt(self.renderer.offline(helm, self.cluster.target().release(), values).await?))
    }

    /// For a release of another name, of this chart or of a changed copy.
    pub async fn render_as(&self, release: &str, copy: Option<&Path>, values: &Values) -> Rendering {
        // A chart that asks the cluster nothing renders the same without one, and sooner.
        let asks = self.chart.asks_the_cluster() || self.chart.may_use("kubeVersion");
        if copy.is_none() && (asks || self.residents.is_some()) {
            return self.live(self.helm, release, values).await;
        }
        let of_the_copy = copy.map(|copy| Renderer::new(self.helm, copy)).transpose()?;
        let renderer = of_the_copy.as_ref().unwrap_or(&self.renderer);
        let render = if asks {
            renderer.live(self.helm, release, values).await?.map(|render| [&self.crds[..], &render].concat())
        } else {
            renderer.offline(self.helm, release, values).await?
        };
        Ok(self.learnt(render))
    }

    pub fn crds_of(&self, chart: &Path) -> Result<Render> {
        self.renderer.crds_of(chart)
    }

    fn learnt(&self, render: Result<Render, RenderFailure>) -> Result<Render, RenderFailure> {
        let is_new = |rendered: &&Arc<Rendered>| self.learnt.locked().insert(rendered.digest);
        render.inspect(|render| self.cluster.learn(render.iter().filter(is_new).map(|rendered| &rendered.object)))
    }
}

/// Each item with what Helm renders for it, in order.
pub fn side_by_side<'r, T: 'r>(
    items: impl IntoIterator<Item = T> + 'r,
    at_once: usize,
    render: &'r impl AsyncFn(&T) -> Rendering,
) -> impl Stream<Item = Result<(T, Result<Render, RenderFailure>)>> + 'r {
    let with_item = move |item: T| async move { render(&item).await.map(|render| (item, render)) };
    stream::iter(items).map(with_item).buffered(at_once)
}
