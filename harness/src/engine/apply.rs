//! Applies an object: client-side as `kubectl apply` does it, server-side, or as a plain create.

use serde_json::Value;

use super::target::Target;
use super::write::{UNSUPPORTED_MEDIA_TYPE, Writer};
use crate::api::{PatchType, Request, Response, client_side_patch};
use crate::model::error::Result;
use crate::model::object::{Json, LAST_APPLIED};
use crate::model::observation::Exchange;
use crate::model::step::ApplyMode;

pub async fn apply(writer: &Writer<'_>, target: &Target, mode: ApplyMode) -> Result<Exchange> {
    let object = target.body();
    let path = target.path(None);
    // Only a create makes a name from `generateName`.
    let mode = if object.name().is_empty() { ApplyMode::Create } else { mode };
    loop {
        let before = if mode == ApplyMode::Create { None } else { writer.current(&path).await? };
        let response = match (mode, &before) {
            (ApplyMode::Create, _) => Some(writer.send(Request::create(target.collection(), &object)).await?),
            (ApplyMode::Server, _) => writer.patch(&path, PatchType::Apply, object.clone(), before.as_ref()).await?,
            (ApplyMode::Client, None) => {
                Some(writer.send(Request::create(target.collection(), &annotated(&object))).await?)
            }
            (ApplyMode::Client, Some(live)) => update(writer, &path, &object, live).await?,
        };
        if let Some(response) = response {
            return writer.written(target, response, object, before, None).await;
        }
    }
}

/// The object with the note of itself from which the next apply learns what to remove.
fn annotated(object: &Value) -> Value {
    let mut plain = object.clone();
    plain.remove("/metadata/annotations", LAST_APPLIED);
    let note = format!("{plain}\n");
    plain.set(&["metadata", "annotations", LAST_APPLIED], note);
    plain
}

async fn update(writer: &Writer<'_>, path: &str, object: &Value, live: &Value) -> Result<Option<Response>> {
    let note = live["metadata"]["annotations"][LAST_APPLIED].text("");
    let last = serde_json::from_str(note).map_or(Value::Null, |last| annotated(&last));
    let send = async |patch_type: PatchType| {
        let patch =
            client_side_patch(writer.session.api(), &last, &annotated(object), patch_type == PatchType::Strategic)
                .await?;
        writer.patch(path, patch_type, patch, Some(live)).await
    };
    match send(PatchType::Strategic).await? {
        Some(response) if response.code == UNSUPPORTED_MEDIA_TYPE => send(PatchType::Merge).await,
        answered => Ok(answered),
    }
}
