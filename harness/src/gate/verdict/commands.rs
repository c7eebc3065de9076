//! The two commands that show a finding again: ours, and plain Helm's.

use serde_json::Value;

use crate::gate::facts::Subject;
use crate::gate::fault::Fault;
use crate::gate::rules;
use crate::gate::source::target::{ReadyChart, Target};
use crate::gate::variants::Variant;
use crate::host::command::quote;
use crate::model::finding::Finding;
use crate::model::gate::Previous;
use crate::model::object::Json;
use crate::model::outcome::Backend;
use crate::model::release::Chart;
use crate::model::rendered::lies_under_crds;
use crate::model::stage::Stage;
use crate::model::values::for_helm;
use crate::model::version::{Helm, Minor};
use crate::plan::gate::GateJob;
use crate::redact;

pub fn reproduce(target: &Target, job: &GateJob, finding: &Finding, variant: &Variant, helm: Option<Helm>) -> String {
    let spec = &job.spec;
    let later = finding.k8s.iter().filter(|minor| **minor != spec.k8s.minor).map(|minor| format!(",{minor}"));
    let options = [
        ("--k8s", Some(format!("{}{}", spec.k8s, later.collect::<String>()))),
        ("--helm", helm.map(|helm| helm.to_string())),
        ("--profile", job.subjects[0].profile.clone()),
        ("--backend", (spec.backend == Backend::Kind).then(|| spec.backend.to_string())),
        ("--context", spec.context.clone()),
    ];
    let options = options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    // With the baseline an existing finding would pass, so that is left out unless the finding is about it.
    let mut flags = target.flags.clone();
    if let Some(at) = flags.iter().position(|word| word == "--baseline")
        && finding.rule != rules::version_not_raised::RULE
    {
        flags.drain(at..at + 2);
    }
    let words: Vec<String> = options.chain(flags).chain(variant.flags(finding.severity)).collect();
    line(&["kubecompat", "gate", &target.argument], &words)
}

/// None where Helm alone cannot show it.
pub fn plain_helm(
    target: &Target,
    minor: Minor,
    fault: &Fault,
    file: Option<&str>,
    variant: &Variant,
) -> Option<String> {
    let chart = target.chart().filter(|_| !matches!(fault.subject, Some(Subject::Program(_))))?;
    let release = variant.release.as_deref().unwrap_or(target.release());
    let packed = variant.chart_version.as_ref().map(|version| format!("{}-{version}.tgz", chart.files.name));
    let path = packed.as_ref().unwrap_or(&target.argument).as_str();
    let namespace: Vec<String> =
        target.config.namespace.iter().flat_map(|name| ["--namespace".to_owned(), name.clone()]).collect();
    let flags = [namespace.clone(), value_flags(variant)].concat();
    let with = |verb: &str, chart: &str| line(&["helm", verb, release, chart], &flags);
    let then = |verb: &str| line(&["helm", verb, release], &namespace);
    let earlier = match &target.config.from {
        Some(Previous::Chart(Chart::Path(path))) if path.is_file() || path.join("Chart.yaml").is_file() => {
            crate::input::source::shown(path)
        }
        _ => "EARLIER_CHART".to_owned(),
    };
    let template = format!("{} --kube-version {minor}", with("template", path));
    // A bare render knows neither the server's APIs nor its objects, and prints nothing of `crds/`.
    let renders_alike = !chart.may_use("APIVersions") && !chart.may_use("lookup");
    let commands = match (fault.stage?, file.filter(|file| renders_alike && !lies_under_crds(file))) {
        (Stage::Render, _) if fault.rule == rules::offline_render::RULE => vec![with("template", path)],
        (Stage::Render, _) if renders_alike => {
            vec![format!("{template}{}", if fault.output.is_some() { " --debug" } else { "" })]
        }
        // The server accepts such an object, and the fault is to be read in it.
        (Stage::DryRun, Some(file)) if !rules::is_by_the_server(fault.rule) => {
            vec![format!("{template} {}", line(&["--show-only", file], &[]))]
        }
        (Stage::DryRun, Some(file)) => {
            let apply = if fault.helm.is_some_and(|helm| helm.major() >= 4) { "apply --server-side" } else { "create" };
            vec![format!(
                "{template} {} | kubectl {apply} --dry-run=server -o yaml -f -",
                line(&["--show-only", file], &[])
            )]
        }
        (Stage::NextUpgrade, _) => {
            let (package, packed) = next_version(chart, path)?;
            vec![with("install", path), package, with("upgrade", &packed)]
        }
        (Stage::Test, _) => vec![with("install", path), then("test")],
        (Stage::Uninstall, _) if fault.rule == rules::left_behind::RULE => {
            vec![with("install", path), then("uninstall"), with("install", path)]
        }
        (Stage::Uninstall, _) => vec![with("install", path), then("uninstall")],
        (Stage::Upgrade, _) => vec![with("install", &earlier), with("upgrade", path)],
        (Stage::Rollback, _) => vec![with("install", &earlier), with("upgrade", path), then("rollback")],
        (Stage::OldValues, _) if variant.name == "--reuse-values" => {
            vec![with("install", &earlier), line(&["helm", "upgrade", release, path, "--reuse-values"], &namespace)]
        }
        (Stage::OldValues, _) => return None,
        _ => vec![with("install", path)],
    };
    let package = variant
        .chart_version
        .iter()
        .map(|version| line(&["helm", "package", &target.argument, "--version", version], &[]));
    Some(package.chain(commands).collect::<Vec<_>>().join(" && "))
}

