//! What keeps scenarios short: includes, a shared set-up, saved values, CEL, selectors, and steps that only assert.

use crate::operators::{OPERATOR, with_webhook_server};
use crate::support::{CONFIG_MAP, Project, assert_has, result};

const CREATE: &str = "vars: { COLOUR: red }
steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: { name: '${NAME}', labels: { colour: '${COLOUR}' } }
      data: { line: '$(touch hacked); a b' }
";

#[test]
fn steps_pass_values_on_and_their_transcript_is_steady() {
    let project = Project::with_scenario(
        r#"steps:
  - { include: ../create.yaml, vars: { NAME: a }, snapshot: false }
  - { include: ../create.yaml, vars: { NAME: b }, snapshot: false }
  - { include: ../create.yaml, vars: { NAME: c, COLOUR: blue }, snapshot: false }
  - { include: ../create.yaml, vars: { NAME: old }, k8s: "<1.30" }
  - apply: { apiVersion: v1, kind: Service, metadata: { name: web }, spec: { ports: [{ port: 80 }] } }
    save: { ADDRESS: self.spec.clusterIP, NEXT_PORT: "self.spec.ports[0].port + 1" }
    snapshot: false
  - patch: { apiVersion: v1, kind: Service, metadata: { name: web }, spec: { ports: [{ port: "${NEXT_PORT}" }] } }
    cel: self.spec.ports[0].port == 81 && self.metadata.namespace == NAMESPACE
    snapshot: false
  - assert: { apiVersion: v1, kind: Service, spec: { clusterIP: "${ADDRESS}" } }
  - assert: { apiVersion: v1, kind: ConfigMap }
    cel: self.metadata.?labels.colour.orValue('') == 'red'
    count: 2
    save: { LINE: self.data.line }
  - run: test "${LINE}" = '$(touch hacked); a b'
  - run: [kubectl, get, configmap, a, -o, json]
    cel: self.data.line == LINE && exitCode == 0
  - run: echo "random-$$"
    stdout: true
    save: { PASSWORD: stdout }
  - apply: { apiVersion: v1, kind: Secret, metadata: { name: login }, stringData: { password: "${PASSWORD}" } }
    snapshot: false
  - run: [kubectl, get, secret, login, "-o=jsonpath={.data.password}"]
    stdout: true
  - get: { apiVersion: v1, kind: ConfigMap, selector: colour=blue }
  - delete: { apiVersion: v1, kind: ConfigMap, selector: colour in (red) }
  - get: { apiVersion: v1, kind: ConfigMap, selector: colour=red }
  - run: [kubectl, get, configmap, a]
    expect: { rejected: NotFound }
  - run: echo >> "$KUBECONFIG.tries"; test "$(wc -l < "$KUBECONFIG.tries")" = 3
    retry: true
  - apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: d }, dta: {} }
    strict: true
    expect: { rejected: unknown field "dta" }
"#,
    );
    project.write("scenarios/create.yaml", CREATE);
    project.scenario("asserts", &format!("snapshot: false\nsteps:\n  - apply: {CONFIG_MAP}\n"));
    project.run(0, &["--update"]);
    assert_eq!((project.list("snapshots"), project.list("scenarios/one").len()), (vec!["one".to_owned()], 1));
    let recorded = project.read("snapshots/one/1.34.snap");
    insta::assert_snapshot!(recorded.split_once("\n---\n").unwrap().1);
}

