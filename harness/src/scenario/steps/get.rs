//! `get`: reads whole objects, through whichever version the step names.

use super::selection;
use crate::api::Request;
use crate::engine::Session;
use crate::engine::target::{Target, not_served};
use crate::model::error::Result;
use crate::model::observation::{Answer, Observation};
use crate::model::step::Get;

pub async fn perform(session: &Session<'_>, get: &Get) -> Result<Observation> {
    let subresource = get.subresource.as_deref();
    let with_status = get.status || subresource == Some("status");
    let mut exchanges = Vec::new();
    let objects = match &get.selector {
        Some(selector) => selection::objects(session, &get.objects[0], selector).await?,
        None => Ok(get.objects.clone()),
    };
    for object in &objects.map_err(|none| exchanges.push(none)).unwrap_or_default() {
        exchanges.push(match Target::locate(session, object).await? {
            Ok(target) => {
                let response = session.api().send(Request::get(target.path(subresource))).await?;
                target.exchange(response, |object| Answer::Read { object, with_status })
            }
            Err(reference) => not_served(reference),
        });
    }
    Ok(Observation { exchanges, ..Observation::default() })
}
