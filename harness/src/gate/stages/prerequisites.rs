//! Installs what the user says that a real cluster would have.

use std::time::Duration;

use serde_json::Value;

use crate::engine::{Session, StandIns, crds, objects};
use crate::gate::evidence::{Check, Checked};
use crate::gate::probes::tenancy;
use crate::helm::{HelmProgram, Reach};
use crate::model::error::Error;
use crate::model::gate::Prerequisite;
use crate::model::object::Json;
use crate::model::observation::Answer;
use crate::model::release::Chart;
use crate::model::step::ApplyMode;
use crate::model::version::Helm;

/// Gives the Secrets that the cluster then holds.
pub async fn install(session: &Session<'_>, prerequisites: &[Prerequisite]) -> Check<Vec<Value>> {
    if prerequisites.is_empty() {
        return Ok(Checked::not_applicable());
    }
    if !session.cluster().capabilities.writes_cluster_wide {
        return Ok(Checked::skipped("the gate installs them only on its own clusters"));
    }
    let stand_ins = StandIns::start(session).ok();
    for (index, prerequisite) in prerequisites.iter().enumerate() {
        match prerequisite {
            Prerequisite::Objects(objects) => {
                for object in objects {
                    session
                        .provide_namespace(
                            Some(object.namespace())
                                .filter(|name| !name.is_empty() && object["kind"] != "Namespace")
                                .unwrap_or("default"),
                        )
                        .await?;
                    let cause = match objects::write(session, object, ApplyMode::Server, true).await?.answer {
                        Answer::Refused(refusal) => refusal.message,
                        Answer::NotServed => format!("{} is not served", object.text("/apiVersion")),
                        _ => continue,
                    };
                    return Err(Error::environment(format!(
                        "cannot install the prerequisite {}: {cause}",
                        object.label()
                    )));
                }
            }
            Prerequisite::Chart { chart: Chart::Path(chart), namespace, values } => {
                let namespace = namespace.as_deref().unwrap_or(&session.namespace);
                session.provide_namespace(namespace).await?;
                let helm =
                    HelmProgram::new(session, Helm::Major(3), None, Reach::Anything).await?.in_namespace(namespace);
                let install =
                    helm.command(["install", &format!("prerequisite-{}", index + 1)]).args(helm.values(values)?);
                install.arg(chart).read(Duration::from_mins(10)).await?;
            }
            Prerequisite::Chart { .. } => return Err(Error::environment("a prerequisite was not fetched")),
        }
    }
    drop(stand_ins);
    crds::await_definitions(session).await?;
    tenancy::secrets(session).await.map(Checked::ran)
}
