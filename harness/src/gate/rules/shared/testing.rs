//! Builds facts for the rules' unit tests.

use std::sync::Arc;

use serde_json::Value;
pub use serde_json::json;

use super::prelude::*;
use crate::gate::variants::{Origin, Variant};
use crate::helm::failure::HelmFailure;
use crate::model::observation::{ApiCall, Cause, Refusal, Trouble, Written};
use crate::model::rendered::Rendered;
use crate::model::stage::Stage;
use crate::model::version::Minor;

type Check = fn(&Fact, &Context) -> Vec<Fault>;

/// What a rule makes of a fact under the chart's defaults.
pub fn faults(check: Check, fact: Fact) -> Vec<Fault> {
    faults_among(&[], Origin::Given, check, fact)
}

/// As `faults`, where the chart renders these objects under values of this origin.
pub fn faults_among(objects: &[Value], origin: Origin, check: Check, fact: Fact) -> Vec<Fault> {
    faults_with(json!({}), objects, origin, check, fact)
}

/// As `faults_among`, where the chart has these default values.
pub fn faults_with(values: Value, objects: &[Value], origin: Origin, check: Check, fact: Fact) -> Vec<Fault> {
    in_context("", values, objects, origin, |context| check(&fact, context))
}

/// Asks something of a chart whose one template renders `deployment()`.
pub fn with_template<T>(template: &str, values: Value, question: impl FnOnce(&Context) -> T) -> T {
    in_context(template, values, &[deployment()], Origin::Given, question)
}

fn in_context<T>(
    template: &str,
    values: Value,
    objects: &[Value],
    origin: Origin,
    work: impl FnOnce(&Context) -> T,
) -> T {
    let variant = &Variant::new("test", origin, &Default::default(), &Default::default());
    let (render, defaults) = (&objects.iter().cloned().map(rendered).collect(), &[values]);
    let templates = &[("templates/web.yaml".to_owned(), template.to_owned())].into();
    work(&Context {
        variant,
        render,
        optional: &[],
        every_object: render,
        templates,
        defaults,
        is_a_chart: true,
        k8s: Minor(34),
    })
}

/// The only fault that a rule makes of a fact.
#[track_caller]
pub fn only_fault(check: Check, fact: Fact) -> Fault {
    let mut faults = faults(check, fact);
    assert_eq!(faults.len(), 1, "{:?}", Vec::from_iter(faults.iter().map(|fault| &fault.message)));
    faults.remove(0)
}

/// An object named `web`, with these further top-level fields.
pub fn object(api_version: &str, kind: &str, fields: Value) -> Value {
    let mut object = json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "web" } });
    json_patch::merge(&mut object, &fields);
    object
}

pub fn deployment() -> Value {
    object(
        "apps/v1",
        "Deployment",
        json!({ "spec": { "replicas": 1, "template": { "spec": { "serviceAccountName": "web" } } } }),
    )
}

/// A Deployment whose pods have the label `app: web` and this `spec`.
pub fn deployment_of(pod: Value) -> Value {
    let template = json!({ "metadata": { "labels": { "app": "web" } }, "spec": pod });
    object("apps/v1", "Deployment", json!({ "spec": { "template": template } }))
}

/// A fresh install of these objects, in a cluster that holds nothing else.
pub fn survey(objects: &[Value]) -> Survey {
    Survey {
        after: After::Install,
        namespace: "shop".to_owned(),
        objects: objects.to_vec(),
        live: Vec::new(),
        grants: Vec::new(),
        lacks: Vec::new(),
        blocking_budgets: Vec::new(),
        served: Arc::new([("networking.k8s.io".to_owned(), "v1".to_owned(), "ingresses".to_owned())].into()),
        unreachable: Vec::new(),
        fresh: None,
    }
}

/// The fields that a rule blames after a fresh install of these objects.
pub fn blamed_fields(check: Check, objects: &[Value]) -> Vec<String> {
    let faults = faults_among(objects, Origin::Given, check, Fact::Survey(survey(objects).into()));
    faults.into_iter().filter_map(|fault| fault.field).collect()
}

pub fn rendered(object: Value) -> Arc<Rendered> {
    Arc::new(Rendered::new(object, "templates/web.yaml".to_owned()))
}

/// The dry run of an object that the server stores as it is.
pub fn accepted(object: Value) -> DryRun {
    stored_as(object.clone(), object)
}

pub fn stored_as(sent: Value, stored: Value) -> DryRun {
    let written = Written { sent, before: None, stored, unknown_zeroes: Vec::new(), with_status: false };
    answered(written.sent.clone(), Answers::new(Create::Stored(Stored::of(&written))))
}

pub fn answered(object: Value, answers: Answers) -> DryRun {
    DryRun::new(rendered(object), Arc::new(answers))
}

/// The dry run of an object that is stored, with this `Warning` header.
pub fn warned(object: Value, words: &str) -> DryRun {
    let warnings = vec![Warning::read(words, &rendered(object.clone()))];
    answered(object, Answers { warnings, ..Answers::new(Create::Stored(Stored::default())) })
}

/// The dry run of an object whose API is not served, on a server that has its kind in these versions.
pub fn unserved(object: Value, versions: &[&str]) -> DryRun {
    let served = versions.iter().map(|version| ((*version).to_owned(), object.text("/kind").to_owned())).collect();
    let unserved = Unserved::new(&rendered(object.clone()), &served, &Default::default(), false);
    answered(object, Answers::new(Create::NotServed(unserved)))
}

pub fn refusal(message: &str, fields: &[&str]) -> Refusal {
    let cause = |field: &&str| Cause { field: (*field).to_owned(), reason: String::new(), message: String::new() };
    Refusal {
        code: 422,
        reason: "Invalid".to_owned(),
        message: message.to_owned(),
        causes: fields.iter().map(cause).collect(),
    }
}

/// What a real Helm printed in a situation of `harness/tests/helm-errors`, such as `immutable-job.helm3`.
pub fn recorded(name: &str) -> HelmFailure {
    let path = format!("{}/harness/tests/helm-errors/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    HelmFailure::read(std::fs::read_to_string(path).unwrap().split_once("Error: ").unwrap().1.trim())
}

pub fn failed(stage: Stage, recording: &str) -> Fact {
    Fact::failed(stage, recorded(recording))
}

/// A program's calls about pods, with these verbs.
pub fn calls(trouble: Trouble, verbs: &[&str], setback: Option<Setback>) -> Fact {
    let call = |verb: &&str| {
        let (api_version, resource, verb) = ("v1".to_owned(), "pods".to_owned(), (*verb).to_owned());
        (
            Subject::Program("Deployment/web".to_owned()),
            ApiCall { trouble, api_version, resource, verb, namespace: None },
        )
    };
    Fact::Calls(Calls { calls: verbs.iter().map(call).collect(), setback })
}

/// Whether the fix has these words.
pub fn advises(fault: &Fault, words: &str) -> bool {
    fault.fix.as_ref().is_some_and(|fix| fix.contains(words))
}
