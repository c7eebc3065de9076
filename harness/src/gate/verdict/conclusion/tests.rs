//! The verdict on records that are written out as a JSON report holds them.

use serde_json::{Value, json};

use super::*;

fn with(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

fn sighting(rule: &str, severity: &str, more: Value) -> Value {
    let own = json!({ "rule": rule, "severity": severity, "chart": "app", "message": rule, "helm": [], "profiles": [], "variants": ["defaults"] });
    with(own, more)
}

fn error(variant: &str) -> Value {
    sighting("rejected", "error", json!({ "variants": [variant], "object": format!("Service/{variant}") }))
}

fn skip(stage: &str, reason: &str, is_implied: bool) -> Value {
    let skipped = json!({ "stage": stage, "reason": reason, "is-implied": is_implied });
    sighting("not-checked", "note", json!({ "message": format!("{stage}: {reason}"), "skipped": skipped }))
}

fn job(k8s: &str, sightings: &[Value]) -> Value {
    let sightings: Vec<Value> = sightings.iter().map(|own| with(json!({ "k8s": [k8s] }), own.clone())).collect();
    let record = json!({ "sightings": sightings, "unrendered": [], "base": "defaults" });
    json!({ "name": "app", "k8s": k8s, "backend": "process", "outcome": "passed", "duration-ms": 0, "gate": record })
}

struct Verdict {
    chart: ChartSummary,
    outcomes: Vec<Outcome>,
    /// Each as its severity and its message.
    findings: Vec<String>,
}

/// It concludes twice, as `merge` does with a shard's report.
fn verdict(terms: Value, jobs: &[Value]) -> Verdict {
    let mut terms =
        serde_json::from_value(with(json!({ "charts": [{ "name": "app", "is-chart": true }] }), terms)).unwrap();
    let mut results: Vec<JobResult> = serde_json::from_value(jobs.into()).unwrap();
    let first = conclude(&mut terms, &mut results, true).findings;
    assert_eq!(conclude(&mut terms, &mut results, true).findings, first);
    Verdict {
        chart: terms.charts.remove(0),
        outcomes: results.iter().map(|result| result.outcome).collect(),
        findings: first.iter().map(|finding| format!("{} {}", finding.severity, finding.message)).collect(),
    }
}

fn closing_line(jobs: &[Value]) -> String {
    verdict(json!({}), jobs).chart.verdict
}

#[test]
fn the_closing_line_says_what_is_known() {
    assert_eq!(closing_line(&[job("1.33", &[]), job("1.34", &[])]), "app works on 1.33 and 1.34");
    assert_eq!(
        closing_line(&[job("1.34", &[error("persistence.enabled")])]),
        "app works on 1.34 with its defaults, and fails with `persistence.enabled`"
    );
    assert_eq!(
        closing_line(&[job("1.34", &[skip("upgrade", "1.2.0 does not install: no matches", false)])]),
        "app installs on 1.34; the upgrade was not tested: 1.2.0 does not install"
    );
    assert_eq!(
        closing_line(&[
            job("1.33", &[]),
            job("1.34", &[skip("install", "it is off limits", false), skip("uninstall", "it is off limits", true)])
        ]),
        "app works on 1.33, and passes a dry run on 1.34; the install was not tested on 1.34: it is off limits"
    );
    assert_eq!(
        closing_line(&[job("1.24", &[]), job("1.25", &[error("defaults"), error("ha")])]),
        "app works on 1.24, and not on 1.25; until that is fixed, write in Chart.yaml: kubeVersion: \"<1.25.0-0\""
    );
    let unfinished = with(job("1.34", &[]), json!({ "outcome": "error" }));
    assert_eq!(
        closing_line(&[job("1.33", &[]), unfinished]),
        "app works on 1.33, and was not checked to the end on 1.34"
    );
}

#[test]
fn a_waived_error_that_stops_the_life_cycle_does_not_make_the_chart_work() {
    let stopped =
        [job("1.34", &[error("defaults"), skip("next-upgrade", "stopped", true), skip("uninstall", "stopped", true)])];
    assert_eq!(verdict(json!({}), &stopped).findings, ["error rejected"]);
    let waivers = json!([{ "rule": "rejected", "reason": "known", "line": 1 }]);
    let waived = verdict(json!({ "waivers": waivers }), &stopped);
    assert_eq!(
        (waived.outcomes, waived.findings),
        (vec![Outcome::Passed], vec!["note next-upgrade: stopped".to_owned()])
    );
    assert!(
        waived.chart.verdict.starts_with("app installs on 1.34; the upgrade to the next patch version was not tested")
    );
    assert_eq!(verdict(json!({ "waivers": waivers, "fail-on-skip": true }), &stopped).outcomes, [Outcome::Failed]);
}

#[test]
fn fail_on_skip_fails_on_a_skipped_stage_that_is_not_waived_and_on_no_other_gap() {
    let jobs =
        [job("1.33", &[sighting("not-checked", "note", json!({}))]), job("1.34", &[skip("upgrade", "too old", false)])];
    let strict = verdict(json!({ "fail-on-skip": true }), &jobs);
    assert_eq!(strict.outcomes, [Outcome::Passed, Outcome::Failed]);
    assert_eq!(strict.chart.suggested_kube_version, None);
    let hidden = verdict(json!({ "fail-on-skip": true, "rules": { "not-checked": "off" } }), &jobs);
    assert_eq!((hidden.outcomes[1], hidden.findings.len()), (Outcome::Failed, 0));
    let waivers = json!([{ "rule": "not-checked", "message": "too old", "reason": "known", "line": 1 }]);
    assert_eq!(verdict(json!({ "fail-on-skip": true, "waivers": waivers }), &jobs).outcomes, [Outcome::Passed; 2]);
}

#[test]
fn gate_rules_set_a_rule_whoever_chose_the_values() {
    let jobs = [job("1.34", &[error("defaults"), sighting("no-pods", "warning", json!({ "variants": ["ha"] }))])];
    let under = |rules: Value| verdict(json!({ "rules": rules }), &jobs);
    let lenient = under(json!({ "rejected": "warning", "no-pods": "off" }));
    assert_eq!((lenient.outcomes, lenient.findings), (vec![Outcome::Passed], vec!["warning rejected".to_owned()]));
    let strict = under(json!({ "rejected": "off", "no-pods": "error" }));
    assert_eq!((strict.outcomes, strict.findings), (vec![Outcome::Failed], vec!["error no-pods".to_owned()]));
}

#[test]
fn coverage_counts_what_any_version_reached() {
    let reached = |k8s, unrendered: &[&str], untried: Value| {
        let record = json!({ "templates": 4, "unrendered": unrendered, "values": 3, "untried-values": untried });
        with(job(k8s, &[skip("upgrade", "too old", false)]), json!({ "gate": record }))
    };
    let verdict =
        verdict(json!({}), &[reached("1.33", &["a", "b"], json!(["x"])), reached("1.34", &["b"], Value::Null)]);
    let skipped = json!([{ "stage": "upgrade", "k8s": ["1.33", "1.34"], "reason": "too old" }]);
    assert_eq!(
        json!(verdict.chart.coverage),
        json!({ "templates": { "rendered": 3, "total": 4 }, "values": { "tried": 2, "total": 3 }, "skipped": skipped })
    );
    assert_eq!(
        verdict.chart.coverage.in_words(),
        "coverage: 3 of 4 templates rendered; 2 of 3 values tried; skipped: upgrade"
    );
    assert_eq!(verdict.findings, ["note b never rendered", "note upgrade: too old"]);
}

#[test]
fn a_third_partys_kind_is_a_note_and_an_unused_waiver_a_warning() {
    let unserved = sighting("api-not-served", "error", json!({ "unknown-group": "cert-manager.io" }));
    let waivers = json!([{ "rule": "rejected", "reason": "known", "line": 3 }]);
    assert_eq!(
        verdict(json!({ "waivers": waivers }), &[job("1.34", &[unserved])]).findings,
        [
            "warning the waiver of rejected on line 3 matches nothing: known",
            "note its kind belongs to cert-manager.io, whose CRD is not installed"
        ]
    );
}

#[test]
fn a_stranded_release_fails_the_later_version() {
    let stranded = sighting("stranded-release", "error", json!({ "k8s": ["1.25"] }));
    assert_eq!(
        verdict(json!({}), &[job("1.24", &[stranded]), job("1.25", &[])]).outcomes,
        [Outcome::Passed, Outcome::Failed]
    );
}
