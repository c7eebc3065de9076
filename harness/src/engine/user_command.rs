//! Points one of the user's commands at the job's namespace.

use std::path::PathBuf;

use super::session::Session;
use crate::host::command::Command;
use crate::model::error::{Context, Result};
use crate::model::variables::NAMESPACE;
use crate::programs::{Package, Wanted};

/// The folder of the kubectl that goes with the cluster.
pub async fn kubectl(session: &Session<'_>) -> Result<PathBuf> {
    Ok(session.programs.get(&Wanted::kubernetes(Package::Kubectl, session.cluster().k8s())).await?.folder)
}

/// Gives a command the job's kubeconfig and that version's kubectl.
pub async fn for_user(session: &Session<'_>, command: Command) -> Result<Command> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([kubectl(session).await?].into_iter().chain(std::env::split_paths(&inherited)));
    let kubeconfig = session.private_folder().join("kubeconfig");
    session.cluster().write_kubeconfig(&kubeconfig, &session.namespace)?;
    // The system refuses to start a program with a longer variable, or with a NUL in one.
    let saved = session.saved_texts().into_iter().filter(|(_, text)| text.len() < 100_000 && !text.contains('\0'));
    let command = saved.fold(command, |command, (name, text)| command.env(name, text));
    Ok(command
        .env("PATH", path.context("put kubectl on PATH")?)
        .env("KUBECONFIG", kubeconfig)
        // From 1.26 these keep kubectl out of the user's home folder, and deaf to the user's own preferences.
        .env("KUBECACHEDIR", session.private_folder().join("kubectl-cache"))
        .env("KUBERC", "off")
        .env(NAMESPACE, &session.namespace))
}
