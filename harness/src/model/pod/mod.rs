//! What can be told of a pod, or of a template for pods, without its images.

pub mod flaws;
mod image;
pub mod needs;

use serde_json::Value;

use super::object::{Json, group_of};
use super::path::FieldPath;
use super::serve::WORKLOAD_KINDS;

/// The `metadata` and `spec` of a Pod, or of the pods that a workload's controller creates.
#[derive(Clone, Copy)]
pub struct PodTemplate<'a> {
    pub value: &'a Value,
    /// Where it lies in its object.
    pointer: &'static str,
}

pub struct Container<'a> {
    pub value: &'a Value,
    /// From the top of the pod's object.
    pub field: FieldPath,
    is_init: bool,
}

impl<'a> PodTemplate<'a> {
    pub fn of(object: &'a Value) -> Option<Self> {
        let is_built_in = !group_of(object.text("/apiVersion")).contains('.');
        let kind = WORKLOAD_KINDS.iter().find(|kind| is_built_in && object["kind"] == kind.kind)?;
        Some(Self { value: object.pointer(kind.template)?, pointer: kind.template })
    }

    /// A field of its `spec`, from the top of its object.
    pub fn field(&self, key: &str) -> FieldPath {
        FieldPath::from_pointer(self.pointer).key("spec").key(key)
    }

    pub fn spec(&self) -> &'a Value {
        &self.value["spec"]
    }

    pub fn labels(&self) -> &'a Value {
        &self.value["metadata"]["labels"]
    }

    /// In the order in which they start.
    pub fn containers(self) -> impl Iterator<Item = Container<'a>> {
        ["initContainers", "containers"].into_iter().flat_map(move |list| {
            let is_init = list == "initContainers";
            let container = move |(at, value)| Container { value, field: self.field(list).index(at), is_init };
            self.spec()[list].items("").iter().enumerate().map(container)
        })
    }

    /// Those of the containers that keep running.
    pub fn ports(self) -> impl Iterator<Item = &'a Value> {
        self.containers().filter(Container::keeps_running).flat_map(|container| container.value.items("/ports"))
    }

    /// The container's port that a Service or a policy means by a name or a number.
    pub fn port(self, meant: &Value) -> Option<&'a Value> {
        self.ports().find(|port| port[if meant.is_string() { "name" } else { "containerPort" }] == *meant)
    }

    /// A webhook that this cluster lacks may add containers to such a pod.
    pub fn asks_for_a_sidecar(&self) -> bool {
        let marks = self.value.entries("/metadata/annotations").chain(self.value.entries("/metadata/labels"));
        marks.into_iter().any(|(key, value)| key.contains("inject") && *value != "false" && *value != "disabled")
    }
}

impl<'a> Container<'a> {
    pub fn name(&self) -> &'a str {
        self.value.text("/name")
    }

    /// False for an init container that is no sidecar.
    pub fn keeps_running(&self) -> bool {
        !self.is_init || self.value["restartPolicy"] == "Always"
    }
}

/// The `NAME` of each `$(NAME)` that Kubernetes would expand in a text. `$$` escapes one.
pub fn variables_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("$$").flat_map(|part| part.split("$(").skip(1)).filter_map(|rest| Some(rest.split_once(')')?.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_doubled_dollar_escapes_a_variable() {
        assert_eq!(Vec::from_iter(super::variables_in("$(A)/$$(B)/$$$(C)/$(D")), ["A", "C"]);
    }
}
