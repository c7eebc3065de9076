//! Writes what a step saw as the text of a snapshot. Users keep this text for years: a change to its wording is a
//! change of format.

use serde_json::Value;

use super::calls::{self, effects};
use crate::helm::failure::{self, HelmFailure};
use crate::model::compare::{self, Change, ChangeKind};
use crate::model::expectation::Topic;
use crate::model::normalize;
use crate::model::object::{Json, is_blank};
use crate::model::observation::{
    Answer, Cause, Exchange, HelmRun, Observation, ProgramReport, ProgramRun, Refusal, Search, Trouble, Written,
};
use crate::model::step::{Action, Step};
use crate::redact::Masker;

/// One step's part of a transcript.
pub struct Record {
    pub text: String,
    /// The parts of the text that an `expect` can ask about.
    pub facts: Vec<(Topic, String)>,
    pub unseen_webhooks: Vec<String>,
}

impl Record {
    pub fn of(step: &Step, observation: &Observation, masker: &Masker) -> Self {
        let mut writer = Writer { masker, lines: Vec::new(), facts: Vec::new() };
        writer.line(0, &format!("# {}", masker.text(&step.title)));
        observation.helm.iter().for_each(|run| writer.helm(run));
        observation.comparison.iter().for_each(|_| writer.line(0, "the same"));
        observation.cluster_upgrade.iter().for_each(|(_, to)| writer.line(0, &format!("upgraded to {to}")));
        for exchange in &observation.exchanges {
            writer.exchange(exchange);
            calls::conversions(&observation.calls, exchange, masker)
                .into_iter()
                .for_each(|call| writer.fact(Topic::Called, 0, call));
        }
        observation.searches.iter().for_each(|search| writer.search(search));
        observation.program.iter().for_each(|program| writer.program(program));
        let conditions = if let Action::Assert(assert) = &step.action { &assert.conditions } else { &step.checks };
        conditions.iter().for_each(|condition| writer.line(1, &masker.text(&format!("cel: {condition}"))));
        calls::in_order(&observation.calls, masker).into_iter().for_each(|call| writer.fact(Topic::Called, 0, call));
        observation.served.iter().for_each(|program| writer.served(program));
        // These are written in the epilogue, but a step that waited can ask about them.
        writer
            .facts
            .extend(calls::as_a_set(&observation.others_calls, masker).into_iter().map(|call| (Topic::Called, call)));
        Self {
            text: writer.lines.join("\n"),
            facts: writer.facts,
            unseen_webhooks: observation.unseen_webhooks.clone(),
        }
    }
}

pub fn epilogue(observation: &Observation, masker: &Masker) -> Option<String> {
    let mut writer = Writer { masker, lines: Vec::new(), facts: Vec::new() };
    calls::as_a_set(&observation.others_calls, masker).iter().for_each(|call| writer.line(0, call));
    let is_notable = |program: &&ProgramReport| program.is_workload || program.end.is_some();
    observation.served.iter().filter(is_notable).for_each(|program| writer.served(program));
    (!writer.lines.is_empty()).then(|| format!("# meanwhile\n{}", writer.lines.join("\n")))
}

struct Writer<'a> {
    masker: &'a Masker,
    lines: Vec<String>,
    facts: Vec<(Topic, String)>,
}

