//! Keeps generated custom resources in the cluster through a real upgrade and rollback.

use serde_json::Value;

use super::cluster::TestCluster;
use crate::engine::{crds, objects};
use crate::gate::crds::{Effort, VersionChange, harm};
use crate::gate::facts::{After, Fact, Harm};
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::observation::{Answer, ReadBack};
use crate::model::step::ApplyMode;

/// Of each version of a CRD.
const MOST_OBJECTS: usize = 20;

pub struct GeneratedObjects(Vec<(VersionChange, Vec<Generated>)>);

struct Generated {
    sent: Value,
    /// As it was last seen.
    stored: Value,
}

impl GeneratedObjects {
    /// For the CRDs that are installed as `earlier` has them, and that the upgrade to `current` changes.
    pub async fn create(cluster: &TestCluster<'_>, earlier: &[&Value], current: &[&Value]) -> Result<Self> {
        // A real operator would act on them, and a stand-in's conversion would lose their fields.
        let has_operators = cluster.has_real_nodes || !cluster.target().config.serve.is_empty();
        let mut changes = VersionChange::all(earlier.iter().copied(), current);
        changes.retain(|own| !has_operators && cluster.capabilities().is_disposable && !own.has_a_converter());
        if !changes.is_empty() {
            crds::await_definitions(cluster.session).await?;
        }
        let mut all = Vec::new();
        for change in changes {
            let (group, mut created) = (change.earlier.text("/spec/group"), Vec::new());
            let contents = change.candidates(Effort::Some).into_iter().flat_map(|own| own.contents);
            for (nth, content) in contents.take(MOST_OBJECTS).enumerate() {
                let sent = change.object(group, &format!("generated-{}-{nth}", change.version), &content);
                if let Answer::Written(written) =
                    objects::write(cluster.session, &sent, ApplyMode::Create, true).await?.answer
                {
                    created.push(Generated { sent, stored: written.stored });
                }
            }
            all.push((change, created));
        }
        Ok(Self(all))
    }

    /// Reads each back, and writes it again as its controller would, so that the rollback meets what the new CRD stores.
    pub async fn check(&mut self, cluster: &TestCluster<'_>, after: &After) -> Result<Vec<Fact>> {
        let (mut facts, is_announced) = (Vec::new(), cluster.target().says_breaking());
        if !self.0.is_empty() {
            crds::await_definitions(cluster.session).await?;
        }
        for (change, all) in &mut self.0 {
            for Generated { sent, stored } in all {
                let mut harms = Vec::new();
                if let ReadBack::Found(mut now) = objects::read_back(cluster.session, sent).await? {
                    harms = harm::of_storage(change, sent, [stored, &now]);
                    // The defaults of a stored object have been filled in, and say nothing of a new one's.
                    harms.retain(|harm| matches!(harm, Harm::Dropped(path) if sent.pointer(&path.pointer()).is_some()));
                    stored.clone_from(&now);
                    now["metadata"] = sent["metadata"].clone();
                    now.set(&["metadata", "labels", "kubecompat/written-after"], after.stage().to_string());
                    match objects::write(cluster.session, &now, ApplyMode::Client, true).await?.answer {
                        Answer::Written(written) => *stored = written.stored,
                        // Only a cause with a field is the schema's. A policy of the chart may object too.
                        Answer::Refused(refusal) if refusal.names_a_field() && *after != After::Rollback => {
                            harms.extend(harm::of_refusal(&refusal));
                        }
                        _ => {}
                    }
                } else if !change.is_still_served() && *after != After::Rollback {
                    harms.push(Harm::NotServed);
                }

                let as_break = |harm| harm::as_break(change, sent, harm, Some(after.clone()), is_announced);
                facts.extend(harms.into_iter().map(as_break).map(Fact::CrdBroken));
            }
        }
        Ok(facts)
    }
}
