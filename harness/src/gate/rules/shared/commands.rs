//! For the rules about a command that failed.

use super::prelude::*;
use crate::helm::failure::Obstacle;
use crate::model::finding::FieldCause;
use crate::model::stage::Stage;

/// The fault, if the fact is a failure in this stage.
pub fn failed(fact: &Fact, stage: Stage, rule: Rule) -> Option<Fault> {
    let Fact::CommandFailed(CommandFailure { stage: own, failure, object }) = fact else { return None };
    if *own != stage {
        return None;
    }
    let fix = match failure.obstacle {
        _ if failure.failed_to_render => "make the templates accept these values, or tell users what to change first",
        Some(obstacle) => fix_for(obstacle, stage),
        None => "change the object as the message says",
    };
    let fault = Fault::new(rule, failure.summary())
        .about(object.as_ref().or(failure.objects.first()).cloned())
        .field(failure.field.as_deref().unwrap_or_default())
        .fix(fix)
        // On an upgrade, a chart may ask for the passwords that it made up at the install.
        .fixable_if(failure.is_on_purpose(), Fixable::ByMoreValues);
    let part = |object: &ObjectId| FieldCause { field: object.to_string(), message: FAILS_TOO.to_owned() };
    let parts = if failure.objects.len() > 1 { failure.objects.iter().map(part).collect() } else { Vec::new() };
    Some(Fault { parts, file: failure.render.file.clone(), line: failure.render.line, ..fault })
}

fn fix_for(obstacle: Obstacle, stage: Stage) -> &'static str {
    match obstacle {
        Obstacle::NotAdopted if stage == Stage::Install => {
            "the cluster or a prerequisite has an object of that name already: give the chart's own another name"
        }
        Obstacle::NotAdopted => {
            "Helm does not adopt what was a hook or lay under `crds/`: give the ordinary object another name, or first ship a release in which it has Helm's `meta.helm.sh` annotations and `managed-by` label"
        }
        Obstacle::ReleaseTooLarge => {
            "Helm keeps the whole chart and its render in one Secret of at most 1 MiB: leave files out with `.helmignore`, or move large objects such as CRDs to a chart of their own"
        }
        Obstacle::StoredVersion => "add the new version in one release, and make it the storage version in a later one",
        Obstacle::EmptyClusterIp => {
            "leave `clusterIP` out unless it has a value: an upgrade writes the empty string over the address that the server assigned"
        }
        Obstacle::ChangedClusterIp => {
            "a Service cannot change its address, or become or stop being headless: give the new Service another name"
        }
        Obstacle::LeftoverRollingUpdate => {
            "the server's default `rollingUpdate` stays on the object: first ship a release that sets `rollingUpdate` itself, or rename the Deployment"
        }
        Obstacle::ChangedJob => {
            "a Job's pod template cannot change: make the Job a hook with `helm.sh/hook-delete-policy: before-hook-creation`, or put the release's revision in its name"
        }
        Obstacle::ImmutableField => {
            "keep that field the same from release to release, free of versions; to change it, rename the object"
        }
        Obstacle::AlreadyAllocated => {
            "give each Service a node port and an address of its own, or leave them for the server to choose"
        }
        Obstacle::KeptObject => {
            "`helm.sh/resource-policy: keep` left the object behind, and Helm 3 does not take it back: keep it in the templates, or tell users to delete it before a rollback"
        }
        Obstacle::Conflict => "leave that field out of the template, since a controller writes it",
        Obstacle::AlreadyExists => {
            "give the hook `helm.sh/hook-delete-policy: before-hook-creation`, or the object a name of its own"
        }
        Obstacle::MissingCrd => {
            "have the CRD there first: Helm installs `crds/` once, and checks templates before it applies any"
        }
    }
}
