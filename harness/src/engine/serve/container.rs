//! Runs a served program from its image, beside the cluster, through testcontainers.

use std::time::Duration;

use testcontainers::core::Mount;
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, ImageExt};

use super::launch::Launch;
use super::workload::Pod;
use crate::host::command::Command;
use crate::host::docker::{Engine, docker, has_image};
use crate::host::random_hex;
use crate::host::scratch::Scratch;
use crate::model::error::{Context, Error, Result};

/// Gives a command that prints the container's output and ends as it does, and the guard that removes it.
pub async fn start(image: &str, launch: &Launch, pod: Option<&Pod>) -> Result<(Command, Scratch)> {
    Engine::inspect().await.map_err(Error::unavailable)?;
    // Through the `docker` program, so that its credentials and the user's rules about pulling apply.
    if !has_image(image).await? {
        docker(["pull", "--", image]).read(Duration::from_mins(30)).await?;
    }
    let name = format!("kubecompat-served-{}", random_hex(5));
    // testcontainers has no reaper, so the container is tied to a folder that has one.
    let guard = Scratch::new()?;
    guard.clean_up_with(&format!("docker rm -fv {name}"))?;
    // Split at the last colon, which testcontainers puts back, for a tag and for a digest alike.
    let (repository, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
    let mut generic = GenericImage::new(repository, tag);
    let mut args = launch.args.clone();
    if let Some([entrypoint, rest @ ..]) = pod.map(|pod| pod.program.as_slice()) {
        generic = generic.with_entrypoint(entrypoint);
        args.splice(0..0, rest.iter().cloned());
    }
    let folder = launch.folder.to_string_lossy();
    let in_place = launch.mounts.iter().map(|path| Mount::bind_mount(format!("{}{path}", launch.root.display()), path));
    // On the host's network, the API server and the router are on loopback for it, as they are for a command.
    let request =
        generic.with_container_name(&name).with_network("host").with_label("kubecompat", "served").with_cmd(args);
    let request = in_place.chain([Mount::bind_mount(folder.clone(), folder)]).fold(request, ImageExt::with_mount);
    let request = launch.env.iter().fold(request, |request, (name, value)| request.with_env_var(name, value));
    // Its own removal on drop needs a live runtime, which there is not after Ctrl-C.
    std::mem::forget(request.start().await.context(format_args!("start the image {image}"))?);
    Ok((Command::from_argv(["sh", "-c", r#"docker logs --follow "$0"; exit "$(docker wait "$0")""#, &name]), guard))
}
