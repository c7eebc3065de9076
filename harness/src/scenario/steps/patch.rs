//! `patch`: the object names the target, and the rest of it is the patch.

use serde_json::Value;

use super::write;
use crate::api::PatchType;
use crate::engine::Session;
use crate::engine::target::Target;
use crate::engine::write::Writer;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Exchange, Observation};
use crate::model::step::{Patch, Write};

pub async fn perform(session: &Session<'_>, write: &Write, options: &Patch) -> Result<Observation> {
    write::each(session, write, async |writer, target| patch(writer, target, options).await).await
}

async fn patch(writer: &Writer<'_>, target: &Target, options: &Patch) -> Result<Exchange> {
    // A subresource such as `scale` has a kind of its own.
    let mut body = target.object.clone();
    for (parent, key) in [("", "apiVersion"), ("", "kind"), ("/metadata", "namespace")] {
        body.remove(parent, key);
    }
    let subresource = options.subresource.as_deref();
    let path = target.path(subresource);
    let patch_type = if options.strategic { PatchType::Strategic } else { PatchType::Merge };
    loop {
        let before = writer.current(&path).await?;
        if let Some(response) = writer.patch(&path, patch_type, body.clone(), before.as_ref()).await? {
            let sent = if options.strategic { without_directives(&body) } else { body };
            return writer.written(target, response, sent, before, subresource).await;
        }
    }
}

/// What a strategic patch asks to have stored, without its `$patch` and other orders.
fn without_directives(patch: &Value) -> Value {
    let is_deletion = |value: &Value| value["$patch"] == "delete";
    match patch {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, value)| !key.starts_with('$') && !is_deletion(value));
            kept.map(|(key, value)| (key.clone(), without_directives(value))).collect()
        }
        Value::Array(items) => {
            items.iter().filter(|item| item.get("$patch").is_none()).map(without_directives).collect()
        }
        other => other.clone(),
    }
}
