//! Real Helm, with folders of its own and none of the user's settings but their logins.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use tokio::sync::mpsc::Sender;

use super::failure;
use super::fence::{Fence, Reach};
use crate::cluster::kubeconfig;
use crate::engine::Session;
use crate::host::command::{Command, Output};
use crate::host::{files, fingerprint, machine, random_hex};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::observation::ProgramEnd;
use crate::model::release::Provider;
use crate::model::values::Values;
use crate::model::version::{Helm, Minor, Version};
use crate::model::{Locked, last_lines};
use crate::programs::{Programs, Wanted};
use crate::services::helm_proxy::{Guard, HelmProxy, Message, Upstream};

/// Helm holds a whole render in memory, several times over. The largest that we take needs half of this.
const MOST_MEMORY: u64 = 1024 << 20;

#[derive(Clone)]
pub struct HelmProgram {
    base: Command,
    home: PathBuf,
    pub wanted: Helm,
    pub version: Version,
    pub provider: Option<Provider>,
    /// Helm 4 before 1.21, where a server-side apply refuses any port that has no `protocol`.
    pub is_held_to_client_side: bool,
    fence: Option<Arc<Fence>>,
    _proxy: Option<Arc<HelmProxy>>,
}

impl HelmProgram {
    /// With no cluster to reach.
    pub async fn offline(programs: &Programs, wanted: Helm, home: PathBuf) -> Result<Self> {
        let installed = programs.get(&Wanted::helm(wanted)).await?;
        // None of the user's Helm settings may choose another cluster, namespace or store.
        let inherited =
            std::env::vars_os().map(|(name, _)| name).filter(|name| name.to_string_lossy().starts_with("HELM_"));
        let base = inherited.fold(Command::new(installed.path("helm")), Command::without_env);
        let private = [
            ("HELM_CONFIG_HOME", "config"),
            ("HELM_CACHE_HOME", "cache"),
            ("HELM_DATA_HOME", "data"),
            ("KUBECACHEDIR", "discovery"),
            ("KUBECONFIG", "no-cluster"),
        ];
        let base = private.iter().fold(base, |base, (name, place)| base.env(name, home.join(place)));
        // Helm is short-lived, and would spend much of its time collecting garbage.
        let base = base.env("HELM_BURST_LIMIT", "1000").env("HELM_QPS", "1000").env("GOGC", "400");
        let base = base.env("GOMEMLIMIT", "600MiB").memory_limit(MOST_MEMORY);
        // It does little in parallel, and Go's spare threads would spin at the servers' cost.
        let base = base.env("GOMAXPROCS", machine::cores().div_ceil(2).to_string());
        copy_credentials(&home.join("config"))?;
        supply_indexes(&home)?;
        Ok(Self {
            base,
            home,
            wanted,
            version: installed.version,
            provider: None,
            is_held_to_client_side: false,
            fence: None,
            _proxy: None,
        })
    }

    /// For the job's cluster and namespace. `reach` counts only on a cluster that limits what may be written.
    pub async fn new(session: &Session<'_>, wanted: Helm, provider: Option<Provider>, reach: Reach) -> Result<Self> {
        let mut helm = Self::offline(session.programs, wanted, session.private_folder().join("helm")).await?;
        helm.fence = (!session.cluster().capabilities.writes_cluster_wide).then(|| {
            Arc::new(Fence {
                api: session.api().clone(),
                namespace: session.namespace.clone(),
                reach,
                folder: session.cluster().plane.folder().to_owned(),
                made: session.made.clone(),
                stopped: Default::default(),
            })
        });
        helm.is_held_to_client_side = wanted.major() >= 4 && session.cluster().minor() < Minor(21);
        helm.provider = provider;
        helm.in_namespace(&session.namespace).connected(session, None).await
    }

    /// The same Helm, whose templates can reach the tool with `lookup`.
    pub(super) async fn with_messages_to(&self, session: &Session<'_>, desk: Sender<Message>) -> Result<Self> {
        self.clone().connected(session, Some(desk)).await
    }

    async fn connected(mut self, session: &Session<'_>, desk: Option<Sender<Message>>) -> Result<Self> {
        let mut config = session.cluster().kubeconfig().clone();
        if self.provider.is_some() || self.fence.is_some() || desk.is_some() {
            let identity = session.authority.server("helm-proxy", vec!["127.0.0.1".to_owned()])?;
            let guard = self.fence.clone().map(|fence| fence as Arc<dyn Guard>);
            let upstream = Upstream { api: session.api().clone(), provider: self.provider.clone(), guard, desk };
            let proxy = HelmProxy::start(upstream, &identity).await?;
            config = kubeconfig::with_token(&proxy.url, &session.authority.certificate(), &proxy.token)?;
            self._proxy = Some(Arc::new(proxy));
        }
        let file = self.new_place();
        kubeconfig::write(&file, &kubeconfig::in_namespace(config, &session.namespace))?;
        Ok(Self { base: self.base.env("KUBECONFIG", file), ..self })
    }

