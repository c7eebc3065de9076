//! Fails a step that could only pass because it names a kind or a field that does not exist.

use serde_json::Value;

use crate::api::{CRDS_PATH, Request, Schema, Schemas};
use crate::engine::Session;
use crate::engine::crds;
use crate::model::error::Result;
use crate::model::object::{Json, ObjectRef};
use crate::model::observation::{Answer, Observation, Obstacle};
use crate::model::path::FieldPath;
use crate::model::step::{Action, Step};
use crate::model::{kinds, suggest};

/// `named` are the objects that earlier steps wrote.
pub async fn find(
    session: &Session<'_>,
    step: &Step,
    observation: &Observation,
    named: &[Value],
) -> Result<Option<Obstacle>> {
    let unserved = observation.exchanges.iter().filter(|exchange| matches!(exchange.answer, Answer::NotServed));
    let written = unserved
        .map(|exchange| &exchange.target)
        .filter(|_| !step.expects_a_rejection() && !matches!(step.action, Action::Helm(_)));
    let sought = observation.searches.iter().filter(|search| !search.served).map(|search| &search.target);
    for ObjectRef { api_version, kind, .. } in written.chain(sought) {
        if let Some((meant_version, meant_kind)) =
            kinds::meant_by(api_version, kind, &crds::served_kinds(session).await?)
        {
            return Ok(Some(Obstacle::Untestable(format!(
                "there is no {api_version} {kind}; did you mean {meant_version} {meant_kind}?"
            ))));
        }
    }
    // No object has a misspelt field, so a pattern that asks for its absence always holds.
    let held = observation.searches.iter().filter(|search| search.served && search.miss.is_none());
    for search in
        held.filter(|search| (search.count == Some(0) && names_fields(&search.pattern)) || holds_null(&search.pattern))
    {
        if let Some(cause) = misspelt_field(session, &search.target, &search.pattern, named).await? {
            return Ok(Some(Obstacle::Untestable(cause)));
        }
    }
    Ok(None)
}

fn names_fields(pattern: &Value) -> bool {
    pattern.entries("").any(|(key, _)| !["apiVersion", "kind", "metadata"].contains(&key.as_str()))
        || pattern.entries("/metadata").any(|(key, _)| !["name", "labels", "annotations"].contains(&key.as_str()))
}

fn holds_null(value: &Value) -> bool {
    value.is_null() || value.entries("").map(|(_, part)| part).chain(value.items("")).any(holds_null)
}

async fn misspelt_field(
    session: &Session<'_>,
    target: &ObjectRef,
    pattern: &Value,
    named: &[Value],
) -> Result<Option<String>> {
    let (api, kind) = (session.api(), &target.kind);
    let Some(resource) = api.resource(&target.api_version, kind).await? else { return Ok(None) };
    // A field that a step has sent may be one that this version is expected to drop.
    let sent: String = named.iter().map(Value::to_string).collect();
    let check = |schemas: &Schemas, root: &Schema| {
        let (path, advice) = first_unknown(schemas, root, pattern, &FieldPath::default(), &sent)?;
        Some(format!("a {kind} has no field `{path}`; {advice}"))
    };
    if kinds::is_built_in(resource.group()) {
        let schemas = api.schemas().await?;
        return Ok(schemas.of_kind(&target.api_version, kind).and_then(|root| check(&schemas, root)));
    }
    let definition =
        api.send(Request::get(format!("{CRDS_PATH}/{}.{}", resource.plural, resource.group()))).await?.body;
    let is_meant = |version: &&Value| target.api_version.ends_with(&format!("/{}", version.text("/name")));
    let schema = definition
        .items("/spec/versions")
        .iter()
        .find(is_meant)
        .map(|version| version["schema"]["openAPIV3Schema"].clone());
    Ok(schema.and_then(|schema| serde_json::from_value(schema).ok()).and_then(|root| check(&Schemas::default(), &root)))
}

/// Below the top level only a near miss counts, since any other field may be one that later versions have.
fn first_unknown(
    schemas: &Schemas,
    schema: &Schema,
    value: &Value,
    path: &FieldPath,
    sent: &str,
) -> Option<(FieldPath, String)> {
    let (known, is_top) = (schemas.keys_of(schema), path.keys().next().is_none());
    let in_items = value
        .items("")
        .iter()
        .enumerate()
        .find_map(|(at, item)| first_unknown(schemas, schema, item, &path.index(at), sent));
    in_items.or_else(|| {
        value.entries("").find_map(|(key, part)| match schemas.field(schema, key) {
            Some(field) => first_unknown(schemas, field, part, &path.key(key), sent),
            None if known.is_empty() || sent.contains(&format!("\"{key}\":")) || key.ends_with("IPs") => None,
            None if is_top && ["apiVersion", "kind", "metadata"].contains(&key.as_str()) => None,
            None => {
                Some((path.key(key), suggest(key, &known))).filter(|(_, advice)| is_top || advice.starts_with("did"))
            }
        })
    })
}
