//! `delete`: asks for the deletion, and leaves waiting for it to `absent`.

use super::write;
use crate::api::Request;
use crate::engine::Session;
use crate::model::error::Result;
use crate::model::observation::{Answer, Observation};
use crate::model::step::Write;

pub async fn perform(session: &Session<'_>, write: &Write) -> Result<Observation> {
    write::each(session, write, async |writer, target| {
        Ok(target.exchange(writer.send(Request::delete(target.path(None))).await?, |_| Answer::Deleted))
    })
    .await
}
