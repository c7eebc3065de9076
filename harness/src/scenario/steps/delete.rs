//! `delete`: asks for the deletion, and leaves waiting for it to `absent`.

use super::{selection, write};
use crate::api::Request;
use crate::engine::Session;
use crate::model::error::Result;
use crate::model::observation::{Answer, Observation};
use crate::model::step::Write;

pub async fn perform(session: &Session<'_>, write: &Write) -> Result<Observation> {
    let Some(selector) = &write.selector else { return delete(session, write).await };
    match selection::objects(session, &write.objects[0], selector).await? {
        Ok(objects) => delete(session, &Write { objects, is_rendered: true, ..write.clone() }).await,
        Err(none) => Ok(Observation { exchanges: vec![none], ..Observation::default() }),
    }
}

async fn delete(session: &Session<'_>, write: &Write) -> Result<Observation> {
    write::each(session, write, async |writer, target| {
        Ok(target.exchange(writer.send(Request::delete(target.path(None))).await?, |_| Answer::Deleted))
    })
    .await
}
