//! Tells one object from another, whatever API version it is written in.

use std::fmt::{self, Display};

use serde_json::Value;

use super::kinds;
use super::object::{Json, group_of};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub kind: String,
    pub name: String,
    /// None where the source does not say, as in some of Helm's errors.
    pub group: Option<String>,
    /// Empty where the object names none, and None where the source does not say.
    pub namespace: Option<String>,
}

impl ObjectId {
    pub fn of(object: &Value) -> Self {
        let name = if object.name().is_empty() { object.text("/metadata/generateName") } else { object.name() };
        Self {
            group: Some(group_of(object.text("/apiVersion")).to_owned()),
            ..Self::named(object.text("/kind"), name).in_namespace(object.namespace())
        }
    }

    /// Stands for any object of this kind and name.
    pub fn named(kind: &str, name: &str) -> Self {
        Self { kind: kind.to_owned(), name: name.to_owned(), group: None, namespace: None }
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..self }
    }

    /// The workload that an HPA names. Its group is left open, since that may be the very mistake.
    pub fn scale_target(hpa: &Value) -> Self {
        let target = &hpa["spec"]["scaleTargetRef"];
        Self::named(target.text("/kind"), target.text("/name")).in_namespace(hpa.namespace())
    }

    /// Whether nothing that is known of the two tells them apart. An object that names no namespace may end up in any.
    pub fn may_be(&self, other: &Self) -> bool {
        let groups = self.group.as_ref().zip(other.group.as_ref());
        let namespaces = self.namespace.as_ref().zip(other.namespace.as_ref());
        self.kind == other.kind
            && self.name == other.name
            // Kinds have moved between Kubernetes' own groups, and stayed the same objects.
            && groups.is_none_or(|(a, b)| a == b || (kinds::is_built_in(a) && kinds::is_built_in(b)))
            && namespaces.is_none_or(|(a, b)| a == b || a.is_empty() || b.is_empty())
    }

    /// As `may_be`, for a whole object.
    pub fn names(&self, object: &Value) -> bool {
        object["kind"] == self.kind && self.may_be(&Self::of(object))
    }

    /// As `names`, where it is known that objects with no namespace go to `default_namespace`.
    pub fn names_exactly(&self, object: &Value, default_namespace: &str) -> bool {
        let placed = |namespace: &'_ str| if namespace.is_empty() { default_namespace } else { namespace }.to_owned();
        self.names(object) && self.namespace.as_deref().is_none_or(|own| placed(own) == placed(object.namespace()))
    }
}

impl Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn namesakes_differ_by_group_and_by_namespace() {
        let ingress = |api_version: &str, namespace: &str| json!({ "apiVersion": api_version, "kind": "Ingress", "metadata": { "name": "web", "namespace": namespace } });
        let id = ObjectId::of(&ingress("networking.k8s.io/v1", "shop"));
        assert!(id.names(&ingress("extensions/v1beta1", "shop")));
        assert!(!id.names(&ingress("networking.internal.knative.dev/v1alpha1", "shop")));
        assert!(!id.names(&ingress("networking.k8s.io/v1", "blog")));
        assert!(id.names_exactly(&ingress("networking.k8s.io/v1", ""), "shop"));
        assert!(!id.names_exactly(&ingress("networking.k8s.io/v1", ""), "blog"));
        assert!(ObjectId::named("Ingress", "web").names(&ingress("example.com/v1", "blog")));
    }
}
