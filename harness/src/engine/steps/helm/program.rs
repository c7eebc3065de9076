//! Helm as one step runs it: with folders of its own, the job's kubeconfig and the step's values.

use std::ffi::OsString;

use etcetera::BaseStrategy;

use crate::cluster::kubeconfig;
use crate::engine::session::Session;
use crate::host::command::Command;
use crate::host::{files, random_hex};
use crate::model::error::{Error, Result};
use crate::model::release::{HelmStep, Provider};
use crate::programs::Wanted;
use crate::services::version_proxy::VersionProxy;

pub struct HelmProgram {
    base: Command,
    pub major: u32,
    /// `--values` for each file.
    pub values: Vec<OsString>,
    pub provider: Option<Provider>,
    _proxy: Option<VersionProxy>,
}

impl HelmProgram {
    pub async fn new(session: &Session<'_>, step: &HelmStep) -> Result<Self> {
        let wanted = session.helm.ok_or_else(|| Error::environment("this job was planned with no Helm"))?;
        let installed = session.programs.get(&Wanted::helm(wanted)).await?;
        let home = session.private_folder().join("helm");
        let own = home.join(random_hex(4));
        let provider = step.provider.clone().or_else(|| session.provider.clone());
        let mut config = session.cluster().kubeconfig().clone();
        let mut _proxy = None;
        if let Some(provider) = &provider {
            let identity = session.authority.server("version-proxy", vec!["127.0.0.1".to_owned()])?;
            let proxy = _proxy.insert(VersionProxy::start(session.api(), provider, &identity).await?);
            config = kubeconfig::with_token(&proxy.url, &session.authority.certificate(), &proxy.token)?;
        }
        kubeconfig::write(&own.join("kubeconfig"), &kubeconfig::in_namespace(config, &session.namespace))?;
        let mut values = Vec::new();
        for (index, content) in step.values.iter().enumerate() {
            let file = own.join(format!("values-{index}.json"));
            files::write_private(&file, session.fill(content).to_string())?;
            values.extend(["--values".into(), file.into()]);
        }
        // None of the user's Helm settings may choose another cluster, namespace or store.
        let inherited =
            std::env::vars_os().map(|(name, _)| name).filter(|name| name.to_string_lossy().starts_with("HELM_"));
        let base = inherited.fold(Command::new(installed.path("helm")), Command::without_env);
        let folders = [
            ("HELM_CONFIG_HOME", "config"),
            ("HELM_CACHE_HOME", "cache"),
            ("HELM_DATA_HOME", "data"),
            ("KUBECACHEDIR", "discovery"),
        ];
        let base = folders.iter().fold(base, |base, (name, folder)| base.env(name, home.join(folder)));
        let base = base
            .env("KUBECONFIG", own.join("kubeconfig"))
            .env("HELM_NAMESPACE", &session.namespace)
            .env("HELM_BURST_LIMIT", "1000")
            .env("HELM_QPS", "1000");
        copy_credentials(&home.join("config"))?;
        Ok(Self { base, major: installed.version.0, values, provider, _proxy })
    }

    pub fn command<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        self.base.clone().args(arguments)
    }
}

/// The user's logins to registries and repositories, as copies, so that Helm cannot write to the originals.
fn copy_credentials(config: &std::path::Path) -> Result<()> {
    let named = |variable: &str| std::env::var_os(variable).map(std::path::PathBuf::from);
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
