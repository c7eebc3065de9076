//! Tells Kubernetes' own API groups from third parties', and a misspelt kind from one that is only absent.

use std::collections::BTreeSet;

use serde_json::Value;
use strsim::damerau_levenshtein;

use super::object::{Json, group_of, version_of};

/// An `apiVersion` and a `kind`.
pub type ApiKind = (String, String);

/// Each group with a dot in its name that kube-apiserver has served in any version from 1.17 to 1.37, less `.k8s.io`.
/// Other groups under `.k8s.io`, such as Gateway API's, come from CRDs.
const BUILT_IN: [&str; 21] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "auditregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "lifecycle",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "settings",
    "storage",
    "storagemigration",
];

/// A CRD's group must have a dot, so a name with none can only be meant as Kubernetes' own.
pub fn is_built_in(group: &str) -> bool {
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| BUILT_IN.contains(&name))
}

/// What a CRD serves.
pub fn defined_by(crd: &Value) -> impl Iterator<Item = ApiKind> {
    let served = crd.items("/spec/versions").iter().filter(|version| version["served"] != false);
    let versions = served.map(|version| version.text("/name")).chain(crd["spec"]["version"].as_str());
    versions.map(|version| (format!("{}/{version}", crd.text("/spec/group")), crd.text("/spec/names/kind").to_owned()))
}

/// The known kind of which this one is a misspelling, in its group or in its kind.
pub fn meant_by<'a>(api_version: &str, kind: &str, known: &'a BTreeSet<ApiKind>) -> Option<&'a ApiKind> {
    let group = group_of(api_version);
    if known.iter().any(|(other, own)| group_of(other) == group && own == kind) {
        return None;
    }
    let is_meant = |(other, own): &&ApiKind| match group_of(other) {
        other if other == group => is_misspelt_kind(kind, own),
        other => own == kind && !is_listed(group) && is_misspelt_group(group, other),
    };
    let version = |api_version: &'_ str| version_of(api_version).to_owned();
    known.iter().filter(is_meant).min_by_key(|(other, _)| version(other) != version(api_version))
}

fn is_listed(group: &str) -> bool {
    ["", "apps", "autoscaling", "batch", "extensions", "policy"].contains(&group)
        || (group.contains('.') && is_built_in(group))
}

/// Real kinds of one group can be as near as TCPRoute and TLSRoute, so a short name may differ in one letter only.
fn is_misspelt_kind(kind: &str, known: &str) -> bool {
    damerau_levenshtein(&kind.to_lowercase(), &known.to_lowercase()) <= 1 + usize::from(known.len() >= 16)
}

fn is_misspelt_group(group: &str, known: &str) -> bool {
    let first = |name: &'_ str| name.split('.').next().unwrap_or_default().to_owned();
    // These are `rbac.k8s.io`, `apps.k8s.io` and `networking.k8s.com`.
    let has_wrong_domain =
        is_built_in(known) && first(group) == first(known) && (group.contains(".k8s.") || !group.contains('.'));
    // `x-k8s.io` belongs to Kubernetes' own experiments, which may well reuse a name.
    let is_near =
        !group.ends_with(".x-k8s.io") && damerau_levenshtein(group, known) <= 1 + usize::from(known.len() >= 16);
    has_wrong_domain || is_near
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meant(api_version: &str, kind: &str) -> Option<String> {
        let known = [
            ("v1", "Service"),
            ("apps/v1", "Deployment"),
            ("networking.k8s.io/v1", "NetworkPolicy"),
            ("networking.k8s.io/v1", "Ingress"),
            ("rbac.authorization.k8s.io/v1", "Role"),
            ("autoscaling/v2", "HorizontalPodAutoscaler"),
            ("gateway.networking.k8s.io/v1", "TCPRoute"),
            ("example.com/v1", "Widget"),
        ];
        let known = known.map(|(api_version, kind)| (api_version.to_owned(), kind.to_owned())).into();
        meant_by(api_version, kind, &known).map(|(api_version, kind)| format!("{api_version} {kind}"))
    }

    #[test]
    fn a_near_miss_is_known_by_what_it_misses() {
        for (api_version, kind, expected) in [
            ("networking.k8s.oi/v1", "Ingress", "networking.k8s.io/v1 Ingress"),
            ("rbac.authorization.k8.io/v1", "Role", "rbac.authorization.k8s.io/v1 Role"),
            ("rbac.k8s.io/v1", "Role", "rbac.authorization.k8s.io/v1 Role"),
            ("apps.k8s.io/v1", "Deployment", "apps/v1 Deployment"),
            ("app/v1", "Deployment", "apps/v1 Deployment"),
            ("apps/v1", "Deploymnet", "apps/v1 Deployment"),
            ("v1", "service", "v1 Service"),
            ("exmaple.com/v1", "Widget", "example.com/v1 Widget"),
            ("example.com/v1", "Widgets", "example.com/v1 Widget"),
        ] {
            assert_eq!(meant(api_version, kind).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_third_partys_kind_with_a_familiar_name_is_no_near_miss() {
        for (api_version, kind) in [
            ("serving.knative.dev/v1", "Service"),
            ("projectcalico.org/v3", "NetworkPolicy"),
            ("crd.projectcalico.org/v1", "NetworkPolicy"),
            ("networking.internal.knative.dev/v1alpha1", "Ingress"),
            ("networking.gke.io/v1", "Ingress"),
            ("authorization.openshift.io/v1", "Role"),
            ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
            ("gateway.networking.k8s.io/v1", "TLSRoute"),
            ("extensions/v1beta1", "Ingress"),
            ("apps/v1beta1", "Deployment"),
        ] {
            assert_eq!(meant(api_version, kind), None, "{api_version} {kind}");
        }
    }

    #[test]
    fn a_group_is_built_in_whichever_version_has_it() {
        assert!(["", "policy", "resource.k8s.io", "settings.k8s.io"].into_iter().all(is_built_in));
        assert!(!["gateway.networking.k8s.io", "metrics.k8s.io", "example.com"].into_iter().any(is_built_in));
    }
}