impl Writer<'_> {
    /// Editors and git strip the ends of lines, so none has white space there. Further lines of a text hang in.
    fn line(&mut self, depth: usize, text: &str) {
        let visible = text.replace(|c: char| c.is_control() && !"\n\r\t".contains(c), "\u{fffd}");
        for (index, line) in visible.split('\n').enumerate() {
            let indent = "  ".repeat(depth + usize::from(index > 0));
            self.lines.push(format!("{indent}{}", line.replace('\r', " ")).trim_end().to_owned());
        }
    }

    fn block(&mut self, depth: usize, text: &str) {
        text.trim_end().lines().for_each(|line| self.line(depth, line));
    }

    fn fact(&mut self, topic: Topic, depth: usize, text: String) {
        self.line(depth, &text);
        self.facts.push((topic, text));
    }

    fn exchange(&mut self, exchange: &Exchange) {
        let start = self.lines.len();
        let (topic, verdict) = match &exchange.answer {
            Answer::NotServed => (Topic::Rejected, "rejected, not served".to_owned()),
            Answer::Refused(refusal) => (Topic::Rejected, format!("rejected, {} {}", refusal.code, refusal.reason)),
            Answer::Unreadable(refusal) => {
                (Topic::Rejected, format!("unreadable, {} {}", refusal.code, refusal.reason))
            }
            Answer::NoneSelected => (Topic::Rejected, "none selected".to_owned()),
            Answer::Gone => (Topic::Accepted, "removed".to_owned()),
            Answer::Unchanged => (Topic::Rejected, "unchanged".to_owned()),
            Answer::Written(Written { before: None, .. }) => (Topic::Accepted, "accepted, 201 Created".to_owned()),
            Answer::Written(_) | Answer::Deleted | Answer::Read { .. } => {
                (Topic::Accepted, "accepted, 200 OK".to_owned())
            }
        };
        self.line(0, &format!("{}: {verdict}", self.masker.text(&exchange.target.to_string())));
        self.warnings(&exchange.warnings);
        let kind = &exchange.target.kind;
        match &exchange.answer {
            Answer::NoneSelected | Answer::NotServed | Answer::Deleted | Answer::Gone | Answer::Unchanged => {}
            Answer::Refused(refusal) | Answer::Unreadable(refusal) => self.refusal(refusal),
            Answer::Written(written) => self.written(kind, written),
            Answer::Read { object, with_status } => {
                self.block(1, &yaml(&self.masker.object(kind, &normalize::object(object, *with_status))))
            }
        }
        self.facts.push((topic, self.lines[start..].join("\n")));
    }

    fn warnings(&mut self, warnings: &[String]) {
        for warning in sorted(warnings.iter().map(|warning| self.masker.message(warning))) {
            self.fact(Topic::Warning, 1, format!("warning: {warning}"));
        }
    }

    /// The server shuffles faults that lie in a map, so causes are sorted, and a message made of them is left out.
    fn refusal(&mut self, refusal: &Refusal) {
        let repeats_causes =
            !refusal.causes.is_empty() && refusal.causes.iter().all(|cause| refusal.message.contains(&cause.message));
        if !repeats_causes && !refusal.message.is_empty() {
            self.line(1, &format!("message: {}", self.masker.message(&refusal.message)));
        }
        let cause = |cause: &Cause| match cause.field.as_str() {
            "" => self.masker.message(&cause.message),
            field => self.masker.message(&format!("{field}: {}", cause.message)),
        };
        for cause in sorted(refusal.causes.iter().map(cause)) {
            self.line(1, &format!("cause: {cause}"));
        }
    }

    fn written(&mut self, kind: &str, written: &Written) {
        let content = |object: &Value| {
            let mut object = normalize::object(object, written.with_status);
            object.set(&["kind"], kind);
            object.set(&["apiVersion"], written.stored.text("/apiVersion"));
            compare::as_storable(&object)
        };
        let stored = content(&written.stored);
        let mut defaulted = Vec::new();
        for Change { path, kind: change } in compare::changes(&content(&written.sent), &stored) {
            let (name, show) =
                (self.masker.text(&path.to_string()), |value: &Value| self.masker.value(kind, &path, value));
            match change {
                ChangeKind::ZeroOmitted(_) if !written.unknown_zeroes.contains(&path) => {}
                ChangeKind::Removed(sent) | ChangeKind::ZeroOmitted(sent) => {
                    self.fact(Topic::Dropped, 1, format!("dropped {name}: {}", show(&sent)))
                }
                ChangeKind::Replaced(sent, stored) => {
                    self.line(1, &format!("changed {name}: {} -> {}", show(&sent), show(&stored)))
                }
                ChangeKind::Reordered(order) => self.line(1, &format!("reordered {name}: {order:?}")),
                ChangeKind::Added(value) => defaulted.push(format!("defaulted {name}: {}", show(&value))),
            }
        }
        match &written.before {
            None => defaulted.iter().for_each(|line| self.line(1, line)),
            Some(before) => {
                effects(self.masker, kind, &content(before), &stored).iter().for_each(|line| self.line(1, line))
            }
        }
    }

    fn search(&mut self, search: &Search) {
        let verdict = match search.count {
            _ if !search.served => "not served".to_owned(),
            Some(0) => "absent".to_owned(),
            Some(count) => format!("matched {count}"),
            None => "matched".to_owned(),
        };
        self.line(0, &format!("{}: {verdict}", self.masker.text(&search.target.to_string())));
        let mut fields = search.pattern.clone();
        for (parent, key) in [("", "apiVersion"), ("", "kind"), ("/metadata", "name")] {
            fields.remove(parent, key);
        }
        if is_blank(&fields["metadata"]) {
            fields.remove("", "metadata");
        }
        if fields.entries("").next().is_some() {
            self.block(1, &yaml(&self.masker.object(&search.target.kind, &fields)));
        }
    }

    fn helm(&mut self, run: &HelmRun) {
        let start = self.lines.len();
        let failure = run.error.as_deref().map(HelmFailure::read);
        self.line(
            0,
            &failure
                .as_ref()
                .map_or("helm: accepted".to_owned(), |failure| format!("helm: rejected, {}", failure.cause)),
        );
        for message in failure.iter().flat_map(|failure| &failure.messages) {
            self.line(1, &format!("message: {}", self.masker.message(message)));
        }
        if run.is_client_side {
            self.line(1, "run with --server-side=false, which servers before 1.21 need");
        }
        run.revision.iter().for_each(|(number, status)| self.line(1, &format!("revision {number}: {status}")));
        self.warnings(&failure::warnings(&run.stderr));
        for hook in &run.hooks {
            self.line(
                1,
                &self.masker.text(&format!("hook {} ({}): {}", hook.object, hook.events.join(", "), hook.phase)),
            );
        }
        self.facts
            .push((if failure.is_some() { Topic::Rejected } else { Topic::Accepted }, self.lines[start..].join("\n")));
    }

    fn served(&mut self, program: &ProgramReport) {
        let end = program.end.as_ref().map_or("ran until it was stopped".to_owned(), ToString::to_string);
        let start = self.lines.len();
        self.line(0, &format!("{}: {end}", self.masker.text(&program.name)));
        for call in &program.calls {
            let topic = if call.trouble == Trouble::Deprecated { Topic::Warning } else { Topic::Rejected };
            self.fact(topic, 1, calls::api_call(call, self.masker));
        }
        let succeeded = program.end.as_ref().is_none_or(|end| end.is_success());
        self.facts.push((if succeeded { Topic::Accepted } else { Topic::Rejected }, self.lines[start..].join("\n")));
    }

    fn program(&mut self, program: &ProgramRun) {
        let start = self.lines.len();
        self.line(0, &program.end.to_string());
        if program.record_stdout {
            self.block(1, &self.masker.message(&program.stdout));
        }
        let lines = self.lines[start..].join("\n");
        // What a command says of its failure can be expected, though it is too unsteady to be recorded.
        self.facts.push(if program.end.is_success() {
            (Topic::Accepted, lines)
        } else {
            (
                Topic::Rejected,
                format!("{lines}\n{}", self.masker.text(&format!("{}\n{}", program.stdout, program.stderr))),
            )
        });
    }
}

pub fn yaml(value: &Value) -> String {
    yaml_serde::to_string(value).unwrap_or_else(|_| value.to_string())
}

fn sorted(lines: impl Iterator<Item = String>) -> std::collections::BTreeSet<String> {
    lines.collect()
}
