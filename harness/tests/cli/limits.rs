//! What is too large is refused, and never cut short or swallowed whole.

use crate::charts::chart;
use crate::support::{Project, assert_has};

#[test]
fn a_render_that_is_too_large_is_refused() {
    let project = Project::new();
    let map = |megabytes: usize| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: a }}\ndata:\n  a: {{{{ repeat {megabytes}000000 \"a\" }}}}"
        )
    };
    for (megabytes, cause) in [(40, "Helm printed more than 32 MiB"), (2000, "Helm needs more than 1024 MiB")] {
        chart(&project, "app", &[("templates/map.yaml", &map(megabytes))]);
        assert_has(&project.run(2, &["gate", "app", "--helm", "3"]).stdout, &[cause]);
    }
}

#[test]
fn the_limit_holds_for_a_directory_as_for_one_file() {
    let project = Project::new();
    let map = format!(
        r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"a"}},"data":{{"a":"{}"}}}}"#,
        "a".repeat(17 << 20)
    );
    ["a", "b"].iter().for_each(|name| project.write(&format!("manifests/{name}.json"), &map));
    assert_has(&project.run(2, &["gate", "manifests"]).stderr, &["manifests is larger than 32 MiB"]);
}
