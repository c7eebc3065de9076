//! What a CRD's conversion webhook loses of an object on the way to another version and back.

use serde_json::{Value, json};

use super::reviews::Reviewer;
use crate::engine::{Session, objects};
use crate::gate::crds::coverage::Coverage;
use crate::gate::crds::{required_name, schema_of, served_versions};
use crate::gate::facts::{Fact, LossyConversion};
use crate::model::caller::Caller;
use crate::model::error::Result;
use crate::model::object::Json;
use crate::model::object_id::ObjectId;
use crate::model::observation::Answer;
use crate::model::step::ApplyMode;

/// Between the storage version and each other that is served, in both directions. `known` are objects that may be of
/// its kind, and `is_mutated` tells that an admission webhook may change them too.
pub async fn round_trips(
    session: &Session<'_>,
    crd: &Value,
    caller: Caller<'_>,
    known: &[&Value],
    is_mutated: bool,
) -> Result<Vec<Fact>> {
    let versions = crd.items("/spec/versions");
    let storage = versions.iter().find(|own| own["storage"] == true).map_or("", |own| own.text("/name"));
    let reviewer = Reviewer::new(session, caller, crd.items("/spec/conversion/webhook/conversionReviewVersions"));
    let (trip, served, mut facts) =
        (RoundTrip { reviewer, crd, storage, is_mutated }, Vec::from_iter(served_versions(crd)), Vec::new());
    for other in served.iter().map(String::as_str).filter(|own| *own != storage) {
        let is_deprecated = versions.iter().any(|own| own["name"] == other && own["deprecated"] == true);
        for (from, through) in [(other, storage), (storage, other)] {
            if !served.iter().any(|own| own == from) {
                continue;
            }
            let coverage = trip.coverage(from, known);
            match coverage.losses(async |object| trip.of(&coverage, object, through).await).await? {
                None => facts.push(Fact::gap_in(
                    ObjectId::of(crd),
                    format!(
                        "no generated {from} object was accepted and converted to {through}; give one under `samples`"
                    ),
                )),
                Some(losses) => facts.extend(losses.first().map(|first| {
                    Fact::ConversionLoses(LossyConversion {
                        crd: ObjectId::of(crd),
                        service: trip.reviewer.caller.service().unwrap_or_default().1.to_owned(),
                        from: from.to_owned(),
                        through: through.to_owned(),
                        is_lost_when_stored: through == storage,
                        is_provisional: is_deprecated || other.contains("alpha"),
                        fields: losses.iter().map(|loss| loss.path.clone()).collect(),
                        example: first.object.pointer(&first.path.pointer()).cloned().unwrap_or_default(),
                    })
                })),
            }
        }
    }
    facts.extend(trip.reviewer.gap(crd));
    Ok(facts)
}

struct RoundTrip<'a> {
    reviewer: Reviewer<'a>,
    crd: &'a Value,
    storage: &'a str,
    is_mutated: bool,
}

impl RoundTrip<'_> {
    fn api_version(&self, version: &str) -> String {
        format!("{}/{version}", self.crd.text("/spec/group"))
    }

    fn coverage(&self, version: &str, known: &[&Value]) -> Coverage<'_> {
        let (api_version, kind) = (self.api_version(version), &self.crd["spec"]["names"]["kind"]);
        let (schema, mut base) = (schema_of(self.crd, version), json!({ "apiVersion": api_version, "kind": kind }));
        known
            .iter()
            .filter(|own| own["apiVersion"] == api_version && own["kind"] == *kind)
            .take(1)
            .for_each(|own| base.clone_from(own));
        base["metadata"] = json!({ "name": required_name(schema).as_deref().unwrap_or("generated") });
        Coverage::new(schema, base)
    }

    /// None where the server does not take the object, or the webhook does not convert it. A generated text may well be
    /// one that no user would write.
    async fn of(&self, coverage: &Coverage<'_>, sent: &Value, through: &str) -> Result<Option<Value>> {
        let Answer::Written(written) =
            objects::write(self.reviewer.session, sent, ApplyMode::Create, false).await?.answer
        else {
            return Ok(None);
        };
        // A dry run goes to the storage version and back, which prunes what that version's schema lacks as well.
        if through == self.storage && (!self.is_mutated || coverage.lost(sent, &written.stored).is_empty()) {
            return Ok(Some(written.stored));
        }
        let mut admitted = written.stored;
        json_patch::merge(&mut admitted, sent);
        let Some(there) = self.convert(&admitted, &self.api_version(through)).await? else { return Ok(None) };
        self.convert(&there, sent.text("/apiVersion")).await
    }

    async fn convert(&self, object: &Value, to: &str) -> Result<Option<Value>> {
        let request = json!({ "desiredAPIVersion": to, "objects": [object] });
        let response = self.reviewer.ask("apiextensions.k8s.io", "ConversionReview", request).await?;
        Ok(response
            .filter(|own| own["result"]["status"] == "Success")
            .and_then(|own| own["convertedObjects"].get(0).cloned()))
    }
}