#[test]
fn what_cannot_be_judged_fails_and_says_why() {
    let project = Project::new();
    let step = |name: &str, step: &str| {
        let steps = format!("steps:\n  - apply: {CONFIG_MAP}\n  - {{ timeout: 200ms, {step} }}\n");
        project.scenario(name, &format!("snapshot: false\n{steps}"));
    };
    let maps = "{ apiVersion: v1, kind: ConfigMap }";
    step("false", &format!("assert: {maps}, cel: self.metadata.name == 'gone'"));
    step("misspelt", &format!("absent: {maps}, cel: self.dat.a == 'b'"));
    step("undeclared", &format!("absent: {maps}, cel: slef.data.a == 'b'"));
    step("rejected", "apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: A } }");
    step("unselected", "delete: { apiVersion: v1, kind: ConfigMap, selector: a=b }");
    step("unsaved", &format!("get: {CONFIG_MAP}, save: {{ N: self.spec }}"));
    let saved = "snapshot: false\nsteps:\n  - { run: ['true'], save: { NAME: stdout } }";
    project.scenario(
        "nameless",
        &format!("{saved}\n  - delete: {{ apiVersion: v1, kind: ConfigMap, name: '${{NAME}}' }}"),
    );
    let named = |name: &str| format!("{{ apiVersion: v1, kind: ConfigMap, metadata: {{ name: {name} }} }}");
    step("other", &format!("apply: [{}, {}], expect: {{ rejected: ConfigMap/A }}", named("A"), named("B")));
    step("succeeds", "run: ['true'], expect: rejected");
    step("never", "run: [echo, no], retry: true, cel: stdout == 'yes'");
    let evidence =
        "on-failure:\n  - run: echo gathered; false\n  - get: { apiVersion: v1, kind: ConfigMap, name: web }";
    project.scenario("evidence", &format!("{evidence}\nsteps:\n  - apply: {CONFIG_MAP}\n  - run: ['false']\n"));
    let (_, report) = project.report(1, &["--update"]);
    let told = |name: &str, parts: &[&str]| assert_has(&result(&report, name).to_string(), parts);
    told("false", &["for ConfigMap/web, `self.metadata.name == 'gone'` is false"]);
    told("misspelt", &["can be judged", "there is no key `dat`"]);
    told("undeclared", &["no variable or function `slef`"]);
    told("rejected", &["`apply` was rejected", "422 Invalid"]);
    told("unselected", &["none selected"]);
    told("unsaved", &["N cannot be saved"]);
    told("nameless", &["${NAME} is empty or is not text"]);
    told("other", &["was rejected"]);
    told("succeeds", &["expected a rejection"]);
    told("never", &["`stdout == 'yes'` is false"]);
    told("evidence", &["`run false` exited with 1", "gathered", "a: b"]);
    assert_eq!(project.list("snapshots"), [""; 0]);
}

#[test]
fn strict_fails_on_a_server_that_ignores_it() {
    let project = Project::with_scenario(
        "steps: [{ apply: { apiVersion: v1, kind: ConfigMap, metadata: { name: a }, dta: { a: b } }, strict: true }]",
    );
    assert_has(&project.run(1, &["--k8s", "1.24", "--update"]).stdout, &["lost a field", "dropped dta.a"]);
}

#[test]
fn a_setup_runs_once_and_outlasts_the_sweeps() {
    let project = with_webhook_server();
    project.write("operator.yaml", OPERATOR);
    project.write(
        "setup.yaml",
        "- run: echo ran >> runs
  save: { WORD: \"'shared'\" }
- apply: operator.yaml
- serve: { workload: Deployment/operator, service: hook, command: [python3, -B, webhook.py, careful], as-pod: true }
- serve: { command: ['true'], until: exit }
",
    );
    let widget =
        "{ apiVersion: example.com/v2, kind: Widget, metadata: { name: '${WORD}' }, spec: { colours: [red] } }";
    let steps =
        format!("  - apply: {widget}\n    expect: {{ called: convert Widget }}\n  - assert: {widget}\n    count: 1\n");
    for (name, more) in
        [("a", ""), ("b", ""), ("c", "  - run: ['true']\n"), ("d", "  - serve: { command: ['true'], until: exit }\n")]
    {
        project.scenario(name, &format!("setup: ../../setup.yaml\nsnapshot: false\nsteps:\n{steps}{more}"));
    }
    project.scenario(
        "bare",
        "snapshot: false\nsteps: [{ absent: { apiVersion: v1, kind: Namespace, name: kubecompat-setup } }]",
    );
    project.write("broken.yaml", "- run: exit 4");
    project.scenario("broken", "setup: ../../broken.yaml\nsteps: [{ run: ['true'] }]");
    let (ran, report) = project.report(1, &[]);
    assert_has(&ran.stdout, &["5 passed, 1 failed"]);
    assert_has(&result(&report, "broken").to_string(), &["its set-up failed", "broken.yaml:1", "exited with 4"]);
    assert_eq!(project.read("runs"), "ran\n");
    project.assert_nothing_is_left();
}

#[test]
fn mistakes_are_found_before_a_cluster_starts() {
    let check = |text: &str, parts: &[&str]| {
        let project = Project::with_scenario(text);
        project.write("scenarios/one/loop.yaml", "- include: loop.yaml");
        project.write("scenarios/one/served.yaml", "- serve: { command: x }");
        assert_has(&project.run(2, &["list"]).stderr, parts);
    };
    check("steps: [{ include: loop.yaml }]", &["loop.yaml includes itself", "included at"]);
    check("steps: [{ run: x, cel: '1 +' }]", &["this is not CEL", "scenario.yaml:1"]);
    check("steps: [{ run: x, cel: \"stdout != '${NAMESPACE}'\" }]", &["write NAMESPACE, with no quotes"]);
    check("steps: [{ run: x, save: { PATH: stdout } }]", &["`PATH` has a value already"]);
    check("steps: [{ delete: { apiVersion: v1, kind: Pod, selector: '' } }]", &["would delete every"]);
    check("{ setup: served.yaml, steps: [{ run: x }] }", &["needs a network of its own", "served.yaml:1"]);
}
