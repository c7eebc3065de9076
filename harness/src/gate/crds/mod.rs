//! Makes the custom resources that could show a CRD to have broken its users. Only a server says whether one does.
//!
//! `candidates` compares two schemas, `generator` makes an object for each difference, and `harm` reads the answers.

mod candidates;
pub mod coverage;
mod generator;
pub mod harm;
#[cfg(test)]
mod tests;
mod texts;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

pub use self::candidates::Candidate;
pub use self::generator::Effort;
use self::generator::Generator;
use super::source::crds::drop_descriptions;
use crate::model::kinds;
use crate::model::object::Json;
use crate::model::path::{FieldPath, Segment};
use crate::model::pattern;
use crate::model::rendered::CRD;

/// One version that the earlier CRD served, and that this one may not take in the same way.
pub struct VersionChange {
    /// Neither has its descriptions.
    pub earlier: Value,
    pub current: Value,
    pub version: String,
}

impl VersionChange {
    /// For each CRD that is among both sets of objects.
    pub fn all<'a>(earlier: impl Iterator<Item = &'a Value>, current: &[&Value]) -> Vec<Self> {
        let mut changes = Vec::new();
        for old in earlier.filter(|own| own["kind"] == CRD) {
            let is_changed =
                |own: &&&Value| own["kind"] == CRD && own.name() == old.name() && own["spec"] != old["spec"];
            let Some(new) = current.iter().find(is_changed) else { continue };
            let [mut earlier, mut current] = [old, *new].map(Value::clone);
            [&mut earlier, &mut current].into_iter().for_each(drop_descriptions);
            let mut versions: Vec<String> = served_versions(old).collect();
            versions.dedup();
            let change = |version| Self { earlier: earlier.clone(), current: current.clone(), version };
            changes.extend(versions.into_iter().map(change).filter(|own| !own.candidates(Effort::Least).is_empty()));
        }
        changes
    }

    pub fn is_still_served(&self) -> bool {
        let kind = |crd: &'_ Value| crd["spec"]["names"]["kind"].clone();
        kind(&self.earlier) == kind(&self.current) && served_versions(&self.current).any(|own| own == self.version)
    }

    /// The content of each object that is worth a try, by the field that it is about.
    pub fn candidates(&self, effort: Effort) -> Vec<Candidate> {
        let (old, generator) = (schema_of(&self.earlier, &self.version), Generator { effort });
        if !self.is_still_served() {
            return vec![Candidate { path: FieldPath::default(), contents: vec![generator.sample(old, 0)] }];
        }
        let mut found = candidates::between(old, schema_of(&self.current, &self.version), generator);
        // With no converter, the storage version's schema prunes the object too.
        let [was, now] = [&self.earlier, &self.current].map(|crd| storage_version(crd, &self.version));
        if now != self.version && (was != now || schema_of(&self.earlier, was) != schema_of(&self.current, now)) {
            found.extend(candidates::between(old, schema_of(&self.current, now), generator));
        }
        found
    }

    /// A whole object of this CRD's group, or of another.
    pub fn object(&self, group: &str, name: &str, content: &Value) -> Value {
        let api_version = format!("{group}/{}", self.version);
        let mut object = json!({ "apiVersion": api_version, "kind": self.earlier["spec"]["names"]["kind"] });
        object["metadata"] =
            json!({ "name": required_name(schema_of(&self.earlier, &self.version)).as_deref().unwrap_or(name) });
        for (key, value) in content.entries("").filter(|(key, _)| !generator::HEADER.contains(&key.as_str())) {
            object[key] = value.clone();
        }
        object
    }

    /// Gives an object a field that the new CRD requires, so that its other fields can be judged.
    pub fn fill(&self, object: &mut Value, field: &FieldPath) {
        let schema = field.segments().iter().fold(schema_of(&self.current, &self.version), generator::child);
        if let Some((parent, key)) = field.pointer().rsplit_once('/')
            && let Some(Value::Object(fields)) = object.pointer_mut(parent)
        {
            fields.insert(key.to_owned(), Generator { effort: Effort::Some }.sample(schema, 0));
        }
    }

    /// The place in the new CRD that has, or had, the schema of an object's field. None stands for the whole version.
    pub fn place_of(&self, field: Option<&FieldPath>) -> String {
        let versions = self.current.items("/spec/versions");
        let Some(at) = versions.iter().position(|own| own["name"] == self.version) else {
            return format!("spec.versions[{}]", self.version);
        };
        let Some(field) = field else { return format!("spec.versions[{at}].served") };
        let start = if versions[at].get("schema").is_some() {
            format!("versions[{at}].schema")
        } else {
            "validation".to_owned()
        };
        let (mut place, mut schema) =
            (format!("spec.{start}.openAPIV3Schema"), schema_of(&self.earlier, &self.version));
        for segment in field.segments() {
            place += &match segment {
                Segment::Index(_) => ".items".to_owned(),
                Segment::Key(_) if schema["additionalProperties"].is_object() => ".additionalProperties".to_owned(),
                Segment::Key(key) => format!(".properties.{key}"),
            };
            schema = generator::child(schema, segment);
        }
        place
    }

    pub fn has_status_subresource(&self) -> bool {
        let own = self.earlier.items("/spec/versions").iter().filter(|own| own["name"] == self.version);
        own.chain([&self.earlier["spec"]]).any(|own| own["subresources"].get("status").is_some())
    }

    pub fn has_a_converter(&self) -> bool {
        [&self.earlier, &self.current].into_iter().any(has_a_converter)
    }

    /// One of the two CRDs in a group of its own, so that both can be installed at once. It needs no converter, and
    /// takes `status` with the rest of an object.
    pub fn alias(&self, crd: &Value, group: &str) -> Value {
        let (spec, is_beta) = (&crd["spec"], crd["apiVersion"] != "apiextensions.k8s.io/v1");
        let storage = if is_beta { &self.version } else { storage_version(crd, &self.version) };
        let version = |name: &str| {
            let is_served = name != self.version || served_versions(crd).any(|own| own == name);
            let mut own = json!({ "name": name, "served": is_served, "storage": name == storage });
            if !is_beta {
                let anything = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
                own["schema"]["openAPIV3Schema"] =
                    Some(schema_of(crd, name)).filter(|own| own.is_object()).unwrap_or(&anything).clone();
            }
            own
        };
        let mut names = vec![self.version.as_str(), storage];
        names.dedup();
        let plural = spec.text("/names/plural");
        let mut alias = json!({
            "apiVersion": crd["apiVersion"],
            "kind": CRD,
            "metadata": { "name": format!("{plural}.{group}") },
            "spec": {
                "group": group,
                "scope": spec["scope"],
                "names": { "kind": spec["names"]["kind"], "plural": plural },
                "versions": names.into_iter().map(version).collect::<Value>(),
            },
        });
        if is_beta {
            alias["spec"]["preserveUnknownFields"] = (spec["preserveUnknownFields"] != false).into();
            if let schema @ Value::Object(_) = schema_of(crd, &self.version) {
                alias["spec"]["validation"]["openAPIV3Schema"] = schema.clone();
            }
        }
        alias
    }
}

