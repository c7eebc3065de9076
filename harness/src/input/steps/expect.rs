//! Reads one entry of a step's `expect`.

use super::written::Scope;
use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::model::error::Result;
use crate::model::expectation::{Claim, Expectation, Topic};
use crate::model::list;
use crate::model::version::Helm;

/// Each key with its topic, and whether that must happen.
const CLAIMS: [(&str, (Topic, bool)); 6] = [
    ("accepted", (Topic::Accepted, true)),
    ("rejected", (Topic::Rejected, true)),
    ("warning", (Topic::Warning, true)),
    ("dropped", (Topic::Dropped, true)),
    ("called", (Topic::Called, true)),
    ("not-called", (Topic::Called, false)),
];

/// None where the entry is for another case.
pub fn read(node: &Node, scope: &Scope) -> Result<Option<Expectation>> {
    let place = node.place.clone();
    if !node.is_map() {
        let (topic, wanted) = node.choice("expectation", &CLAIMS)?;
        let claims = vec![Claim { topic, wanted, text: String::new() }];
        return Ok(Some(Expectation {
            place,
            k8s: Default::default(),
            profiles: Vec::new(),
            helm: Vec::new(),
            claims,
        }));
    }
    let keys = CLAIMS.map(|(key, _)| key);
    let fields = Fields::new(node, &[&keys[..], &["k8s", "case", "profile", "helm"]].concat())?;
    let mut claims = Vec::new();
    for (key, (topic, wanted)) in CLAIMS {
        claims.extend(fields.each(key, |value| match value.boolean() {
            Ok(truth) => Ok(Claim { topic, wanted: wanted == truth, text: String::new() }),
            Err(_) => {
                Ok(Claim { topic, wanted, text: value.string().map_err(|_| value.wrong_type("text, true or false"))? })
            }
        })?);
    }
    if claims.is_empty() {
        return Err(node.error("this expects nothing").help(format!("add one of {}", list(keys))));
    }
    let expectation = Expectation {
        place,
        k8s: fields.or_default("k8s", Node::range)?,
        profiles: fields.each("profile", |name| name.one_of("profile of this scenario", scope.profiles))?,
        helm: fields.each("helm", |version| version.version().map(Helm::major))?,
        claims,
    };
    Ok(scope.includes(&fields)?.then_some(expectation))
}