    /// Why a write was stopped on a cluster that the user named, if one has been since this was last asked.
    pub fn stopped_write(&self) -> Option<String> {
        self.fence.as_ref()?.stopped.locked().take()
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { base: self.base.clone().env("HELM_NAMESPACE", namespace), ..self.clone() }
    }

    /// Whether `helm template` can give `lookup` the server's objects.
    pub fn can_look_up(&self) -> bool {
        self.version >= Version(3, 13, 0)
    }

    pub fn applies_server_side(&self) -> bool {
        self.wanted.major() >= 4 && !self.is_held_to_client_side
    }

    pub fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        self.base.clone().args(arguments)
    }

    /// `template`, with the server's capabilities and objects.
    pub(super) fn live_template(&self) -> Command {
        // From 3.13 on, Helm 3 leaves `lookup` empty unless it is told this. Helm 4 takes it from `--validate`.
        let with_lookup = (self.can_look_up() && self.wanted.major() == 3).then_some("--dry-run=server");
        self.command(["template", "--validate"]).args(with_lookup)
    }

    /// `install`, `upgrade` or `rollback`.
    pub fn applying(&self, verb: &str) -> Command {
        self.command([verb]).args(self.is_held_to_client_side.then_some("--server-side=false"))
    }

    /// The arguments that give Helm these values.
    pub fn values(&self, values: &Values) -> Result<Vec<OsString>> {
        let mut arguments = Vec::new();
        for file in &values.files {
            let copy = self.home.join("values").join(fingerprint(&file.text));
            files::write_private(&copy, &file.text)?;
            // Helm parts this flag's value at commas, as CSV.
            arguments.push(format!("--values=\"{}\"", copy.display().to_string().replace('"', "\"\"")).into());
        }
        arguments.extend(values.assignments.iter().map(|assignment| format!("--set={assignment}").into()));
        Ok(arguments)
    }

    /// A private path that nothing uses yet.
    pub fn new_place(&self) -> PathBuf {
        self.home.join(random_hex(6))
    }
}

/// Helm refuses with exit code 1. Any other end says nothing about the chart, and must not be recorded.
pub async fn run(command: Command, timeout: Duration) -> Result<Output> {
    let output = command.output(timeout).await?;
    let error = match &output.end {
        ProgramEnd::Exited(0 | 1) if !failure::lost_the_server(&output.stderr) => {
            return output
                .whole("Helm")
                .map_err(|error| error.help("split the chart, or look for a template that repeats"));
        }
        ProgramEnd::TimedOut => {
            Error::environment(format!("Helm did not end in {}", humantime::format_duration(timeout)))
                .help("a hook may be waiting for something that never comes")
        }
        ProgramEnd::Exited(2) if failure::ran_out_of_memory(&output.stderr) => {
            return Err(Error::input(format!(
                "Helm needs more than {} MiB of memory for this chart",
                MOST_MEMORY >> 20
            ))
            .help("look for a template that repeats without end, or split the chart"));
        }
        end => Error::environment(format!("Helm {end}")),
    };
    Err(error.evidence(last_lines(&output.stderr)))
}

/// The user's logins to registries and repositories, as copies, so that Helm cannot write to the originals.
fn copy_credentials(config: &Path) -> Result<()> {
    let named = |variable: &str| std::env::var_os(variable).map(PathBuf::from);
    let usual = || {
        let home = etcetera::choose_base_strategy().ok()?;
        let is_mac = cfg!(target_os = "macos") && named("XDG_CONFIG_HOME").is_none();
        Some(if is_mac { home.home_dir().join("Library/Preferences") } else { home.config_dir() }.join("helm"))
    };
    let users = named("HELM_CONFIG_HOME").or_else(usual);
    for (variable, file) in
        [("HELM_REGISTRY_CONFIG", "registry/config.json"), ("HELM_REPOSITORY_CONFIG", "repositories.yaml")]
    {
        let original = named(variable).or_else(|| Some(users.as_ref()?.join(file)));
        if let Some(content) =
            original.and_then(|path| std::fs::read(path).ok()).filter(|_| !config.join(file).exists())
        {
            files::write_private(&config.join(file), content)?;
        }
    }
    Ok(())
}

/// Helm reads the index of every repository that it knows before it builds any dependency, and fails on a missing one.
/// A repository that a chart uses is updated first, so an empty index will do for the others.
fn supply_indexes(home: &Path) -> Result<()> {
    let listed = std::fs::read(home.join("config/repositories.yaml")).unwrap_or_default();
    let listed: serde_json::Value = yaml_serde::from_slice(&listed).unwrap_or_default();
    let names = listed.items("/repositories").iter().map(|repository| repository.text("/name"));
    let indexes =
        names.filter(|name| !name.contains('/')).map(|name| home.join(format!("cache/repository/{name}-index.yaml")));
    indexes.filter(|index| !index.exists()).try_for_each(|index| files::write(&index, "apiVersion: v1\nentries: {}\n"))
}
