//! Answers an admission or a conversion review as a scenario's script says.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::model::object::Json;
use crate::model::serve::Script;

pub fn answer(script: &Script, review: &Value) -> String {
    let request = &review["request"];
    let mut response = if review["kind"] == "ConversionReview" { convert(script, request) } else { admit(script) };
    response["uid"] = script.uid.as_deref().unwrap_or(request.text("/uid")).into();
    let mut answer = json!({ "apiVersion": review["apiVersion"], "kind": review["kind"], "response": response });
    for key in &script.omit {
        answer.remove("", key).or_else(|| answer.remove("/response", key));
    }
    script.body.clone().unwrap_or_else(|| answer.to_string())
}

fn admit(script: &Script) -> Value {
    let mut response = json!({ "allowed": script.deny.is_none() });
    if let Some(message) = &script.deny {
        response["status"] = json!({ "code": 403, "reason": "Forbidden", "message": message });
    }
    if let Some(patch) = &script.patch {
        response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        response["patchType"] = "JSONPatch".into();
    }
    if !script.warnings.is_empty() {
        response["warnings"] = json!(script.warnings);
    }
    response
}

/// One script serves both directions, so an operation that does not fit an object is passed over.
fn convert(script: &Script, request: &Value) -> Value {
    if let Some(message) = &script.deny {
        return json!({ "result": { "status": "Failure", "message": message } });
    }
    let operations: json_patch::Patch =
        script.patch.clone().and_then(|patch| serde_json::from_value(patch).ok()).unwrap_or_default();
    let convert = |object: &Value| {
        let mut object = object.clone();
        object.set(&["apiVersion"], request.text("/desiredAPIVersion"));
        for operation in operations.chunks(1) {
            let _ = json_patch::patch(&mut object, operation);
        }
        object
    };
    json!({ "result": { "status": "Success" }, "convertedObjects": request.items("/objects").iter().map(convert).collect::<Value>() })
}
