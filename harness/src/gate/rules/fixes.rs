//! The advice for a Helm command that the server made fail. It changes no rule and no severity.

use crate::model::rule::Rule;

/// The first whose signs are all in the error counts.
const FIXES: &[(&[&str], &str)] = &[
    (
        &["sh.helm.release.", "Too long"],
        "Helm keeps the whole chart and its render in one Secret of at most 1 MiB: leave files out with `.helmignore`, or move large objects such as CRDs to a chart of their own",
    ),
    (&["storedVersions"], "add the new version in one release, and make it the storage version in a later one"),
    (
        &["spec.clusterIP", "Invalid value: \"\""],
        "leave `clusterIP` out unless it has a value: an upgrade writes the empty string over the address that the server assigned",
    ),
    (
        &["is invalid: spec.clusterIP"],
        "a Service cannot change its address, or become or stop being headless: give the new Service another name",
    ),
    (
        &["rollingUpdate", "Recreate"],
        "the server's default `rollingUpdate` stays on the object: first ship a release that sets `rollingUpdate` itself, or rename the Deployment",
    ),
    (
        &["Job.batch", "immutable"],
        "a Job's pod template cannot change: make the Job a hook with `helm.sh/hook-delete-policy: before-hook-creation`, or put the release's revision in its name",
    ),
    (&["immutable"], KEEP_THE_FIELD),
    (&["updates to statefulset"], KEEP_THE_FIELD),
    (
        &["already allocated"],
        "give each Service a node port and an address of its own, or leave them for the server to choose",
    ),
    (
        &["with the name", "found"],
        "`helm.sh/resource-policy: keep` left the object behind, and Helm 3 does not take it back: keep it in the templates, or tell users to delete it before a rollback",
    ),
    (&["conflict"], "leave that field out of the template, since another program writes it"),
    (
        &["already exists"],
        "give the hook `helm.sh/hook-delete-policy: before-hook-creation`, or the object a name of its own",
    ),
    (
        &["no matches for kind"],
        "have the CRD there first: Helm installs `crds/` once, and checks templates before it applies any",
    ),
];

const KEEP_THE_FIELD: &str =
    "keep that field the same from release to release, free of versions; to change it, rename the object";

pub fn for_helm(rule: Rule, error: &str) -> &'static str {
    let listed = FIXES.iter().find(|(signs, _)| signs.iter().all(|sign| error.contains(sign)));
    match listed {
        _ if error.contains("cannot be imported") && rule == Rule::Rejected => {
            "the cluster or a prerequisite has an object of that name already: give the chart's own another name"
        }
        _ if error.contains("cannot be imported") => {
            "Helm does not adopt what was a hook or lay under `crds/`: give the ordinary object another name, or first ship a release in which it has Helm's `meta.helm.sh` annotations and `managed-by` label"
        }
        Some((_, fix)) => fix,
        None => "change the object as the message says",
    }
}
