//! The `kind` backend: real nodes in containers, made by the real `kind` program.

mod config;
mod image;
mod inside;
pub mod logs;
pub mod node_image;
pub mod requirements;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use kube::config::Kubeconfig;
use tokio::sync::{Mutex, OnceCell};
use tokio_util::task::AbortOnDropHandle;

use self::image::Image;
use super::{ControlPlane, EGRESS, Started, audit, node, unless, wait_for_controllers};
use crate::api::Api;
use crate::host::command::{Child, Command, quote};
use crate::host::docker::{Engine, docker, has_image};
use crate::host::scratch::Scratch;
use crate::host::{files, machine, random_hex};
use crate::model::error::{Context, Error, Result};
use crate::model::event::{Event, Events};
use crate::model::matrix::Spec;
use crate::programs::{Cache, Installed, Programs};
use crate::services::router::Router;
use crate::services::{Running, proxy};

const CLUSTER_LABEL: &str = "io.x-k8s.kind.cluster";
const SLOW: Duration = Duration::from_mins(10);

/// Below the cache, since Docker Desktop and confined engines can mount a home folder but not `/tmp`.
pub fn clusters_folder(cache: &Cache) -> PathBuf {
    cache.folder().join("clusters")
}

struct Kind {
    _provisioner: Option<Running>,
    routing: Option<(Arc<Router>, Running)>,
    /// `docker wait` on the first node.
    watch: Option<Child>,
    name: String,
    kind: Command,
    logs: PathBuf,
    exported: OnceCell<Result<()>>,
    loaded: Mutex<HashSet<String>>,
    events: Events,
    /// Its clean-up deletes the nodes.
    scratch: Scratch,
}

pub(super) async fn start(spec: &Spec, programs: &Programs, events: &Events) -> Result<Started> {
    let configuration = config::of_user(spec)?;
    let (image, kind) = prepare(spec, programs, events).await?;
    let _task = events.task(format!("starting Kubernetes {} on kind", spec.k8s));
    let scratch = Scratch::within(&clusters_folder(programs.cache()))?;
    let name = format!("kubecompat-{}", random_hex(5));
    scratch.clean_up_with(&removal(&name))?;
    let mut kind =
        Command::new(kind).env("KIND_EXPERIMENTAL_PROVIDER", "docker").env("KUBECONFIG", scratch.join("kind.conf"));
    if image.is_self_built {
        kind = kind.env("KIND_EXPERIMENTAL_DOCKER_NETWORK", node_image::network().await?);
    }
    let logs = logs::folder_for(programs.cache(), &name);
    let mut plane = Kind {
        _provisioner: None,
        routing: None,
        watch: None,
        name,
        kind,
        logs,
        exported: OnceCell::new(),
        loaded: Mutex::default(),
        events: events.clone(),
        scratch,
    };
    match plane.create(spec, &image, configuration).await {
        Ok((api, kubeconfig)) => Ok(Started {
            api,
            kubeconfig,
            plane: Box::new(plane),
            capabilities: super::Capabilities::OF_A_PRIVATE_CLUSTER,
        }),
        Err(error) => Err(error.evidence(plane.export_logs().await.unwrap_or_default())),
    }
}

/// Gets all that a cluster will need, and starts none.
pub async fn fetch(spec: &Spec, programs: &Programs, events: &Events) -> Result<()> {
    prepare(spec, programs, events).await.map(drop)
}

/// Checks the host, and gets the node image and the `kind` that can run it.
async fn prepare(spec: &Spec, programs: &Programs, events: &Events) -> Result<(Image, PathBuf)> {
    let engine = Engine::inspect().await.map_err(Error::unavailable)?;
    requirements::check_cgroups(&engine, spec.k8s.minor).map_err(Error::unavailable)?;
    requirements::check_privileges().await.map_err(Error::unavailable)?;
    static ADVISED: std::sync::Once = std::sync::Once::new();
    ADVISED.call_once(|| requirements::inotify_advice().into_iter().for_each(|advice| events.note(advice)));
    let image = image::obtain(spec, events).await?;
    let kind = programs.get(&image.kind).await?.path("kind");
    events.emit(Event::Using(image.provenance.clone()));
    Ok((image, kind))
}

