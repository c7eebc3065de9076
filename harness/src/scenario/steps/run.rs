//! `run`: the user's own command, pointed at the job's namespace. What it starts ends with it.

use std::time::Duration;

use serde_json::Value;

use crate::engine::Session;
use crate::engine::barrier;
use crate::engine::user_command::for_user;
use crate::host::command::Command;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Observation, ProgramRun};
use crate::model::step::Run;

pub async fn perform(session: &Session<'_>, run: &Run, timeout: Duration) -> Result<Observation> {
    let argv = session.fill_command(&run.argv);
    let output = for_user(session, Command::from_argv(argv).folder(&run.folder)).await?.output(timeout).await?;
    let output = if run.record_stdout { output.whole("the command")? } else { output };
    // It may have changed one.
    barrier::admission(session.cluster(), barrier::WEBHOOK_KINDS).await?;
    let related = what_it_may_quote(session).await?;
    let program =
        ProgramRun { end: output.end, stdout: output.stdout, stderr: output.stderr, record_stdout: run.record_stdout };
    Ok(Observation { program: Some(program), related, ..Observation::default() })
}

/// The Secrets and the pods that a command may have printed something of.
pub async fn what_it_may_quote(session: &Session<'_>) -> Result<Vec<Value>> {
    let (api, namespace) = (session.api(), format!("/api/v1/namespaces/{}", session.namespace));
    let secrets = format!("/api/v1{}/secrets", session.readable_scope());
    let mut related = [api.list(&secrets).await?, api.list(&format!("{namespace}/pods")).await?].concat();
    // Masking another job's Secrets would make this job's transcript depend on what runs beside it.
    let jobs = session.lease.job_namespaces();
    related.retain(|object| object.namespace() == session.namespace || !jobs.contains(object.namespace()));
    Ok(related)
}
