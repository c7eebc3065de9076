//! The `process` backend: the real etcd, API server, controller-manager and scheduler, as children on loopback.

mod components;
mod credentials;
mod flags;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;

use self::components::{API_SERVER, CONTROLLER_MANAGER, Components, ETCD, SCHEDULER};
use super::{ControlPlane, EGRESS, START_LIMIT, Started, audit, node, unless, wait_for_controllers};
use crate::api::Api;
use crate::host::command::Command;
use crate::host::port::Port;
use crate::host::scratch::Scratch;
use crate::host::wait::Wait;
use crate::host::{files, machine};
use crate::model::Locked;
use crate::model::error::{Error, Result};
use crate::model::event::Events;
use crate::model::matrix::Spec;
use crate::model::version::{Minor, Version};
use crate::programs::{Installed, Package, Programs, Wanted};
use crate::services::router::Router;
use crate::services::{Running, proxy};

/// The first whose servers are built with Go 1.19.
const HAS_MEMORY_LIMIT: Minor = Minor(25);

/// The fields are dropped in this order: the programs end before their folder goes.
struct Processes {
    _node: Option<Running>,
    components: Components,
    spec: Spec,
    cores: usize,
    etcd: Version,
    port: Port,
    server: std::sync::Mutex<Installed>,
    router: Arc<Router>,
    proxy_url: String,
    _proxies: [Running; 2],
    scratch: Scratch,
}

pub(super) async fn start(spec: &Spec, cores: usize, programs: &Programs, events: &Events) -> Result<Started> {
    if !cfg!(target_os = "linux") {
        return Err(Error::environment("Kubernetes' servers are built for Linux only")
            .help("use --backend kind")
            .unavailable());
    }
    let (server, etcd) = (Wanted::kubernetes(Package::Server, spec.k8s), Wanted::etcd());
    let (server, etcd) = tokio::try_join!(programs.get(&server), programs.get(&etcd))?;
    let _task = events.task(format!("starting Kubernetes {}", server.version));
    let mut tries_left = 3;
    loop {
        match launch(spec, cores, &server, &etcd).await {
            // Another program took the port between our look and the server's bind.
            Err(error) if tries_left > 0 && error.to_string().contains("address already in use") => tries_left -= 1,
            settled => return settled,
        }
    }
}

async fn launch(spec: &Spec, cores: usize, server: &Installed, etcd: &Installed) -> Result<Started> {
    let scratch = Scratch::new()?;
    let router = Router::new(None);
    let (proxy_url, on_loopback) = proxy::on_loopback(router.clone()).await?;
    let (egress, on_socket) = proxy::on_socket(router.clone(), scratch.path(), ".")?;
    let mut plane = Processes {
        _node: None,
        components: Components::new(scratch.path()),
        spec: spec.clone(),
        cores,
        etcd: etcd.version,
        port: Port::reserve()?,
        server: server.clone().into(),
        router,
        proxy_url,
        _proxies: [on_loopback, on_socket],
        scratch,
    };
    plane.components.start(ETCD, &plane.command(etcd, ETCD).args(flags::etcd(etcd.version)))?;
    let credentials::Clients { admin: kubeconfig, kubelet } = credentials::write(plane.folder(), plane.port.number)?;
    files::write(&plane.scratch.join(audit::POLICY), audit::policy().to_string())?;
    files::write(&plane.scratch.join(EGRESS), egress.to_string())?;
    let api = Api::connect(kubeconfig.clone()).await?;
    plane.router.look_up_with(&api);
    unless(plane.died(), plane.start_kubernetes(server, &api)).await?;
    let kubelet = Api::connect(kubelet).await?;
    plane._node = Some(unless(plane.died(), node::start(&api, &kubelet, server.version, spec.is_for_the_gate)).await?);
    let capabilities = super::Capabilities { simulates_node: true, ..super::Capabilities::OF_A_PRIVATE_CLUSTER };
    Ok(Started { api, kubeconfig, plane: Box::new(plane), capabilities })
}

impl Processes {
    async fn start_kubernetes(&self, server: &Installed, api: &Api) -> Result<()> {
        let wait = Wait::up_to(START_LIMIT).closely();
        let with_log = |name: &'static str| move |error: Error| error.evidence(self.components.log_tail(name));
        self.start_component(server, API_SERVER).await?;
        while !api.is_ready().await {
            wait.again_for("the API server to be ready").await.map_err(with_log(API_SERVER))?;
        }
        tokio::try_join!(self.start_component(server, CONTROLLER_MANAGER), self.start_component(server, SCHEDULER))?;
        wait_for_controllers(api).await.map_err(with_log(CONTROLLER_MANAGER))
    }

    async fn start_component(&self, server: &Installed, name: &'static str) -> Result<()> {
        let minor = server.version.minor();
        let flags = match name {
            API_SERVER => flags::api_server(minor, self.port.number, &self.spec).for_etcd(minor, self.etcd),
            CONTROLLER_MANAGER => flags::controller_manager(),
            _ => flags::scheduler(),
        };
        let arguments = flags.arguments(&server.flags(name).await?, &self.spec.settings);
        self.components.start(name, &self.command(server, name).args(arguments))
    }

    /// The environment is built from nothing, since an inherited `NO_PROXY` would lead around the router.
    fn command(&self, package: &Installed, name: &str) -> Command {
        // Collecting garbage less often trades memory for a faster start. Near the limit, Go collects as it must.
        let growth = match name {
            _ if !self.spec.is_for_the_gate => "400",
            // Its heap is mostly past writes, which are large and cheap to scan.
            ETCD => "60",
            _ if package.version.minor() < HAS_MEMORY_LIMIT => "100",
            _ => "400",
        };
        Command::new(package.path(name))
            .folder(self.folder())
            .clear_env()
            .env("HTTPS_PROXY", &self.proxy_url)
            .env("HTTP_PROXY", &self.proxy_url)
            // etcd 3.4 runs on any other processor than amd64 only when told to.
            .env("ETCD_UNSUPPORTED_ARCH", machine::arch())
            .env("GOGC", growth)
            .env("GOMEMLIMIT", "1100MiB")
            // Go's spare threads spin, at the other clusters' cost. Older Go does not see a container's limit either.
            .env("GOMAXPROCS", self.cores.to_string())
    }
}

impl ControlPlane for Processes {
    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn died(&self) -> BoxFuture<'static, Error> {
        Box::pin(self.components.died())
    }

    fn router(&self) -> Option<&Arc<Router>> {
        Some(&self.router)
    }

    fn audit_log(&self) -> Option<PathBuf> {
        Some(self.scratch.join(audit::LOG))
    }

    fn restart_controllers<'a>(&'a self, _api: &'a Api) -> BoxFuture<'a, Result<()>> {
        let server = self.server.locked().clone();
        Box::pin(async move { self.start_component(&server, CONTROLLER_MANAGER).await })
    }

    fn upgrade<'a>(&'a self, server: &'a Installed, api: &'a Api) -> BoxFuture<'a, Result<()>> {
        [SCHEDULER, CONTROLLER_MANAGER].iter().for_each(|name| self.components.stop(name));
        *self.server.locked() = server.clone();
        Box::pin(self.start_kubernetes(server, api))
    }

    fn keep(self: Box<Self>) -> Result<()> {
        self.components.release();
        self.scratch.keep().map(drop)
    }
}
