//! Builds a node image with no registry, from Debian's packages and the Kubernetes programs.

use std::time::Duration;

use futures_util::future::try_join_all;

use crate::cluster::node::volumes;
use crate::host::command::Command;
use crate::host::docker::{Engine, QUICK, docker, has_image};
use crate::host::scratch::Scratch;
use crate::host::{files, fingerprint, random_hex};
use crate::model::error::{Context, Error, Result};
use crate::model::event::Events;
use crate::model::version::{K8s, Minor, Version};
use crate::programs::{Package, Programs, Wanted};

/// Its value identifies the recipe that the image was built from.
pub const LABEL: &str = "kubecompat.node-image";
const REPOSITORY: &str = "kubecompat/node";
const NETWORK: &str = "kubecompat";
/// The first whose kubelet can do without host-wide rights, and whose kubeadm takes patches in its configuration.
const OLDEST: Minor = Minor(22);

const BASE: &str = include_str!("../../../node-image/base");
const ASSEMBLE: &str = include_str!("../../../node-image/assemble");
const ENTRYPOINT: &str = include_str!("../../../node-image/entrypoint");

pub fn reference(version: Version) -> String {
    format!("{REPOSITORY}:v{version}")
}

pub async fn built() -> Result<std::collections::BTreeSet<Version>> {
    let tags = docker(["image", "ls", "--format={{.Tag}}", REPOSITORY]).read(QUICK).await?;
    Ok(tags.lines().filter_map(|tag| tag.parse().ok()).collect())
}

/// The newest patch that has been built here.
pub async fn find(k8s: K8s) -> Result<Option<Version>> {
    let built = built().await?.into_iter();
    Ok(built
        .filter(|version| version.minor() == k8s.minor && k8s.pinned().is_none_or(|pinned| pinned == *version))
        .max())
}

/// The network for self-built nodes. It does not masquerade, so nothing gets out even past a node's own fence.
pub async fn network() -> Result<&'static str> {
    let exists = docker(["network", "inspect", NETWORK]);
    if !exists.output(QUICK).await?.end.is_success() {
        let create =
            docker(["network", "create", "--opt=com.docker.network.bridge.enable_ip_masquerade=false", NETWORK]);
        // Another run may have made it meanwhile.
        if let Err(error) = create.read(QUICK).await {
            exists.read(QUICK).await.map_err(|_| error)?;
        }
    }
    Ok(NETWORK)
}

/// Gives the image's name. One that is there already, from the same recipe, is kept.
pub async fn build(k8s: K8s, debian_mirror: Option<&str>, programs: &Programs, events: &Events) -> Result<String> {
    if k8s.minor < OLDEST {
        return Err(Error::input(format!("a node image can be built from {OLDEST} on"))
            .help("older versions run on --backend process, or on kind's published images"));
    }
    Engine::inspect().await?;
    let kubernetes = [Package::Server, Package::Node, Package::Kubectl].map(|package| Wanted::kubernetes(package, k8s));
    let wanted = [&kubernetes[..], &[Wanted::etcd(), Wanted::coredns()]].concat();
    let packages = try_join_all(wanted.iter().map(|wanted| programs.get(wanted))).await?;
    let image = reference(packages[0].version);
    let recipe = format!("{LABEL}={}", fingerprint(&[BASE, ASSEMBLE, ENTRYPOINT].concat()));
    if !docker(["image", "ls", "--quiet", "--filter", &format!("label={recipe}"), &image])
        .read(QUICK)
        .await?
        .trim()
        .is_empty()
    {
        return Ok(image);
    }
    let scratch = Scratch::within(&super::clusters_folder(programs.cache()))?;
    let base = base_image(&scratch, debian_mirror, events).await?;
    let _task = events.task(format!("building {image}"));
    let builder = format!("kubecompat-builder-{}", random_hex(5));
    scratch.clean_up_with(&format!("docker rm -fv {builder}"))?;
    let recipe_folder = scratch.join("recipe");
    files::write_program(&recipe_folder.join("assemble"), ASSEMBLE)?;
    files::write_program(&recipe_folder.join("entrypoint"), ENTRYPOINT)?;
    files::write(&recipe_folder.join("default-storage.yaml"), volumes::default_class().to_string())?;
    let version = packages[0].version.to_string();
    docker(["create", "--pull=never", "--network=none", "--name", &builder, &base, "/recipe/assemble", &version])
        .read(QUICK)
        .await?;
    let folders = [(recipe_folder.as_path(), "recipe")]
        .into_iter()
        .chain(packages.iter().map(|package| (package.folder.as_path(), "programs")));
    for (folder, target) in folders {
        docker(["cp"]).arg(folder.join(".")).arg(format!("{builder}:/{target}")).read(super::SLOW).await?;
    }
    docker(["start", "--attach", &builder]).read(super::SLOW).await?;
    let settings = [
        "ENTRYPOINT [\"/entrypoint\"]",
        "CMD []",
        "ENV container=docker PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
        &format!("LABEL {recipe}"),
    ];
    docker(["commit"])
        .args(settings.iter().flat_map(|setting| ["--change", setting]))
        .args([&builder, &image])
        .read(super::SLOW)
        .await?;
    Ok(image)
}

/// What all versions share: Debian with systemd and containerd.
async fn base_image(scratch: &Scratch, debian_mirror: Option<&str>, events: &Events) -> Result<String> {
    let image = format!("{REPOSITORY}-base:{}", fingerprint(BASE));
    if has_image(&image).await? {
        return Ok(image);
    }
    if !rustix::process::geteuid().is_root() {
        return Err(Error::environment("the first node image is made with debootstrap, which needs root")
            .help("run this once with `sudo -H`; further versions need none"));
    }
    which::which("debootstrap")
        .context("find debootstrap")
        .map_err(|error| error.help("install it, as with `apt-get install debootstrap`"))?;
    let _task = events.task("installing Debian for the nodes".to_owned());
    files::write(&scratch.join("base"), BASE)?;
    let script = Command::from_argv(["bash", "base", &image]).args(debian_mirror);
    script.folder(scratch.path()).read(Duration::from_hours(1)).await?;
    Ok(image)
}
