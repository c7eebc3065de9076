//! What one job serves, and the record of the calls that reach it.

use std::collections::BTreeSet;
use std::fs::File;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;

use super::running::Running;
use crate::api::Api;
use crate::cluster::Cluster;
use crate::cluster::audit::Feed;
use crate::engine::calls;
use crate::host::files;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Calls, Observation, ProgramReport, Reply};
use crate::programs::Programs;
use crate::services::router::Routed;
use crate::services::webhook;

/// A script or a program. Dropping it ends both it and its route.
pub struct Server {
    pub service: Option<String>,
    pub workload: Option<String>,
    pub _routed: Option<Routed>,
    pub program: Option<Running>,
    /// False where its calls pass by unread, for want of its key.
    pub is_read: bool,
}

#[derive(Default)]
pub struct Served {
    pub log: webhook::Log,
    /// The job's namespace, where others share the cluster and its audit log.
    confined_to: Option<String>,
    servers: Mutex<Vec<Server>>,
    /// What a shared set-up serves. Its log is this one's too.
    shared: Option<Arc<Served>>,
    state: tokio::sync::Mutex<State>,
    /// Dropped after the programs have ended.
    turn: Mutex<Option<(tokio::sync::MutexGuard<'static, ()>, Option<File>)>>,
}

#[derive(Default)]
struct State {
    /// How much of the log has been looked at, and which of those calls were still under way.
    taken: usize,
    under_way: Vec<usize>,
    /// Is there where some webhook's calls cannot be read on their way.
    audit: Option<Feed>,
    /// The calls that controllers and programs caused, since the last step that changed anything.
    recent: Calls,
    /// All such calls, and how many of each sort had come when a step last waited.
    awaited: Calls,
    certain: (usize, usize),
}

impl Served {
    pub fn new(confined_to: Option<String>) -> Self {
        Self { confined_to, ..Self::default() }
    }

    /// From now on, the calls to what a shared set-up serves are recorded like those to this job's own servers.
    pub fn share(&mut self, shared: Arc<Self>) {
        self.state.get_mut().taken = shared.log.locked().len();
        (self.log, self.shared) = (shared.log.clone(), Some(shared));
    }

    /// Whether a review in a shared log is about this job's objects.
    fn is_concerned(&self, review: &serde_json::Value) -> bool {
        self.confined_to.as_ref().filter(|_| self.shared.is_some()).is_none_or(|namespace| {
            review["request"]["namespace"] == *namespace
                || review.items("/request/objects").iter().any(|object| object.namespace() == namespace)
        })
    }

    pub fn add(&self, server: Server) {
        self.servers.locked().push(server);
    }

    /// Served programs share the host's network, and any of them may listen on a fixed port. So one job at a time runs
    /// its programs, among all the runs that share a cache.
    pub async fn take_turn(&self, programs: &Programs) {
        static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        if self.turn.locked().is_none() {
            // A cache that cannot be written only keeps the other runs from knowing.
            let (own, folder) = (TURN.lock().await, programs.cache().folder().join("serving"));
            let mut shared = pin!(files::lock(&folder));
            let shared = match shared.as_mut().now_or_never() {
                Some(at_once) => at_once,
                None => {
                    let _task = programs.events().task("waiting for another run's served programs to end".to_owned());
                    shared.await
                }
            };
            *self.turn.locked() = Some((own, shared.ok()));
        }
    }

    pub fn give_up_turn_if_idle(&self) {
        let is_off_the_host = |server: &Server| server.program.as_ref().is_none_or(|program| program.as_pod);
        self.turn.locked().take_if(|_| self.servers.locked().iter().all(is_off_the_host));
    }

    /// Whether the calls to a Service, as `NAMESPACE/NAME`, are read. None where nothing is served there.
    pub fn reads_calls_to(&self, service: &str) -> Option<bool> {
        self.servers
            .locked()
            .iter()
            .find(|server| server.service.as_deref() == Some(service))
            .map(|server| server.is_read)
            .or_else(|| self.shared.as_ref()?.reads_calls_to(service))
    }

    /// Whether a program, and no scripted answer, stands behind a Service.
    pub fn has_a_program_at(&self, namespace: &str, name: &str) -> bool {
        let service = Some(format!("{namespace}/{name}"));
        self.servers.locked().iter().any(|server| server.service == service && server.program.is_some())
    }