/// The script that deletes a cluster's nodes. The engine goes on making a container after its client is killed, and
/// lists it only when done. It holds the name all the while, so being able to take the name shows that none is coming.
fn removal(name: &str) -> String {
    let setting = |variable: &str| Some(format!("export {variable}={}\n", quote(&std::env::var(variable).ok()?)));
    let same_engine: String = ["DOCKER_HOST", "DOCKER_CONTEXT"].into_iter().filter_map(setting).collect();
    let (label, empty) = (format!("{CLUSTER_LABEL}={name}"), requirements::EMPTY_IMAGE);
    format!(
        r#"{same_engine}remove() {{ nodes=$(docker ps -aq --filter label={label}) && {{ [ -z "$nodes" ] || docker rm -fv $nodes; }}; }}
tries=0
while remove; docker create --pull never --name {name}-control-plane --label {label} {empty} none 2>&1 | grep -q Conflict; do
  [ $((tries += 1)) -lt 100 ] || exit 1
  sleep 0.2
done
remove
"#
    )
}

impl Kind {
    fn first_node(&self) -> String {
        format!("{}-control-plane", self.name)
    }

    /// With containerd's image store, a pulled image lists platforms that the engine does not hold, on which `kind load
    /// docker-image` fails. Engines before 28 cannot save one platform, and mostly hold no other.
    async fn copy_to_nodes(&self, image: &str) -> Result<()> {
        let archive = self.scratch.join("image.tar");
        let save = docker(["image", "save", "--output"]).arg(&archive);
        let of_platform = save.clone().arg(format!("--platform=linux/{}", machine::arch())).args(["--", image]);
        if !of_platform.output(SLOW).await?.end.is_success() {
            save.args(["--", image]).read(SLOW).await?;
        }
        let loaded =
            self.kind.clone().args(["load", "image-archive", "--name", &self.name]).arg(&archive).read(SLOW).await;
        files::remove(&archive).and(loaded).map(drop)
    }

    async fn create(&mut self, spec: &Spec, image: &Image, users: serde_json::Value) -> Result<(Api, Kubeconfig)> {
        let shared = self.scratch.join(config::SHARED);
        files::write(&shared.join(audit::POLICY), audit::policy().to_string())?;
        // The server appends to a log that is there, which then stays ours to read.
        files::write(&shared.join(audit::LOG), "")?;
        if spec.routed {
            let router = Router::new(Some(inside::network(self.first_node())));
            let (egress, proxy) = proxy::on_socket(router.clone(), &shared, config::MOUNT)?;
            files::write(&shared.join(EGRESS), egress.to_string())?;
            self.routing = Some((router, proxy));
        }
        let file = self.scratch.join("kind.json");
        files::write(&file, config::complete(users, spec, &shared).to_string())?;
        let create = self.kind.clone().args([
            "create",
            "cluster",
            "--retain",
            "--name",
            &self.name,
            "--image",
            &image.reference,
        ]);
        // A path in the user's configuration is relative to that file.
        let folder = spec.settings.kind_config.as_deref().and_then(Path::parent).unwrap_or(self.scratch.path());
        let create = create.arg("--config").arg(&file).folder(folder);
        let mut output = create.output(SLOW).await?;
        if !output.end.is_success() {
            // kubeadm ends with a stack trace and its own advice, which push the cause out of sight.
            let is_noise = |line: &&str| {
                line.starts_with(['\t', ' ', 'I'])
                    || ["k8s.io/", "github.com/", "main.", "runtime."].iter().any(|start| line.starts_with(start))
            };
            output.stderr =
                output.stderr.lines().filter(|line| !line.is_empty() && !is_noise(line)).collect::<Vec<_>>().join("\n");
            return Err(create.failure(&output));
        }
        self.watch = Some(docker(["wait", &self.first_node()]).spawn(&self.scratch.join("node.log"))?);
        let kubeconfig = Kubeconfig::read_from(self.scratch.join("kind.conf")).context("read kind's kubeconfig")?;
        let api = Api::connect(kubeconfig.clone()).await?;
        self.router().iter().for_each(|router| router.look_up_with(&api));
        unless(self.died(), wait_for_controllers(&api)).await?;
        if image.is_self_built {
            let api = api.clone();
            self._provisioner =
                Some(AbortOnDropHandle::new(tokio::spawn(async move { node::volumes::provision(&api).await })));
        }
        Ok((api, kubeconfig))
    }
}

