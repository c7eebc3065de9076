//! Puts webhook calls, and what served programs asked of the server, into words and into a stable order.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::model::compare::{self, Change, ChangeKind};
use crate::model::normalize;
use crate::model::object::{Json, version_of};
use crate::model::observation::{Answer, ApiCall, AuditedCall, Call, Calls, Exchange, Reply};
use crate::model::path::FieldPath;
use crate::redact::Masker;

/// A step's own admission calls. Mutating webhooks run in turn, but validating ones side by side, so each run of those
/// is sorted. The server repeats a call when it retries a write, and that is told once.
pub fn in_order(calls: &Calls, masker: &Masker) -> Vec<String> {
    let mut described: Vec<(&Call, String)> = Vec::new();
    for call in calls.read.iter().filter(|call| !call.is_conversion()) {
        let (text, input) = (admission(call, masker), normalize::without_status(&call.review["request"]["object"]));
        if !described.iter().any(|(other, said)| {
            *said == text && normalize::without_status(&other.review["request"]["object"]) == input
        }) {
            described.push((call, text));
        }
    }
    let side_by_side = |(a, _): &(&Call, String), (b, _): &(&Call, String)| {
        !a.may_mutate && !b.may_mutate && a.review["request"]["object"] == b.review["request"]["object"]
    };
    described.chunk_by_mut(side_by_side).for_each(|run| run.sort_by(|a, b| a.1.cmp(&b.1)));
    let mut audited: Vec<String> = calls.audited.iter().map(|call| from_audit(call, masker)).collect();
    audited.dedup();
    described.into_iter().map(|(_, text)| text).chain(audited).collect()
}

/// Calls that came in no fixed order or number.
pub fn as_a_set(calls: &Calls, masker: &Masker) -> std::collections::BTreeSet<String> {
    let read = calls.read.iter().map(|call| admission(call, masker));
    read.chain(calls.audited.iter().map(|call| from_audit(call, masker))).collect()
}

fn review_version(call: &Call) -> &str {
    version_of(call.review.text("/apiVersion"))
}

/// The response within a reply, or what was wrong with the reply.
fn response(call: &Call) -> Result<(&Value, &'static str), String> {
    match &call.reply {
        Reply::None => Err("no answer in time".to_owned()),
        Reply::Broken => Err("the connection broke".to_owned()),
        Reply::Status(code) => Err(format!("answered with HTTP {code}")),
        Reply::Unreadable => Err("answered with no JSON".to_owned()),
        Reply::Review(review) if !review["response"].is_object() => Err("answered with no response".to_owned()),
        Reply::Review(review) => Ok((
            &review["response"],
            match review.text("/response/uid") {
                "" => "uid not echoed",
                uid if uid == call.review.text("/request/uid") => "uid echoed",
                _ => "wrong uid",
            },
        )),
    }
}

fn name_of(name: &str, object: &Value) -> String {
    match object.text("/metadata/generateName") {
        prefix if !prefix.is_empty() && name.is_empty() => format!("{prefix}[generated]"),
        _ => name.to_owned(),
    }
}

fn admission(call: &Call, masker: &Masker) -> String {
    let request = &call.review["request"];
    let (kind, object) = (request.text("/kind/kind"), &request["object"]);
    let api_version = |key: &str| {
        format!("{}/{}", request[key].text("/group"), request[key].text("/version")).trim_start_matches('/').to_owned()
    };
    let name = name_of(if object.name().is_empty() { request.text("/name") } else { object.name() }, object);
    let mut heading = format!(
        "called {} (review {}): {} {} {kind}/{name}",
        call.webhook,
        review_version(call),
        request.text("/operation"),
        api_version("kind")
    );
    let notes = [
        Some(request.text("/subResource")).filter(|part| !part.is_empty()).map(|part| format!(", subresource {part}")),
        (request["requestKind"].is_object() && request["requestKind"] != request["kind"])
            .then(|| format!(", sent as {}", api_version("requestKind"))),
        (request["dryRun"] == true).then(|| ", dry run".to_owned()),
    ];
    heading.extend(notes.into_iter().flatten());
    let mut lines = vec![masker.text(&heading)];
    match response(call) {
        Err(fault) => lines.push(fault),
        Ok((response, uid)) if response["allowed"] != true => lines.push(
            masker.message(format!("denied, {uid}: {}", response.text("/status/message")).trim_end_matches([':', ' '])),
        ),
        Ok((_, uid)) => lines.push(format!("allowed, {uid}")),
    }
    if let Ok((response, _)) = response(call) {
        lines.extend(
            response.items("/warnings").iter().map(|warning| format!("warned: {}", masker.message(warning.text("")))),
        );
        if let Some(patch) = response["patch"].as_str() {
            let mut patched = object.clone();
            let operations = BASE64_STANDARD
                .decode(patch)
                .ok()
                .and_then(|json| serde_json::from_slice::<json_patch::Patch>(&json).ok());
            match operations.map(|operations| json_patch::patch(&mut patched, &operations)) {
                Some(Ok(())) => lines.extend(effects(
                    masker,
                    kind,
                    &normalize::without_status(object),
                    &normalize::without_status(&patched),
                )),
                _ => lines.push("its patch does not apply".to_owned()),
            }
        }
    }
    lines.join("\n")
}

