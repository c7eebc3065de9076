//! The objects that a label selector names.

use serde_json::{Value, json};

use crate::api::{Request, items_of};
use crate::engine::Session;
use crate::engine::target::{Target, not_served};
use crate::model::error::Result;
use crate::model::normalize;
use crate::model::object::Json;
use crate::model::observation::{Answer, Exchange};

/// References to them, or else the exchange that says why there is none.
pub async fn objects(session: &Session<'_>, kind: &Value, selector: &str) -> Result<Result<Vec<Value>, Exchange>> {
    let target = match Target::locate(session, kind).await? {
        Ok(target) => target,
        Err(reference) => return Ok(Err(not_served(reference))),
    };
    let request = Request::get(target.collection()).query("labelSelector", session.fill_text(selector));
    let response = session.api().send(request).await?;
    if response.body.items("/items").is_empty() {
        return Ok(Err(target.exchange(response, |_| Answer::NoneSelected)));
    }
    let mut found = items_of(response.body);
    found.sort_by_cached_key(order);
    let reference = |object: &Value| json!({ "apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": object["metadata"] });
    Ok(Ok(found.iter().map(reference).collect()))
}

/// A generated name is masked in a transcript, so it must not decide the order there.
fn order(object: &Value) -> (String, String) {
    let (prefix, mut content) = (object.text("/metadata/generateName"), normalize::without_status(object));
    content.remove("/metadata", "name");
    (if prefix.is_empty() { object.name() } else { prefix }.to_owned(), content.to_string())
}
