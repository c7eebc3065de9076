//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::problems::Problem;
use super::{Exit, Report};
use crate::host::fingerprint;
use crate::model::baseline::Status;
use crate::model::rule::Rule;

const IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> String {
    // GitHub takes no notice of `suppressions`, and would open an alert for a waived finding.
    let mut problems = report.problems();
    problems.retain(|problem| problem.waived.is_none());
    let ids: BTreeSet<&str> = problems.iter().map(|problem| problem.rule.as_str()).collect();
    let driver = json!({ "name": "kubecompat", "version": env!("CARGO_PKG_VERSION"), "rules": ids.into_iter().map(rule).collect::<Value>() });
    let matrix_file = report.gate.as_ref().map_or("matrix.toml", |terms| &terms.matrix_file);
    let mut run = json!({
        "tool": { "driver": driver },
        "invocations": [{ "executionSuccessful": matches!(report.exit(), Exit::Held | Exit::Failed) }],
        "results": problems.iter().map(|problem| result(problem, matrix_file)).collect::<Value>(),
    });
    // GitHub would open an alert for a result that is marked `absent`, so these stand apart.
    if let Some(fixed) = &report.fixed {
        run["properties"]["fixed"] =
            fixed.iter().map(|own| json!({ "id": own.id, "ruleId": own.rule, "text": own.in_one_line() })).collect();
    }
    format!(
        "{:#}\n",
        json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] })
    )
}

fn rule(id: &str) -> Value {
    let explanation = id.parse().map_or("A job did not pass.".to_owned(), Rule::explanation);
    let meaning = explanation.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    json!({ "id": id, "shortDescription": { "text": id }, "fullDescription": { "text": meaning }, "help": { "text": explanation, "markdown": explanation } })
}

fn result(problem: &Problem, matrix_file: &str) -> Value {
    // In a message, brackets make a link and braces a placeholder.
    let text =
        format!("{}\n{}", problem.title, problem.text).replace("](", "\\](").replace('{', "{{").replace('}', "}}");
    // Code scanning refuses a result with no place.
    let uri = utf8_percent_encode(problem.file.as_deref().unwrap_or(matrix_file), IN_PATHS).to_string();
    let place = json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": problem.line.unwrap_or(1) } });
    let mut result = json!({
            "ruleId": problem.rule,
            "level": problem.severity,
            "message": { "text": text },
            "locations": [{ "physicalLocation": place }],
            // This is the only key by which GitHub follows an alert from one commit to the next.
            "partialFingerprints": { "primaryLocationLineHash": format!("{}:1", fingerprint(&problem.identity)) },
    });
    if let Some(status) = problem.status {
        result["baselineState"] = if status == Status::New { "new" } else { "unchanged" }.into();
    }
    result
}
