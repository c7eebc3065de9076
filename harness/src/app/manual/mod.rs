//! Writes the pages of the manual that follow from the code. `UPDATE_EXPECT=1 cargo test --lib` rewrites a stale one.

mod commands;
mod keys;
mod markdown;

use expect_test::expect_file;

use super::commands::schema::File;
use crate::gate::rules;

const NOTICE: &str = "<!-- Generated. Change the source, and run `UPDATE_EXPECT=1 cargo test --lib`. -->";

const REFERENCE: &str = r#"# Reference

Every [command](#commands) and flag, and every key of [`matrix.toml`](#matrixtoml), [`scenario.yaml`](#scenarioyaml)
and the [JSON report](#json-report). `kubecompat schema` prints the same keys as JSON Schemas.

Required keys are **bold**. `…` after a value means one, or a list of them. Quote versions: `"1.20"`."#;

const RULES: &str = "# The gate's rules

Each section says what a finding of the [gate](gate.md) means, and how to fix it. `kubecompat explain RULE` prints the
same text, and `kubecompat explain` lists the rules with their severities.

A fault often weighs less when it comes from a `ci/` file, from [made-up values](exploring.md), or from a switch: a
`false` in `values.yaml` that the gate turned on. [Severity and values](gate.md#severity-and-values) has the general
cases, and [`[gate.rules]`](gate.md#setting-a-rules-severity) overrides them.";

fn page(introduction: &str, blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().fold(format!("{NOTICE}\n{introduction}"), |page, block| format!("{page}\n\n{block}")) + "\n"
}

#[test]
fn the_reference_is_current() {
    let files = keys::sections(&[File::Matrix, File::Scenario, File::Report].map(File::schema));
    expect_file!["../../../../docs/reference.md"].assert_eq(&page(REFERENCE, [commands::sections(), files].concat()));
}

#[test]
fn the_page_of_rules_is_current() {
    let sections =
        rules::ALL.iter().map(|rule| format!("## {rule}\n\nSeverity: {}.\n\n{}", rule.severity, rule.explanation()));
    expect_file!["../../../../docs/rules.md"].assert_eq(&page(RULES, sections));
}
