//! `apply`.

use super::write;
use crate::engine::Session;
use crate::engine::apply::apply;
use crate::model::error::Result;
use crate::model::observation::Observation;
use crate::model::step::{ApplyMode, Write};

pub async fn perform(session: &Session<'_>, write: &Write, mode: ApplyMode) -> Result<Observation> {
    write::each(session, write, async |writer, target| apply(writer, target, mode).await).await
}
