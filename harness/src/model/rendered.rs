//! The objects of a chart or a set of manifests, each with the file that it came from. They hold real Secrets.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use super::compare;
use super::kinds::ApiKind;
use super::object::{Json, group_of};
use super::object_id::ObjectId;
use super::pod::PodTemplate;

pub const CRD: &str = "CustomResourceDefinition";
pub const HPA: &str = "HorizontalPodAutoscaler";

pub struct Rendered {
    pub object: Value,
    pub file: String,
    /// Where it starts, in a file that is no template.
    pub line: Option<usize>,
    pub repeated_keys: Vec<String>,
    /// The objects above it in the same YAML document, which are lost. Each is given as `Kind/name`.
    pub overwritten: Vec<String>,
    /// Equal for equal objects.
    pub digest: u64,
}

impl Rendered {
    pub fn new(object: Value, file: String) -> Self {
        Self { digest: digest(&object), object, file, line: None, repeated_keys: Vec::new(), overwritten: Vec::new() }
    }

    pub fn kind(&self) -> &str {
        self.object.text("/kind")
    }

    pub fn api_version(&self) -> &str {
        self.object.text("/apiVersion")
    }

    pub fn group(&self) -> &str {
        group_of(self.api_version())
    }

    /// `Kind/name`.
    pub fn label(&self) -> String {
        self.object.label()
    }

    pub fn id(&self) -> ObjectId {
        ObjectId::of(&self.object)
    }

    /// The same in every API version.
    pub fn identity(&self) -> (&str, &str, &str) {
        (self.kind(), self.object.namespace(), self.object.name())
    }

    pub fn annotation(&self, key: &str) -> &str {
        self.object.annotation(key)
    }

    pub fn is_hook(&self) -> bool {
        self.object.is_hook()
    }

    pub fn is_test(&self) -> bool {
        self.object.is_test()
    }

    /// Helm installs these as they are, before it renders, and never touches them again.
    pub fn is_in_crds_folder(&self) -> bool {
        self.line.is_none() && lies_under_crds(&self.file)
    }

    /// Whether `helm get manifest` would list it, so that an upgrade updates it or deletes it.
    pub fn is_in_manifest(&self) -> bool {
        !self.is_hook() && !self.is_in_crds_folder()
    }

    pub fn api_kind(&self) -> ApiKind {
        (self.api_version().to_owned(), self.kind().to_owned())
    }

    pub fn defines(&self, other: &Self) -> bool {
        self.kind() == CRD
            && self.object["spec"]["group"] == other.group()
            && self.object["spec"]["names"]["kind"] == other.kind()
    }
}

/// The `metadata` and `spec` of the pods that an object's controller makes.
pub fn pod_template(object: &Value) -> Option<&Value> {
    PodTemplate::of(object).filter(|_| object["kind"] != "Pod").map(|pod| pod.value)
}

/// For a path from a chart's folder, which may lead into a dependency.
pub fn lies_under_crds(file: &str) -> bool {
    match file.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) {
        Some((_, within)) => lies_under_crds(within),
        None => file.starts_with("crds/"),
    }
}

fn digest(object: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    object.hash(&mut hasher);
    hasher.finish()
}

/// Objects are shared, since most of a chart's are the same under any values.
pub type Render = Vec<Arc<Rendered>>;

pub fn find<'a>(render: &'a Render, id: &ObjectId) -> Option<&'a Arc<Rendered>> {
    render.iter().find(|rendered| id.names(&rendered.object))
}

/// What differs between two renders with the same values: random passwords, certificates and names.
#[derive(Clone, Default)]
pub struct Noise {
    /// JSON pointers, by the object's file and kind.
    fields: HashMap<(String, String), HashSet<String>>,
}

impl Noise {
    pub fn between(first: &Render, second: &Render) -> Self {
        let mut noise = Self::default();
        for (a, b) in first.iter().zip(second).filter(|(a, b)| a.digest != b.digest) {
            let pointers = compare::changes(&a.object, &b.object).into_iter().map(|change| change.path.pointer());
            noise.fields.entry((a.file.clone(), a.kind().to_owned())).or_default().extend(pointers);
        }
        noise
    }

    /// The JSON pointers of what is random in an object.
    pub fn of(&self, rendered: &Rendered) -> Option<&HashSet<String>> {
        self.fields.get(&(rendered.file.clone(), rendered.kind().to_owned()))
    }

    pub fn has_random_name(&self, rendered: &Rendered) -> bool {
        self.of(rendered).is_some_and(|pointers| pointers.contains("/metadata/name"))
    }

    /// Equal for objects that differ only by noise.
    pub fn digest(&self, rendered: &Rendered) -> u64 {
        let Some(pointers) = self.of(rendered) else { return rendered.digest };
        let mut object = rendered.object.clone();
        for pointer in pointers {
            object.pointer_mut(pointer).map(Value::take);
        }
        digest(&object)
    }

    pub fn digests<'a>(&self, objects: impl IntoIterator<Item = &'a Arc<Rendered>>) -> Vec<u64> {
        let mut digests: Vec<u64> = objects.into_iter().map(|rendered| self.digest(rendered)).collect();
        digests.sort_unstable();
        digests
    }

    /// The objects of one render that another lacks.
    pub fn only_in(&self, render: &Render, other: &Render) -> Render {
        // A hook's name is often random, so it is known by its file.
        let key = |rendered: &Rendered| {
            if rendered.is_hook() {
                format!("{} {}", rendered.file, rendered.kind())
            } else {
                format!("{:?}", rendered.identity())
            }
        };
        let known: HashSet<String> = other.iter().map(|rendered| key(rendered)).collect();
        render
            .iter()
            .filter(|rendered| !known.contains(&key(rendered)) && !self.has_random_name(rendered))
            .cloned()
            .collect()
    }
}
