//! Real Helm, with folders of its own and none of the user's settings but their logins.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;

use crate::cluster::kubeconfig;
use crate::engine::session::Session;
use crate::host::command::{Command, Output};
use crate::host::{files, fingerprint, machine, random_hex};
use crate::model::error::{Error, Result};
use crate::model::last_lines;
use crate::model::observation::ProgramEnd;
use crate::model::release::Provider;
use crate::model::values::Values;
use crate::model::version::{Helm, Minor};
use crate::programs::{Programs, Wanted};
use crate::services::version_proxy::VersionProxy;

#[derive(Clone)]
pub struct HelmProgram {
    base: Command,
    home: PathBuf,
    pub wanted: Helm,
    pub provider: Option<Provider>,
    /// Helm 4 before 1.21, where a server-side apply refuses any port that has no `protocol`.
    pub is_held_to_client_side: bool,
    _proxy: Option<Arc<VersionProxy>>,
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
        // It does little in parallel, and Go's spare threads would spin at the servers' cost.
        let base = base.env("GOMAXPROCS", machine::cores().div_ceil(2).to_string());
        copy_credentials(&home.join("config"))?;
        Ok(Self { base, home, wanted, provider: None, is_held_to_client_side: false, _proxy: None })
    }

    /// For the job's cluster and namespace.
    pub async fn new(session: &Session<'_>, wanted: Helm, provider: Option<Provider>) -> Result<Self> {
        let mut helm = Self::offline(session.programs, wanted, session.private_folder().join("helm")).await?;
        let mut config = session.cluster().kubeconfig().clone();
        if let Some(provider) = &provider {
            let identity = session.authority.server("version-proxy", vec!["127.0.0.1".to_owned()])?;
            let proxy = VersionProxy::start(session.api(), provider, &identity).await?;
            config = kubeconfig::with_token(&proxy.url, &session.authority.certificate(), &proxy.token)?;
            helm._proxy = Some(Arc::new(proxy));
        }
        let file = helm.new_place();
        kubeconfig::write(&file, &kubeconfig::in_namespace(config, &session.namespace))?;
        helm.base = helm.base.env("KUBECONFIG", file);
        let is_held_to_client_side = wanted.major() >= 4 && session.cluster().minor() < Minor(21);
        Ok(Self { provider, is_held_to_client_side, ..helm.in_namespace(&session.namespace) })
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { base: self.base.clone().env("HELM_NAMESPACE", namespace), ..self.clone() }
    }

    pub fn applies_server_side(&self) -> bool {
        self.wanted.major() >= 4 && !self.is_held_to_client_side
    }

    pub fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        self.base.clone().args(arguments)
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
    const LOST_THE_SERVER: [&str; 3] = ["cluster unreachable", "cluster reachability check failed", "etcdserver:"];
    let output = command.output(timeout).await?;
    let error = match &output.end {
        ProgramEnd::Exited(0 | 1) if !LOST_THE_SERVER.iter().any(|sign| output.stderr.contains(sign)) => {
            return Ok(output);
        }
        ProgramEnd::TimedOut => {
            Error::environment(format!("Helm did not end in {}", humantime::format_duration(timeout)))
                .help("a hook may be waiting for something that never comes")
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
