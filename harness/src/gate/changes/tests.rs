use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::gate::facts::ReleaseState;
use crate::model::rendered::Rendered;

fn object(kind: &str, fields: Value) -> Value {
    let api_version = if kind == "Deployment" { "apps/v1" } else { "v1" };
    let mut object = json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": "web" } });
    json_patch::merge(&mut object, &fields);
    object
}

fn state(objects: &[Value]) -> ReleaseState {
    let held = |own: &Value| Held { sent: own.clone(), stored: own.clone() };
    ReleaseState { objects: objects.iter().map(held).collect(), roles: Vec::new() }
}

fn render(objects: &[Value]) -> Render {
    objects.iter().map(|own| Arc::new(Rendered::new(own.clone(), "templates/all.yaml".to_owned()))).collect()
}

fn record_of(transition: &Transition, render: &Render, noise: Option<&Noise>) -> UpgradeRecord {
    let versions = vec![[json!("1.0.0"), json!("1.1.0+a")]];
    Comparison { transition, render, noise, versions, namespace: "shop", mask: &str::to_owned }.record()
}

fn upgrade(before: &[Value], after: &[Value]) -> UpgradeRecord {
    record_of(&Transition { before: state(before), after: state(after), kept: Vec::new() }, &render(after), None)
}

fn lines(record: &UpgradeRecord) -> Vec<String> {
    record.changes.iter().map(|own| format!("{} {}: {}", own.change, own.object, own.summary)).collect()
}

fn deployment(metadata: Value, image: &str) -> Value {
    let template = json!({ "metadata": metadata, "spec": { "containers": [{ "name": "app", "image": image }] } });
    object("Deployment", json!({ "spec": { "template": template } }))
}

#[test]
fn version_labels_and_their_checksums_are_no_change_but_restart_pods() {
    let release = |version: &str, checksum: &str, setting: &str| {
        let labels = json!({ "release": format!("web-{version}") });
        [
            object("ConfigMap", json!({ "metadata": { "labels": labels }, "data": { "a": setting } })),
            deployment(json!({ "labels": labels, "annotations": { "checksum": checksum.repeat(64) } }), "web:1"),
        ]
    };
    let record = upgrade(&release("1.0.0", "a", "x"), &release("1.1.0_a", "b", "x"));
    assert_eq!((lines(&record), record.effects.restarts), (vec![], ["Deployment/web".to_owned()].into()));
    assert_eq!(
        lines(&upgrade(&release("1.0.0", "a", "x"), &release("1.1.0_a", "b", "y"))),
        [
            "changed ConfigMap/web: data.a: x → y",
            "changed Deployment/web: spec.template.metadata.annotations.checksum changes; its pods restart"
        ]
    );
}

#[test]
fn an_image_is_a_change_even_where_it_follows_the_version() {
    let record = upgrade(&[deployment(json!({}), "web:1.0.0")], &[deployment(json!({}), "web:1.1.0")]);
    assert_eq!(record.effects.images, ["Deployment/web: web:1.0.0 → web:1.1.0".to_owned()].into());
    assert!(record.changes[0].diff.as_ref().unwrap().contains("+      - image: web:1.1.0\n"));
}

#[test]
fn a_secret_is_seen_to_change_and_never_shown() {
    let secret = |password: &str| object("Secret", json!({ "stringData": { "password": password } }));
    let map = |password: &str| object("ConfigMap", json!({ "data": { "url": format!("db?pw={password}") } }));
    let record = upgrade(&[secret("first-word"), map("first-word")], &[secret("second-word"), map("second-word")]);
    assert_eq!(
        lines(&record),
        ["changed Secret/web: data.password changes", "changed ConfigMap/web: data.url changes"]
    );
    let added = upgrade(&[], &[secret("second-word")]);
    let all = serde_json::to_string(&[record, added]).unwrap();
    assert!(["first-word", "second-word", "c2Vjb25k"].iter().all(|part| !all.contains(part)), "{all}");
}

#[test]
fn a_value_of_the_users_is_hidden_whole() {
    const URL: &str = "https://example.com/123e4567-e89b-42d3-a456-426614174000/token";
    let after = [object("ConfigMap", json!({ "data": { "hook": URL } }))];
    let (transition, render) =
        (&Transition { before: state(&[]), after: state(&after), kept: Vec::new() }, &render(&after));
    let mask = &|text: &str| text.replace(URL, "[value]");
    let record = Comparison { transition, render, noise: None, versions: Vec::new(), namespace: "shop", mask }.record();
    assert!(record.changes[0].diff.as_ref().unwrap().contains("hook: '[value]'"));
}