    pub async fn follows_audit_log(&self) -> bool {
        self.state.lock().await.audit.is_some()
    }

    /// From now on, calls are also taken from the audit log.
    pub async fn follow_audit_log(&self, cluster: &Cluster) {
        let mut state = self.state.lock().await;
        state.audit = state.audit.take().or_else(|| cluster.audit_feed());
    }

    /// Ends the servers that `is_meant` picks, and tells what their programs did.
    pub async fn stop(&self, api: &Api, is_meant: impl Fn(&Server) -> bool) -> Result<Vec<ProgramReport>> {
        let stopped: Vec<Server> = self.servers.locked().extract_if(.., |server| is_meant(server)).collect();
        let mut reports = Vec::new();
        for program in stopped.into_iter().filter_map(|server| server.program) {
            reports.push(program.stop(api).await?);
        }
        Ok(reports)
    }

    /// How each program is doing so far.
    pub fn outputs(&self) -> Vec<ProgramReport> {
        self.servers.locked().iter().filter_map(|server| Some(server.program.as_ref()?.so_far())).collect()
    }

    /// Gives a step the calls that its own requests caused. Those that others caused come when they will, so they are
    /// kept for the end of the transcript, and only if a step waited, which is what makes them certain.
    pub async fn attribute(
        &self,
        api: &Api,
        observation: &mut Observation,
        step_waits: bool,
        step_user: Option<&str>,
    ) -> Result<()> {
        let state = &mut *self.state.lock().await;
        let is_own = |user: &str| user == step_user.unwrap_or(calls::ADMINISTRATOR);
        let is_the_steps = |review: &serde_json::Value| {
            review["kind"] == "ConversionReview" || is_own(review.text("/request/userInfo/username"))
        };
        // Another's call that is still under way is left for the next step.
        let is_settled = |seen: &webhook::Seen| is_the_steps(&seen.review) || !matches!(seen.reply, Reply::None);
        let seen: Vec<webhook::Seen> = {
            let log = self.log.locked();
            state.under_way.extend(std::mem::replace(&mut state.taken, log.len())..log.len());
            state
                .under_way
                .extract_if(.., |at| is_settled(&log[*at]))
                .map(|at| &log[at])
                .filter(|seen| self.is_concerned(&seen.review))
                .cloned()
                .collect()
        };
        if !step_waits {
            state.recent = Calls::default();
        }
        let (own, mut others) = (&mut observation.calls, Calls::default());
        (own.read, others.read) =
            calls::name(api, seen).await?.into_iter().partition(|call| is_the_steps(&call.review));
        if let Some(feed) = &mut state.audit {
            let read: BTreeSet<String> = own
                .read
                .iter()
                .chain(&others.read)
                .chain(&state.recent.read)
                .map(|call| call.webhook.clone())
                .collect();
            let is_the_jobs = |event: &serde_json::Value| {
                self.confined_to.as_ref().is_none_or(|namespace| event["objectRef"]["namespace"] == *namespace)
            };
            let (mine, theirs): (Vec<_>, Vec<_>) = feed
                .next("webhook.admission")?
                .into_iter()
                .filter(is_the_jobs)
                .partition(|event| is_own(calls::user(event)));
            let unread = |events: &[serde_json::Value]| {
                calls::from_audit(events)
                    .into_iter()
                    .filter(|call| !read.iter().any(|name| name.contains(&call.webhook)))
                    .collect()
            };
            (own.audited, others.audited) = (unread(&mine), unread(&theirs));
        }
        state.recent.append(others.clone());
        state.awaited.append(others);
        if step_waits {
            observation.others_calls = state.recent.clone();
            state.certain = (state.awaited.read.len(), state.awaited.audited.len());
        }
        Ok(())
    }

    /// What is left to tell after the last step.
    pub async fn finish(&self, api: &Api) -> Result<Observation> {
        let state = &mut *self.state.lock().await;
        let mut calls = std::mem::take(&mut state.awaited);
        calls.read.truncate(state.certain.0);
        calls.audited.truncate(state.certain.1);
        let served = self.stop(api, |_| true).await?;
        self.give_up_turn_if_idle();
        Ok(Observation { others_calls: calls, served, ..Observation::default() })
    }
}
