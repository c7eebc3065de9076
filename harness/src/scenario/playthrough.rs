//! One pass through a job's steps: each is performed and judged, up to the first that fails.

use std::sync::{Arc, Mutex};

use super::judge::{self, Failure};
use super::player::Player;
use super::setup::Setup;
use crate::engine::Session;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::cel::Bindings;
use crate::model::error::{Error, Result};
use crate::model::expectation::Expectation;
use crate::model::mask::MaskRule;
use crate::model::step::{Action, Run, Step};
use crate::model::values::texts_in;
use crate::model::variables::as_text;
use crate::plan::Job;
use crate::redact::{self, Masker, Redactor};

pub struct Playthrough<'a> {
    job: &'a Job,
    session: &'a Session<'a>,
    pub player: Player<'a>,
    pub masker: Masker,
    /// What is hidden in the log, for as long as this is kept.
    in_logs: Arc<Mutex<Redactor>>,
}

impl<'a> Playthrough<'a> {
    /// `masks` are those of `matrix.toml`.
    pub async fn new(
        session: &'a Session<'a>,
        job: &'a Job,
        masks: &[MaskRule],
        setup: Option<&Setup>,
    ) -> Result<Self> {
        let mut masker = Masker::new(masks.iter().chain(&job.scenario.masks).cloned(), session.particulars());
        // A transcript must show the values that it is about, so there only those named as credentials are hidden.
        let credentials = given_texts(job).filter(|(key, text)| redact::is_credential(key, text));
        credentials.for_each(|(_, text)| masker.learn_secret(&text));
        steps_behind(job).flat_map(|step| step.action.written()).for_each(|object| masker.learn(object));
        let mut in_logs = given_by(job);
        job.every_step().iter().flat_map(|step| step.action.written()).for_each(|object| in_logs.learn(object));

        let player = Player::new(session, job, setup.map(|setup| setup.helm.inherited()).unwrap_or_default()).await?;
        let mut playthrough = Self { job, session, player, masker, in_logs: redact::also_in_logs(in_logs) };
        setup.iter().for_each(|setup| playthrough.save(setup.saved.clone()));
        Ok(playthrough)
    }

    /// The records of the steps. It stops at the first that fails, since those after it would only wait for what cannot
    /// come.
    pub async fn steps(&mut self) -> Result<Result<Vec<String>, Failure>> {
        let mut records = Vec::new();
        for step in self.job.steps() {
            match self.step(step).await? {
                Ok(record) => records.extend(step.is_recorded.then_some(record)),
                Err(failure) => {
                    let evidence = self.on_failure().await;
                    let mut failure = judge::with_programs(failure, &self.player.finish().await?, &self.masker);
                    failure.details = (failure.details + &evidence).trim_start().to_owned();
                    return Ok(Err(failure));
                }
            }
        }
        Ok(Ok(records))
    }

    pub async fn transcript(&mut self) -> Result<Result<String, Failure>> {
        let records = match self.steps().await? {
            Ok(records) => records,
            Err(failure) => return Ok(Err(failure)),
        };
        let rest = self.player.finish().await?;
        let epilogue = judge::epilogue(&rest, &mut self.masker);
        // With no snapshot, nothing else would tell of a served workload's troubled calls.
        for program in rest.served.iter().filter(|_| !self.job.is_recorded()) {
            let notes =
                program.calls.iter().map(|call| self.masker.text(&format!("{}: {}", program.name, call.summary())));
            self.session.notes.locked().extend(notes);
        }
        // A snapshot file keeps no blank lines at its end.
        let whole =
            |epilogue| records.into_iter().chain(epilogue).collect::<Vec<_>>().join("\n\n").trim_end().to_owned();
        Ok(epilogue.map(whole))
    }

    async fn step(&mut self, step: &Step) -> Result<Result<String, Failure>> {
        let (job, session) = (self.job, self.session);
        // An error has no observation to learn from.
        step.action.written().iter().for_each(|object| self.masker.learn(object));
        tracing::info!("{} on {}: {}", job.subject, job.minor(), self.masker.secrets(&step.title));
        let applies = |expect: &&Expectation| expect.applies(job.minor(), job.profile(), job.subject.helm);
        let expectations: Vec<Expectation> =
            step.expect.iter().filter(applies).map(|own| self.as_recorded(own)).collect();
        let wait = Wait::up_to(step.timeout);
        loop {
            let observation = self.player.perform(step).await?;
            if let Some((from, to)) = observation.cluster_upgrade.filter(|(from, to)| to.0 > from.0 + 1) {
                let note = format!("the upgrade from {from} to {to} skipped minors, which Kubernetes does not support");
                session.notes.locked().insert(note);
            }
            match judge::step(step, &expectations, &observation, session.bindings(), &mut self.masker) {
                Ok(held) => {
                    self.save(held.saved);
                    return Ok(Ok(held.text));
                }
                Err(_) if matches!(step.action, Action::Run(Run { retries: true, .. })) && wait.again().await => {}
                Err(mut failure) => {
                    if observation.helm.as_ref().is_some_and(|run| run.error.is_some()) {
                        failure.details = given_by(job).text(&failure.details);
                    }
                    return Ok(Err(failure));
                }
            }
        }
    }

    /// An expectation's texts are searched for in the transcript, where saved values do not stand as they are.
    fn as_recorded(&self, expectation: &Expectation) -> Expectation {
        let mut expectation = expectation.clone();
        if !self.session.saved.locked().is_empty() {
            expectation
                .claims
                .iter_mut()
                .for_each(|claim| claim.text = self.masker.text(&self.session.fill_text(&claim.text)));
        }
        expectation
    }

    fn save(&mut self, values: Bindings) {
        self.in_logs.locked().learn_given(values.values().map(as_text), "");
        values.iter().for_each(|(name, value)| self.masker.learn_saved(name, as_text(value)));
        self.session.saved.locked().extend(values);
    }

    /// What the steps under `on-failure` have seen. None of them can change the verdict, or stop the others.
    async fn on_failure(&mut self) -> String {
        let mut all = String::new();
        for step in self.job.on_failure() {
            let seen = match self.player.perform(step).await {
                Ok(observation) => judge::evidence(step, &observation, &mut self.masker),
                Err(error) => self.masked(error).to_string(),
            };
            all += &format!("\non failure: {}", given_by(self.job).text(seen.trim_start_matches("# ")));
        }
        all
    }

    pub fn masked(&self, error: Error) -> Error {
        error.rewritten(|text| given_by(self.job).text(&self.masker.secrets(text)))
    }
}

/// Those of the shared set-up, whose Secrets the job may meet.
fn steps_behind(job: &Job) -> impl Iterator<Item = &Step> {
    job.setup.iter().flat_map(|setup| setup.steps())
}

/// What a job's steps give to charts and programs, each with its key.
fn given_texts(job: &Job) -> impl Iterator<Item = (String, String)> {
    job.every_step().into_iter().chain(steps_behind(job)).flat_map(|step| match &step.action {
        Action::Helm(helm) => helm.values.iter().flat_map(|layer| texts_in(layer, "")).collect(),
        other => other.served_program().map(|program| Vec::from_iter(program.env.clone())).unwrap_or_default(),
    })
}

fn given_by(job: &Job) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.learn_given(given_texts(job).map(|(_, text)| text), "");
    redactor
}