#[test]
fn a_random_value_is_no_change() {
    let [first, second, third] = ["a", "b", "c"].map(|key| [object("Secret", json!({ "stringData": { "key": key } }))]);
    let noise = Noise::between(&render(&second), &render(&third));
    let transition = Transition { before: state(&first), after: state(&second), kept: Vec::new() };
    assert!(record_of(&transition, &render(&second), Some(&noise)).changes.is_empty());
}

#[test]
fn what_a_controller_wrote_is_no_change() {
    let (old, new) = (deployment(json!({}), "web:1"), deployment(json!({}), "web:2"));
    let mut transition =
        Transition { before: state(&[old]), after: state(std::slice::from_ref(&new)), kept: Vec::new() };
    transition.after.objects[0].stored["spec"]["replicas"] = 3.into();
    assert!(!lines(&record_of(&transition, &render(&[new]), None))[0].contains("replicas"));
}

#[test]
fn a_kept_or_rejected_object_is_not_called_deleted() {
    let map = [object("ConfigMap", json!({}))];
    let transition = |kept| Transition { before: state(&map), after: state(&[]), kept };
    assert_eq!(lines(&upgrade(&map, &[])), ["removed ConfigMap/web: it is deleted"]);
    assert!(record_of(&transition(Vec::new()), &render(&map), None).changes.is_empty());
    assert_eq!(
        record_of(&transition(vec![ObjectId::of(&map[0])]), &Render::new(), None).changes[0].change,
        Fate::Changed
    );
}

#[test]
fn a_hook_with_the_revision_in_its_name_is_the_same_hook() {
    let hook = |name: &str| {
        object("Job", json!({ "metadata": { "name": name, "annotations": { "helm.sh/hook": "pre-upgrade" } } }))
    };
    assert!(upgrade(&[hook("migrate-1")], &[hook("migrate-2")]).changes.is_empty());
    assert_eq!(upgrade(&[hook("migrate-1")], &[hook("cleanup-2")]).changes.len(), 2);
}

#[test]
fn a_load_balancer_opens_a_service() {
    let service = |kind: &str| [object("Service", json!({ "spec": { "type": kind, "ports": [{ "port": 80 }] } }))];
    let exposure = |from, to| Vec::from_iter(upgrade(&service(from), &service(to)).effects.exposure);
    assert_eq!(
        exposure("ClusterIP", "LoadBalancer"),
        ["Service/web becomes reachable from outside, by a LoadBalancer to port 80"]
    );
    assert_eq!(
        exposure("NodePort", "ClusterIP"),
        ["Service/web stops being reachable from outside, by a NodePort to port 80"]
    );
}

#[test]
fn rights_count_and_not_the_roles_that_give_them() {
    let role = |name: &str, verbs: Value| {
        let rules = json!([{ "apiGroups": [""], "resources": ["pods"], "verbs": verbs }]);
        object("ClusterRole", json!({ "metadata": { "name": name, "labels": { "part": name } }, "rules": rules }))
    };
    let binding = |kind: &str, role: &str| {
        let subjects = json!([{ "kind": "ServiceAccount", "name": "web", "namespace": "shop" }]);
        object(kind, json!({ "roleRef": { "kind": "ClusterRole", "name": role }, "subjects": subjects }))
    };
    let before = [role("a", json!(["get", "list"])), binding("RoleBinding", "a")];
    let rights = |after: &[Value]| Vec::from_iter(upgrade(&before, after).effects.rights);
    let lost = "ServiceAccount/web loses get, list on pods in the release's namespace";
    assert_eq!(rights(&before[..1]), [lost]);
    assert_eq!(lines(&upgrade(&before, &before[..1])), [format!("removed RoleBinding/web: it is deleted; {lost}")]);
    assert!(rights(&[role("b", json!(["list", "get"])), binding("RoleBinding", "b")]).is_empty());
    let selectors = json!({ "aggregationRule": { "clusterRoleSelectors": [{ "matchLabels": { "part": "b" } }] } });
    let wide = [role("b", json!(["*"])), object("ClusterRole", selectors), binding("ClusterRoleBinding", "web")];
    assert_eq!(rights(&wide), ["ServiceAccount/web gains * on pods cluster-wide"]);
}

#[test]
fn an_object_that_cannot_be_installed_is_named_and_is_not_removed() {
    let both = [object("ConfigMap", json!({})), object("Service", json!({}))];
    let transition = Transition { before: state(&both), after: state(&both[..1]), kept: Vec::new() };
    let record = record_of(&transition, &render(&both), None);
    assert_eq!((lines(&record), Vec::from_iter(record.left_out)), (Vec::new(), vec!["Service/web".to_owned()]));
    assert!(upgrade(&both, &both[..1]).left_out.is_empty());
}
