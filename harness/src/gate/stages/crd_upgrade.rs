//! Installs the earlier and the new form of a CRD side by side, and sends both the same generated objects.

use std::collections::BTreeSet;

use serde_json::Value;

use super::cluster::TestCluster;
use crate::engine::objects;
use crate::gate::crds::{Effort, VersionChange, harm};
use crate::gate::evidence::{Check, Checked};
use crate::gate::facts::{Fact, Harm};
use crate::host::random_hex;
use crate::model::error::Result;
use crate::model::list;
use crate::model::object_id::ObjectId;
use crate::model::observation::Answer;
use crate::model::path::FieldPath;
use crate::model::rendered::Render;
use crate::model::step::ApplyMode;

const NAME: &str = "sample";
/// A field that is filled in may have required fields of its own.
const MOST_RETRIES: usize = 3;

pub async fn run(cluster: &TestCluster<'_>, previous: &Render, current: &Render) -> Check<Vec<Fact>> {
    let current: Vec<&Value> = current.iter().map(|own| &own.object).collect();
    let changes = VersionChange::all(previous.iter().map(|own| &own.object), &current);
    if changes.is_empty() {
        return Ok(Checked::not_applicable());
    }
    if !cluster.may_leave_the_namespace() {
        return Ok(Checked::skipped("that needs --allow-cluster-wide"));
    }
    cluster.note_change();
    let mut facts = Vec::new();
    for change in &changes {
        let groups = [(); 2].map(|()| format!("g{}.kubecompat.invalid", random_hex(4)));
        facts.extend(SideBySide { cluster, change, groups }.facts().await?);
    }
    Ok(Checked::ran(facts))
}

struct SideBySide<'a> {
    cluster: &'a TestCluster<'a>,
    change: &'a VersionChange,
    /// Of the earlier CRD's copy, and of the new one's.
    groups: [String; 2],
}

impl SideBySide<'_> {
    async fn facts(&self) -> Result<Vec<Fact>> {
        let Self { cluster, change, groups } = self;
        let gap =
            |words: String| Fact::gap_in(ObjectId::of(&change.current), format!("in {}, {words}", change.version));
        let install = async |crd: &Value, group: &str| {
            let answer =
                objects::write(cluster.session, &change.alias(crd, group), ApplyMode::Create, true).await?.answer;
            Ok(matches!(answer, Answer::Written(_)))
        };
        let installed = tokio::try_join!(install(&change.earlier, &groups[0]), install(&change.current, &groups[1]))?;
        if installed != (true, true) {
            let which = if installed.0 { "this" } else { "the earlier" };
            return Ok(vec![gap(format!("no objects were compared, since the server does not take {which} CRD"))]);
        }
        let (mut facts, mut places, mut tried, mut untried) =
            (Vec::new(), BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let is_announced = cluster.target().says_breaking();
        for effort in Effort::ALL {
            let mut candidates = change.candidates(effort);
            candidates.retain(|own| !tried.contains(&own.path));
            for candidate in candidates {
                untried.insert(candidate.path.clone());
                for content in &candidate.contents {
                    let Some(harms) = self.harms(content).await? else { continue };
                    tried.insert(candidate.path.clone());

                    let breaks =
                        harms.into_iter().map(|harm| harm::as_break(change, content, harm, None, is_announced));
                    facts.extend(
                        breaks
                            .filter(|own| places.insert((own.field.clone(), matches!(own.harm, Harm::Defaulted(..)))))
                            .map(Fact::CrdBroken),
                    );
                }
            }
        }
        let shown =
            |path: &FieldPath| if path.segments().is_empty() { "its root".to_owned() } else { path.to_string() };
        let untried: Vec<String> = untried.difference(&tried).map(shown).take(5).collect();
        if !untried.is_empty() {
            facts.push(gap(format!(
                "no object could be generated that tries the change to {}; give one under `samples`",
                list(untried)
            )));
        }
        Ok(facts)
    }

    /// None where the earlier CRD does not take it.
    async fn harms(&self, content: &Value) -> Result<Option<Vec<Harm>>> {
        let send = async |object: &Value| {
            Ok(objects::write(self.cluster.session, object, ApplyMode::Create, false).await?.answer)
        };
        let [sent, mut again] = self.groups.each_ref().map(|group| self.change.object(group, NAME, content));
        let Answer::Written(earlier) = send(&sent).await? else { return Ok(None) };
        let (mut harms, mut filled) = (Vec::new(), Vec::<FieldPath>::new());
        for _ in 0..MOST_RETRIES {
            match send(&again).await? {
                Answer::Written(now) => {
                    harms.extend(harm::of_storage(self.change, &sent, [&earlier.stored, &now.stored]))
                }
                Answer::Refused(refusal) => {
                    // What the gate has filled in is not the earlier CRD's object any more, so only losses count then.
                    if filled.is_empty() {
                        harms.extend(harm::of_refusal(&refusal));
                    }
                    let required = refusal.causes.iter().filter(|own| own.reason == "FieldValueRequired");
                    let missing: Vec<FieldPath> = required.map(|own| FieldPath::from_dotted(&own.field)).collect();
                    if !missing.is_empty() {
                        missing.iter().for_each(|field| self.change.fill(&mut again, field));
                        filled.extend(missing);
                        continue;
                    }
                }
                _ => harms.push(Harm::NotServed),
            }
            break;
        }
        harms.retain(|harm| !matches!(harm, Harm::Defaulted(path, ..) if filled.contains(path)));
        Ok(Some(harms))
    }
}
