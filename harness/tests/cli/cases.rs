//! The gate on charts with known verdicts. Each folder of `tests/cases` says in its `case.toml` what must be found,
//! and its `findings.snap` pins all that was found, word for word.
//!
//! Cases with the same flags are gated in one command, since a cluster's start costs more than a small chart. A case
//! names one Helm unless it has something in which the two differ, such as hooks, webhooks, HPAs or rejected fields.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Project, Ran};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/harness/tests/cases");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    /// The chart's directory, and then the flags.
    args: Vec<String>,
    exit: i32,
    /// Each rule is found on exactly these versions.
    #[serde(default)]
    findings: BTreeMap<String, BTreeSet<String>>,
    /// Further rules that may give an error.
    #[serde(default)]
    also: Vec<String>,
    /// Rules that must not be found at any severity.
    #[serde(default)]
    never: Vec<String>,
    errors: Option<usize>,
    /// Texts that the findings must hold, and texts that they must not.
    #[serde(default)]
    says: Vec<String>,
    #[serde(default, rename = "never-says")]
    never_says: Vec<String>,
}

impl Case {
    fn mismatches(&self, exit: i32, findings: &[&Value]) -> Vec<String> {
        let mut wrong = Vec::from_iter((exit != self.exit).then(|| format!("exit {exit}, not {}", self.exit)));
        for (rule, versions) in &self.findings {
            let of_rule = findings.iter().filter(|found| found["rule"] == *rule);
            let seen: BTreeSet<String> = of_rule.flat_map(|found| Vec::deserialize(&found["k8s"]).unwrap()).collect();
            wrong.extend((seen != *versions).then(|| format!("{rule} on {seen:?}, not {versions:?}")));
        }
        let errors = findings.iter().filter(|found| found["severity"] == "error").count();
        wrong.extend(self.errors.filter(|count| *count != errors).map(|count| format!("{errors} errors, not {count}")));
        for found in findings {
            let rule = found["rule"].as_str().unwrap().to_owned();
            let is_expected = self.findings.contains_key(&rule) || self.also.contains(&rule);
            if self.never.contains(&rule) || (found["severity"] == "error" && !is_expected) {
                wrong.push(format!("false alarm: {rule}"));
            }
        }
        let text = serde_json::to_string(findings).unwrap();
        wrong.extend(self.says.iter().filter(|part| !text.contains(*part)).map(|part| format!("no `{part}`")));
        wrong.extend(self.never_says.iter().filter(|part| text.contains(*part)).map(|part| format!("has `{part}`")));
        wrong
    }
}

/// Insta prints the difference. Its panic is caught, so that one run shows every case that differs.
fn is_as_pinned(name: &str, results: &[&Value], findings: &[&Value]) -> bool {
    let outcome = |result: &&Value| format!("{} helm {}: {}\n", result["k8s"], result["helm"], result["outcome"]);
    let finding = |found: &&Value| {
        let mut found = (*found).clone();
        // A hash says nothing to whoever reads the pin.
        assert!(found.as_object_mut().unwrap().shift_remove("id").is_some());
        format!("\n{}", yaml_serde::to_string(&found).unwrap())
    };
    let outcomes = results.iter().map(outcome).collect::<String>().replace('"', "");
    let text = outcomes + &findings.iter().map(finding).collect::<String>();
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(FOLDER).join(name));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    let compare = || settings.bind(|| insta::assert_snapshot!("findings", text));
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(compare)).is_ok()
}

fn batches() -> BTreeMap<Vec<String>, Vec<(String, Case)>> {
    let mut batches = BTreeMap::<_, Vec<_>>::new();
    for entry in Path::new(FOLDER).read_dir().unwrap().map(Result::unwrap) {
        let case: Case = toml::from_str(&std::fs::read_to_string(entry.path().join("case.toml")).unwrap()).unwrap();
        batches.entry(case.args[1..].to_vec()).or_default().push((entry.file_name().into_string().unwrap(), case));
    }
    batches
}

/// A case's `chart` becomes `chart/NAME`, and so on for each of its files, so that one `--from` serves them all.
fn lay_out(project: &Project, name: &str) {
    let folder = Path::new(FOLDER).join(name);
    for file in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap).filter(|file| file.path().is_file()) {
        let path = file.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        let place = path.split_once('/').map_or(path.to_owned(), |(top, rest)| format!("{top}/{name}/{rest}"));
        project.write(&place, std::fs::read(file.path()).unwrap());
    }
}

fn mismatches(flags: &[String], cases: &[(String, Case)]) -> Vec<String> {
    let mut project = Project::new();
    project.set_env("KUBECOMPAT_CRDS", Path::new(FOLDER).with_file_name("crds"));
    cases.iter().for_each(|(name, _)| lay_out(&project, name));
    let charts = cases.iter().map(|(name, case)| format!("{}/{name}", case.args[0]));
    let ran = Ran::of(project.command(&["gate", "--report", "json=report.json"]).args(charts).args(flags));
    assert!(project.path("report.json").exists(), "{flags:?}: {}", ran.stderr);
    let report: Value = serde_json::from_str(&project.read("report.json")).unwrap();
    let list = |value: &'_ Value| value.as_array().unwrap().clone();
    let (results, findings) = (list(&report["results"]), list(&report["findings"]));
    let (mut wrong, mut worst) = (Vec::new(), 0);
    for ((name, case), chart) in cases.iter().zip(list(&report["gate"]["charts"])) {
        let own: Vec<&Value> = results.iter().filter(|result| result["name"] == chart["name"]).collect();
        let has = |outcome: &str| own.iter().any(|result| result["outcome"] == outcome);
        let exit = if has("error") || !(has("passed") || has("failed")) { 3 } else { i32::from(has("failed")) };
        let found: Vec<&Value> = findings.iter().filter(|found| found["chart"] == chart["name"]).collect();
        let mut mismatches = case.mismatches(exit, &found);
        mismatches.extend((!is_as_pinned(name, &own, &found)).then(|| "findings.snap differs".to_owned()));
        if !mismatches.is_empty() {
            let reasons: BTreeSet<_> = own.iter().filter_map(|result| result["reason"].as_str()).collect();
            wrong.push(format!(
                "{name}: {}\n{mismatches:?} {reasons:?}\n{:#}",
                case.about,
                Value::from_iter(found.into_iter().cloned())
            ));
        }
        worst = worst.max(exit);
    }
    assert_eq!((ran.code, list(&report["gate"]["charts"]).len()), (worst, cases.len()), "{}", ran.stdout);
    wrong
}

/// The batches are dealt to four tests, so that they run side by side.
fn hold(part: usize) {
    let part_of = |flags: &[String]| match flags {
        [_, k8s] if k8s == "1.34" => 0,
        [_, k8s, helm, _] if k8s == "1.34" && helm == "--helm" => 3,
        _ if flags.contains(&"--from".to_owned()) => 1,
        _ => 2,
    };
    let own: Vec<_> = batches().into_iter().filter(|(flags, _)| part_of(flags) == part).collect();
    let wrong: Vec<String> = own.iter().flat_map(|(flags, cases)| mismatches(flags, cases)).collect();
    assert!(!own.is_empty() && wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn on_the_newest_version() {
    hold(0);
}

#[test]
fn from_an_earlier_release() {
    hold(1);
}

#[test]
fn with_other_flags() {
    hold(2);
}

#[test]
fn under_one_helm() {
    hold(3);
}