fn from_audit(call: &AuditedCall, masker: &Masker) -> String {
    let name = name_of(&call.name, &call.object);
    let heading = format!("called {} (from the audit log): {} {}/{name}", call.webhook, call.verb, call.resource);
    let operation = |operation: &Value| {
        let path = FieldPath::from_pointer(operation.text("/path"));
        let value =
            operation.get("value").map(|value| format!(": {}", masker.value(call.object.text("/kind"), &path, value)));
        format!("{} {}{}", operation.text("/op"), masker.text(&path.to_string()), value.unwrap_or_default())
    };
    [masker.text(&heading)].into_iter().chain(call.patch.iter().map(operation)).collect::<Vec<_>>().join("\n")
}

/// The conversions that one request needed. The server's caches ask for others whenever they like, so only those
/// count that must have happened: to the version that was asked for, and for a write there and back.
pub fn conversions(calls: &Calls, exchange: &Exchange, masker: &Masker) -> Vec<String> {
    let target = &exchange.target;
    let (stored, is_write) = match &exchange.answer {
        Answer::Written(written) => (Some(&written.stored), true),
        Answer::Read { object, .. } => (Some(object), false),
        Answer::Refused(_) => (None, false),
        Answer::Deleted
        | Answer::Gone
        | Answer::Unchanged
        | Answer::NotServed
        | Answer::NoneSelected
        | Answer::Unreadable(_) => {
            return Vec::new();
        }
    };
    let name = stored.map(Json::name).or(target.name.as_deref());
    let mut steps = Vec::new();
    for call in calls.read.iter().rev().filter(|call| call.is_conversion()) {
        let objects = call.review.items("/request/objects").iter().enumerate();
        let ours = objects.filter(|(_, object)| object["kind"] == target.kind && Some(object.name()) == name);
        steps.extend(ours.map(|(index, object)| Conversion {
            call,
            index,
            object,
            from: object.text("/apiVersion"),
            to: call.review.text("/request/desiredAPIVersion"),
        }));
    }
    let Some(stored) = stored else {
        let failed = steps
            .iter()
            .find(|step| step.result().is_none() && [step.from, step.to].contains(&target.api_version.as_str()));
        return failed.iter().map(|step| step.describe(masker)).collect();
    };
    let backs = || steps.iter().filter(|step| step.to == target.api_version);
    let Some(back) = backs()
        .find(|step| {
            step.result().is_some_and(|result| normalize::without_status(result) == normalize::without_status(stored))
        })
        .or_else(|| backs().next())
    else {
        return Vec::new();
    };
    let there = steps.iter().find(|step| is_write && step.from == back.to && step.to == back.from);
    there.into_iter().chain([back]).filter(|_| is_write == there.is_some()).map(|step| step.describe(masker)).collect()
}

struct Conversion<'a> {
    call: &'a Call,
    index: usize,
    object: &'a Value,
    from: &'a str,
    to: &'a str,
}

impl Conversion<'_> {
    fn result(&self) -> Option<&Value> {
        let (response, _) = response(self.call).ok()?;
        response["convertedObjects"].get(self.index).filter(|_| response["result"]["status"] == "Success")
    }

    fn describe(&self, masker: &Masker) -> String {
        let kind = self.object.text("/kind");
        let heading = format!(
            "called {} (review {}): convert {kind}/{} from {} to {}",
            self.call.webhook,
            review_version(self.call),
            self.object.name(),
            self.from,
            self.to
        );
        let content = |object: &Value| {
            let mut object = normalize::without_status(object);
            object.remove("", "apiVersion");
            object
        };
        let lines = match (response(self.call), self.result()) {
            (Err(fault), _) => vec![fault],
            (Ok((response, uid)), None) => {
                vec![masker.message(&format!("failed, {uid}: {}", response.text("/result/message")))]
            }
            (Ok((_, uid)), Some(result)) => {
                [vec![format!("converted, {uid}")], effects(masker, kind, &content(self.object), &content(result))]
                    .concat()
            }
        };
        format!("{}\n{}", masker.text(&heading), lines.join("\n"))
    }
}

pub fn api_call(call: &ApiCall, masker: &Masker) -> String {
    masker.text(&[call.summary()].into_iter().chain(call.missing_rule()).collect::<Vec<_>>().join("\n"))
}

/// What an update did to an object, a line for each field.
pub fn effects(masker: &Masker, kind: &str, before: &Value, after: &Value) -> Vec<String> {
    let line = |Change { path, kind: change }: Change| {
        let (name, show) = (masker.text(&path.to_string()), |value: &Value| masker.value(kind, &path, value));
        match change {
            ChangeKind::Added(new) => format!("set {name}: {}", show(&new)),
            ChangeKind::Replaced(old, new) => format!("set {name}: {} (was {})", show(&new), show(&old)),
            ChangeKind::Removed(old) | ChangeKind::ZeroOmitted(old) => format!("removed {name} (was {})", show(&old)),
            ChangeKind::Reordered(order) => format!("moved {name}: {order:?}"),
        }
    };
    compare::changes(before, after).into_iter().map(line).collect()
}