impl ControlPlane for Kind {
    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn died(&self) -> BoxFuture<'static, Error> {
        let Some(ended) = self.watch.as_ref().map(Child::ended) else { return Box::pin(std::future::pending()) };
        let error = Error::environment(format!("the node {} stopped", self.first_node()));
        Box::pin(async move {
            ended.await;
            error
        })
    }

    fn router(&self) -> Option<&Arc<Router>> {
        self.routing.as_ref().map(|(router, _)| router)
    }

    fn audit_log(&self) -> Option<PathBuf> {
        Some(self.scratch.join(config::SHARED).join(audit::LOG))
    }

    fn restart_controllers<'a>(&'a self, api: &'a Api) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (node, shared) = (self.first_node(), self.scratch.join(config::SHARED));
            let pod = inside::StaticPod { node: &node, shared: &shared, component: "kube-controller-manager" };
            pod.wait_for(api, &pod.replace(|_| {}).await?).await
        })
    }

    /// kind has no upgrade of its own. The kubelet stays, as it does during the first half of a real one.
    fn upgrade<'a>(&'a self, server: &'a Installed, api: &'a Api) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (node, shared) = (self.first_node(), self.scratch.join(config::SHARED));
            let pods = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]
                .map(|component| inside::StaticPod { node: &node, shared: &shared, component });
            let mut editions = Vec::new();
            for pod in &pods {
                editions.push(pod.replace_program(server).await?);
            }
            for (pod, edition) in pods.iter().zip(&editions) {
                pod.wait_for(api, edition).await?;
            }
            Ok(())
        })
    }

    fn load_image<'a>(&'a self, image: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let mut loaded = self.loaded.lock().await;
            if !loaded.contains(image) && has_image(image).await? {
                let _task = self.events.task(format!("loading {image} into {}", self.name));
                if let Err(error) = self.copy_to_nodes(image).await {
                    self.events.note(format!("{image} could not be loaded, so the nodes will try to pull it: {error}"));
                }
            }
            loaded.insert(image.to_owned());
            Ok(())
        })
    }

    fn export_logs(&self) -> BoxFuture<'_, Option<String>> {
        let export = || async {
            logs::create(&self.logs)?;
            // It fails if any one log is missing, and has still exported the others.
            self.kind
                .clone()
                .args(["export", "logs", "--name", &self.name])
                .arg(&self.logs)
                .output(Duration::from_mins(1))
                .await
                .map(drop)
        };
        Box::pin(async move {
            self.exported.get_or_init(export).await.as_ref().ok()?;
            std::fs::remove_dir(&self.logs).err().filter(|_| self.logs.exists())?;
            Some(format!("the cluster's logs are in {}", self.logs.display()))
        })
    }

    fn keep(self: Box<Self>) -> Result<()> {
        if self.routing.is_some() {
            // Dropped at once, which runs it and waits for it.
            docker(["exec", &self.first_node(), "sh", "-c", &inside::unroute()]).defer()?;
        }
        self.scratch.keep().map(drop)
    }
}
