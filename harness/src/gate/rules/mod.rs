//! The rules: facts go in, and faults come out. Nothing here does I/O.
//!
//! Each rule is a file with a `RULE`, a `check` and its tests, and a line in the list below.

mod shared;

use std::str::FromStr;

pub use self::shared::context::{Context, Templates};
use super::facts::Fact;
use super::fault::Fault;
use crate::model::rule::Rule;
use crate::model::{serde_as_text, suggest};

macro_rules! rules {
    ($($file:ident,)*) => {
        $(pub mod $file;)*
        pub const ALL: &[Rule] = &[$($file::RULE),*];
        const CHECKS: &[fn(&Fact, &Context) -> Vec<Fault>] = &[$($file::check),*];
    };
}

// Findings of one severity, and the sections of the manual, come in this order.
rules! {
    render_failed,
    api_not_served,
    rejected,
    field_dropped,
    no_pods,
    missing_reference,
    pod_cannot_start,
    pods_not_ready,
    dangling_reference,
    rollout_stuck,
    test_failed,
    hpa_cannot_scale,
    hpa_replicas_conflict,
    webhook_unreachable,
    webhook_blocks_itself,
    webhook_strips_fields,
    conversion_loses_data,
    upgrade_failed,
    rollback_failed,
    uninstall_failed,
    left_behind,
    next_upgrade_fails,
    upgrade_loses_data,
    upgrade_differs,
    crd_incompatible,
    stranded_release,
    provider_version,
    crd_not_upgraded,
    webhook_blocks_install,
    selector_too_wide,
    hook_blocks_retry,
    stale_pods,
    blocks_drain,
    pod_security,
    garbled_value,
    value_ignored,
    release_name_too_long,
    second_release_fails,
    fixed_namespace,
    fails_as_dependency,
    old_values_fail,
    value_removed,
    version_not_raised,
    offline_render,
    api_deprecated,
    server_warning,
    call_forbidden,
    call_not_served,
    gitops_drift,
    unstable_render,
    duplicate_key,
    unused_waiver,
    not_checked,
}

/// Whether the server's answer to a dry run shows the rule's faults.
pub fn is_by_the_server(rule: Rule) -> bool {
    [
        api_not_served::RULE,
        rejected::RULE,
        field_dropped::RULE,
        api_deprecated::RULE,
        server_warning::RULE,
        gitops_drift::RULE,
    ]
    .contains(&rule)
}

/// What every rule makes of a fact.
pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let faults = CHECKS.iter().flat_map(|check| check(fact, context));
    let release = if let Fact::DryRun(dry_run) = fact { dry_run.answers.crd_release.as_ref() } else { None };
    let told = |mut fault: Fault| {
        // Another release of a third party's CRD may judge otherwise.
        if let Some(release) = release.filter(|_| is_by_the_server(fault.rule) && fault.unknown_group.is_none()) {
            fault.message = format!("by the CRD of {release}, {}", fault.message);
        }
        Fault { stage: fact.stage(), ..fault }
    };
    faults.map(told).collect()
}

/// A rule's place in the list.
pub fn position(rule: Rule) -> Option<usize> {
    ALL.iter().position(|other| *other == rule)
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ids: Vec<&str> = ALL.iter().map(|rule| rule.id).collect();
        let known = ALL.iter().find(|rule| rule.id == text);
        known.copied().ok_or_else(|| format!("unknown rule `{text}`: {}", suggest(text, &ids)))
    }
}

serde_as_text!(Rule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_an_id_of_its_own_and_is_explained() {
        for (at, rule) in ALL.iter().enumerate() {
            assert_eq!(position(*rule), Some(at), "{rule} is listed twice");
            assert!(rule.meaning.ends_with(['.', '`']) && rule.advice.ends_with(['.', '`']), "{rule}");
        }
    }
}
