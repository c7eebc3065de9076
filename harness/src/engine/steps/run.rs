//! `run`: the user's own command, pointed at the job's namespace. What it starts ends with it.

use std::time::Duration;

use crate::engine::barrier;
use crate::engine::session::Session;
use crate::host::command::Command;
use crate::model::error::{Context, Result};
use crate::model::object::Json;
use crate::model::observation::{Observation, ProgramRun};
use crate::model::step::Run;
use crate::model::variables::NAMESPACE;
use crate::programs::{Package, Wanted};

pub async fn perform(session: &Session<'_>, run: &Run, timeout: Duration) -> Result<Observation> {
    let argv = run.argv.iter().map(|word| session.fill_text(word));
    let output = for_user(session, Command::from_argv(argv)).await?.output(timeout).await?;
    let output = if run.record_stdout { output.whole("the command")? } else { output };
    let api = session.api();
    // It may have changed one.
    barrier::admission(session.cluster(), barrier::WEBHOOK_KINDS).await?;
    let namespace = format!("/api/v1/namespaces/{}", session.namespace);
    let secrets =
        if session.cluster().is_ours() { "/api/v1/secrets".to_owned() } else { format!("{namespace}/secrets") };
    let mut related = [api.list(&secrets).await?, api.list(&format!("{namespace}/pods")).await?].concat();
    // Masking another job's Secrets would make this job's transcript depend on what runs beside it.
    let jobs = session.lease.job_namespaces();
    related.retain(|object| object.namespace() == session.namespace || !jobs.contains(object.namespace()));
    let program =
        ProgramRun { end: output.end, stdout: output.stdout, stderr: output.stderr, record_stdout: run.record_stdout };
    Ok(Observation { program: Some(program), related, ..Observation::default() })
}

/// Sets a command up in the scenario's folder, with the job's kubeconfig and that version's kubectl.
pub async fn for_user(session: &Session<'_>, command: Command) -> Result<Command> {
    let kubectl = session.programs.get(&Wanted::kubernetes(Package::Kubectl, session.cluster().k8s())).await?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([kubectl.folder].into_iter().chain(std::env::split_paths(&inherited)));
    let kubeconfig = session.private_folder().join("kubeconfig");
    session.cluster().write_kubeconfig(&kubeconfig, &session.namespace)?;
    Ok(command
        .folder(session.folder)
        .env("PATH", path.context("put kubectl on PATH")?)
        .env("KUBECONFIG", kubeconfig)
        // From 1.26 these keep kubectl out of the user's home folder, and deaf to the user's own preferences.
        .env("KUBECACHEDIR", session.private_folder().join("kubectl-cache"))
        .env("KUBERC", "off")
        .env(NAMESPACE, &session.namespace))
}