/// Some kinds are singletons, whose one object must have a certain name.
pub fn required_name(schema: &Value) -> Option<String> {
    let own = &schema["properties"]["metadata"]["properties"]["name"];
    if own.get("enum").is_some() || own.get("pattern").is_some() {
        return Generator { effort: Effort::Least }.sample(own, 0).as_str().map(str::to_owned);
    }
    static FIXED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"self\.metadata\.name *== *['"]([^'"]+)"#));
    generator::rules(schema).find_map(|rule| Some(FIXED.captures(rule)?[1].to_owned()))
}

pub fn served_versions(crd: &Value) -> impl Iterator<Item = String> {
    kinds::defined_by(crd).filter_map(|(api_version, _)| Some(api_version.rsplit_once('/')?.1.to_owned()))
}

pub fn schema_of<'a>(crd: &'a Value, version: &str) -> &'a Value {
    let own = crd.items("/spec/versions").iter().find(|own| own["name"] == version).and_then(|own| own.get("schema"));
    &own.unwrap_or(&crd["spec"]["validation"])["openAPIV3Schema"]
}

fn has_a_converter(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook"
}

/// The version whose schema prunes a stored object. A converter is taken to keep all that `version` has.
fn storage_version<'a>(crd: &'a Value, version: &'a str) -> &'a str {
    let stored = crd.items("/spec/versions").iter().find(|own| own["storage"] == true);
    stored.filter(|_| !has_a_converter(crd)).map_or(version, |own| own.text("/name"))
}
