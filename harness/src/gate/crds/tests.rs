use super::*;
use crate::gate::facts::Harm;

fn crd(spec: &Value) -> Value {
    let schema = json!({ "openAPIV3Schema": { "type": "object", "properties": { "spec": spec } } });
    let versions = json!([{ "name": "v1", "served": true, "storage": true, "schema": schema }]);
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": CRD,
        "metadata": { "name": "widgets.example.com" },
        "spec": { "group": "example.com", "names": { "kind": "Widget", "plural": "widgets" }, "versions": versions },
    })
}

fn changes(old: &Value, new: &Value) -> Vec<VersionChange> {
    VersionChange::all([&crd(old)].into_iter(), &[&crd(new)])
}

/// Each `spec` that is tried.
fn tried(old: Value, new: Value) -> Vec<Value> {
    let candidates = changes(&old, &new).into_iter().flat_map(|own| own.candidates(Effort::Least));
    candidates.flat_map(|own| own.contents).map(|own| own["spec"].clone()).collect()
}

fn with(mut schema: Value, more: Value) -> Value {
    json_patch::merge(&mut schema, &more);
    schema
}

fn fields(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

#[test]
fn each_tighter_bound_gets_a_value_just_beyond_it() {
    let [text, number] = ["string", "integer"].map(|name| json!({ "type": name }));
    let list = json!({ "type": "array", "items": number });
    for (old, tighter, expected) in [
        (&number, json!({ "maximum": 10 }), json!(11)),
        (&number, json!({ "minimum": 0 }), json!(-1)),
        (&number, json!({ "type": "string" }), json!(0)),
        (&text, json!({ "maxLength": 3 }), json!("aaaa")),
        (&text, json!({ "minLength": 1 }), json!("")),
        (&text, json!({ "pattern": "^[a-z]*$" }), json!("Any text!")),
        (&with(text.clone(), json!({ "enum": ["a", "b"] })), json!({ "enum": ["a"] }), json!("b")),
        (&with(text.clone(), json!({ "pattern": "^[0-9]+(s|ms)$" })), json!({ "pattern": "^[0-9]+s$" }), json!("00ms")),
        (&list, json!({ "maxItems": 1 }), json!([1, 2])),
        (&list, json!({ "x-kubernetes-list-type": "set" }), json!([1, 1])),
        (&fields(json!({ "a": number })), json!({ "required": ["a"] }), json!({})),
        (&fields(json!({ "a": number })), json!({ "properties": { "a": null } }), json!({ "a": 1 })),
        (
            &fields(json!({ "min": number, "max": number })),
            json!({ "x-kubernetes-validations": [{ "rule": "self.min <= self.max" }] }),
            json!({ "min": 1_000_000, "max": 1 }),
        ),
    ] {
        let tried = tried(old.clone(), with(old.clone(), tighter.clone()));
        assert!(tried.contains(&expected), "{tighter}: {tried:?}");
    }
}

#[test]
fn a_wider_schema_needs_no_server() {
    let old = fields(json!({ "a": { "type": "string", "enum": ["a"], "maxLength": 5 } }));
    let wider = json!({ "description": "new", "properties": { "a": { "enum": ["a", "b"], "maxLength": 9 }, "b": { "type": "string" } } });
    assert!(changes(&old, &with(old.clone(), wider)).is_empty());
}

#[test]
fn the_way_to_a_field_has_all_that_is_required_on_it() {
    let item = json!({
        "type": "object",
        "required": ["port"],
        "oneOf": [{ "required": ["a"] }, { "required": ["b"] }],
        "properties": { "port": { "type": "integer", "minimum": 1024 }, "a": { "type": "string" }, "b": { "type": "boolean" } },
    });
    let old = fields(json!({ "list": { "type": "array", "items": item } }));
    let new = with(old.clone(), json!({ "properties": { "list": { "items": { "properties": { "b": null } } } } }));
    assert_eq!(tried(old, new), [json!({ "list": [{ "port": 1024, "b": true }] })]);
}

#[test]
fn a_made_up_string_fits_its_pattern() {
    for own in [r"^(\d+(ms|s|m|h))+$", "^https?://.+$", "^[A-Z]{2}-[0-9]{4}$", r"^v\d+\.\d+$"] {
        let all = texts::fitting(&json!({ "pattern": own, "minLength": 2 }));
        assert!(!all.is_empty() && all.iter().all(|text| pattern(own).is_match(text)), "{own}: {all:?}");
    }
}

#[test]
fn only_the_default_of_a_known_field_can_change() {
    let number = |default: u8| json!({ "type": "integer", "default": default });
    let (old, new) = (
        fields(json!({ "a": number(1), "gone": { "type": "string" } })),
        fields(json!({ "a": number(2), "b": number(3) })),
    );
    let stored = [json!({ "spec": { "a": 1, "gone": "x" } }), json!({ "spec": { "a": 2, "b": 3 } })];
    let change = &changes(&old, &new)[0];
    let harms = harm::of_storage(change, &json!({ "spec": { "gone": "x" } }), stored.each_ref());
    let path = FieldPath::from_dotted;
    assert_eq!(harms, [Harm::Defaulted(path("spec.a"), json!(1), json!(2)), Harm::Dropped(path("spec.gone"))]);
    assert_eq!(
        change.place_of(harms[0].path()),
        "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.a"
    );
}
