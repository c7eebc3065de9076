//! What `apply`, `patch` and `delete` share.

use crate::engine::target::{Target, not_served};
use crate::engine::write::Writer;
use crate::engine::{Session, barrier};
use crate::model::error::Result;
use crate::model::observation::{Exchange, Observation};
use crate::model::step::Write;

/// Writes a step's objects in order, each through `one`.
pub async fn each(
    session: &Session<'_>,
    write: &Write,
    one: impl AsyncFn(&Writer, &Target) -> Result<Exchange>,
) -> Result<Observation> {
    let user = write.account.as_ref().map(|account| session.user_of(account));
    if user.is_some() {
        barrier::rbac(session.cluster(), &session.namespace, session.lease.is_exclusive()).await?;
    }
    let writer = Writer::as_user(session, user).dry(write.dry_run).strict(write.strict);
    let mut observation = Observation::default();
    for object in &write.objects {
        let object = if write.is_rendered { object.clone() } else { session.fill(object) };
        let exchange = match Target::as_written(session, object).await? {
            Ok(target) => {
                let exchange = one(&writer, &target).await?;
                writer.settle(&target, &exchange.answer).await?;
                observation.related.push(target.object);
                exchange
            }
            Err(reference) => not_served(reference),
        };
        observation.exchanges.push(exchange);
    }
    Ok(observation)
}