/// The command that packs the chart with its patch versions raised, and the file that it writes.
fn next_version(chart: &ReadyChart, path: &str) -> Option<(String, String)> {
    let metadata: Value = serde_json::from_str(chart.files.next_metadata.first()?).ok()?;
    let (version, app_version) = (metadata.text("/version"), metadata["appVersion"].as_str());
    let app_version: Vec<String> =
        app_version.into_iter().flat_map(|own| ["--app-version", own]).map(str::to_owned).collect();
    Some((
        line(&["helm", "package", path, "--version", version], &app_version),
        format!("{}-{version}.tgz", chart.files.name),
    ))
}

/// The user's values that no file holds become `--set`, which shows nothing of them but booleans.
fn value_flags(variant: &Variant) -> Vec<String> {
    let values = variant.given_values();
    let files = values.files.iter().filter_map(|file| Some(["--values".to_owned(), file.path.clone()?]));
    let inline =
        values.files.iter().filter(|file| file.path.is_none()).flat_map(|file| assignments(&file.content, &[]));
    let chosen = |are_booleans: bool| {
        let own = variant.chosen.iter().filter(move |(_, value)| value.is_boolean() == are_booleans);
        own.map(|(keys, value)| format!("{}={value}", for_helm(keys)))
    };
    let set: Vec<String> = inline
        .chain(chosen(true))
        .chain(values.assignments.iter().cloned())
        .map(|own| redact::assignment(&own))
        .collect();
    let files = files.chain((!set.is_empty()).then(|| ["--set".to_owned(), set.join(",")]));
    files.chain(chosen(false).map(|assignment| ["--set-json".to_owned(), assignment])).flatten().collect()
}

fn assignments(value: &Value, keys: &[String]) -> Vec<String> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, part)| assignments(part, &[keys, std::slice::from_ref(key)].concat()))
            .collect(),
        leaf => vec![format!("{}={leaf}", for_helm(keys))],
    }
}

fn line(start: &[&str], rest: &[String]) -> String {
    let shown = |word: &str| match redact::outgoing(word) {
        word if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=,./:".contains(c)) => word,
        word => quote(&word),
    };
    start.iter().copied().chain(rest.iter().map(String::as_str)).map(shown).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::values::{Values, keys};

    #[test]
    fn only_booleans_are_shown_of_values_that_no_file_holds() {
        let inline = Values::from(json!({ "a.b": { "on": true }, "password": "hunter2", "hosts": ["x"] }));
        let values = Values { assignments: vec!["pin=1234".to_owned()], ..inline };
        let variant = Variant::defaults(&values).explored([(keys("replicas"), json!(2))].into());
        assert_eq!(
            line(&["helm"], &value_flags(&variant)),
            r#"helm --set "a\\.b.on=true,password=SECRET,hosts=SECRET,pin=SECRET" --set-json replicas=2"#
        );
    }
}
