//! Runs a served program from its image, beside the cluster.

use std::collections::BTreeMap;
use std::time::Duration;

use super::launch::Launch;
use super::workload::Pod;
use crate::host::command::Command;
use crate::host::docker::{Engine, docker, has_image};
use crate::host::random_hex;
use crate::host::scratch::Scratch;
use crate::model::error::{Error, Result};

/// It runs on the host's network, so the API server and the router are on loopback for it, as they are for a command.
struct Container<'a> {
    name: String,
    image: &'a str,
    entrypoint: Option<&'a String>,
    args: Vec<String>,
    env: &'a BTreeMap<String, String>,
    /// Each path on the host, with the one in the container.
    mounts: Vec<(String, String)>,
}

/// Gives a command that prints the container's output and ends as it does, and the guard that removes it.
pub async fn start(image: &str, launch: &Launch, pod: Option<&Pod>) -> Result<(Command, Scratch)> {
    Engine::inspect().await.map_err(Error::unavailable)?;
    // Through the `docker` program, so that its credentials and the user's rules about pulling apply.
    if !has_image(image).await? {
        docker(["pull", "--", image]).read(Duration::from_mins(30)).await?;
    }
    let name = format!("kubecompat-served-{}", random_hex(5));
    // The container is tied to a folder that goes with the run, however that ends.
    let guard = Scratch::new()?;
    guard.clean_up_with(&format!("docker rm -fv {name}"))?;

    let (folder, program) = (launch.folder.display().to_string(), pod.map_or(&[][..], |pod| &pod.program));
    let in_place = launch.mounts.iter().map(|path| (format!("{}{path}", launch.root.display()), path.clone()));
    let container = Container {
        name,
        image,
        entrypoint: program.first(),
        args: program.iter().skip(1).chain(&launch.args).cloned().collect(),
        env: &launch.env,
        mounts: in_place.chain([(folder.clone(), folder)]).collect(),
    };
    container.run().await?;
    let follow = r#"docker logs --follow "$0"; exit "$(docker wait "$0")""#;
    Ok((Command::from_argv(["sh", "-c", follow, &container.name]), guard))
}

impl Container<'_> {
    #[cfg(feature = "testcontainers")]
    async fn run(&self) -> Result<()> {
        use testcontainers::core::Mount;
        use testcontainers::runners::AsyncRunner;
        use testcontainers::{GenericImage, ImageExt};

        use crate::model::error::Context;

        // Split at the last colon, which testcontainers puts back, for a tag and for a digest alike.
        let split = self.image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
        let (repository, tag) = split.unwrap_or((self.image, "latest"));
        let generic =
            self.entrypoint.iter().fold(GenericImage::new(repository, tag), |own, path| own.with_entrypoint(path));
        let request = generic.with_container_name(&self.name).with_network("host").with_label("kubecompat", "served");
        let request = self.mounts.iter().fold(request, |own, (from, to)| own.with_mount(Mount::bind_mount(from, to)));
        let request = self.env.iter().fold(request, |own, (name, value)| own.with_env_var(name, value));
        // Its own removal on drop needs a live runtime, which there is not after Ctrl-C.
        let started = request.with_cmd(&self.args).start().await;
        started.map(std::mem::forget).context(format_args!("start the image {}", self.image))
    }

    #[cfg(not(feature = "testcontainers"))]
    async fn run(&self) -> Result<()> {
        let mut command = docker(["run", "--detach", "--pull=never", "--network=host", "--label=kubecompat=served"])
            .args(["--name", &self.name])
            .args(self.entrypoint.map(|path| format!("--entrypoint={path}")));
        for (from, to) in &self.mounts {
            let [from, to] = [from, to].map(|path| path.replace('"', r#""""#));
            command = command.arg(format!(r#"--mount=type=bind,"source={from}","target={to}""#));
        }
        for (name, value) in self.env {
            // A value may be a Secret's, so it stays off the command line, unless Docker's own client would obey it.
            let is_the_clients =
                ["PATH", "HOME"].contains(&name.as_str()) || name.starts_with("DOCKER_") || name.starts_with("LD_");
            command = match is_the_clients {
                true => command.arg(format!("--env={name}={value}")),
                false => command.arg(format!("--env={name}")).env(name, value),
            };
        }
        let output = command.args(["--", self.image]).args(&self.args).output(Duration::from_mins(2)).await?;
        let failure = || Error::environment(format!("cannot start the image {}", self.image)).evidence(&output.stderr);
        output.end.is_success().then_some(()).ok_or_else(failure)
    }
}
