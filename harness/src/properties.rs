//! What must hold for any input. The seed is fixed, so a failure can be run again.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::input;
use crate::model::compare::{self, ChangeKind};
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::range::Range;
use crate::model::snapshot::{Records, Snapshot};
use crate::model::version::Minor;
use crate::redact::Masker;

fn minor() -> impl Strategy<Value = Minor> {
    (17..40u32).prop_map(Minor)
}

fn message() -> impl Strategy<Value = String> {
    let word = prop_oneof![
        "[a-zé:\"\\[\\]/-]{1,8}",
        "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "20[0-9]{2}-01-02T03:04:05Z",
        "10\\.[0-9]{1,2}\\.0\\.1(:443)?",
        "web-[4-9bcdf]{9}-[bcdfg]{5}",
        "LS0tLS1CRUdJTi[A-Za-z0-9]{12}",
    ];
    vec(word, 0..8).prop_map(|words| words.join(" "))
}

/// Every value in it says something.
fn object() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(json!(true)), (1..4).prop_map(Value::from), "[a-c]".prop_map(Value::from)];
    let map = |inner: BoxedStrategy<Value>| {
        btree_map("[a-c]|name", inner, 1..4).prop_map(|fields| fields.into_iter().collect::<Value>())
    };
    map(leaf
        .prop_recursive(3, 24, 3, move |inner| {
            prop_oneof![map(inner.clone()), vec(map(inner), 1..4).prop_map(Value::from)]
        })
        .boxed())
}

/// Each field as the path of its map, and its key.
fn fields(value: &Value, path: &FieldPath) -> Vec<(FieldPath, String)> {
    let own = value
        .entries("")
        .flat_map(|(key, below)| [vec![(path.clone(), key.clone())], fields(below, &path.key(key))].concat());
    own.chain(value.items("").iter().enumerate().flat_map(|(index, item)| fields(item, &path.index(index)))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn masking_hides_a_secret_and_is_idempotent(before in message(), secret in "[A-Z]{6,12}", after in message()) {
        let (mut masker, encoded) = (Masker::new([], Vec::new()), BASE64_STANDARD.encode(&secret));
        masker.learn(&json!({ "kind": "Secret", "data": { "key": encoded } }));
        let masked = masker.message(&format!("{before}{secret} {encoded} {after}"));
        prop_assert!(!masked.contains(&secret) && !masked.contains(&encoded));
        prop_assert_eq!(masker.message(&masked), masked);
    }

    #[test]
    fn a_snapshot_survives_writing_and_reading(versions in btree_set(minor(), 1..5), lines in vec("( {0,4}[!-;=-~é]{1,9})|---|", 0..9)) {
        let snapshot = Snapshot { versions: versions.into_iter().collect(), body: format!("# step\n{}\nend", lines.join("\n")) };
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, snapshot.to_file())?;
        prop_assert_eq!(input::snapshot::read(file.path()).ok(), Some(snapshot));
    }

    #[test]
    fn regrouping_by_version_loses_nothing(bodies in btree_map(minor(), "[a-c]", 0..14)) {
        let (records, files) = (Records(bodies.clone()), Records(bodies).to_files());
        prop_assert!(files.windows(2).all(|pair| pair[0].body != pair[1].body));
        prop_assert_eq!(Records::from_files(files), records);
    }

    #[test]
    fn a_range_prints_as_it_parses(terms in vec(vec("((>=|<=|>|<|!=) ?1\\.[23][0-9])|1\\.2[0-9](\\.\\.1\\.3[0-9])?", 1..3), 1..3)) {
        let parsed = terms.iter().map(|all| all.join(", ")).collect::<Vec<_>>().join(" || ").parse::<Range>();
        prop_assume!(parsed.is_ok());
        prop_assert_eq!(parsed.clone().and_then(|range| range.to_string().parse()), parsed);
    }

    #[test]
    fn any_one_removed_field_is_found(sent in object(), choice: prop::sample::Index) {
        let (mut stored, all) = (sent.clone(), fields(&sent, &FieldPath::default()));
        let (parent, key) = choice.get(&all);
        stored.remove(&parent.pointer(), key);
        prop_assert_eq!(compare::changes(&sent, &sent), []);
        prop_assert!(compare::changes(&sent, &stored).iter().any(|change| matches!(change.kind, ChangeKind::Removed(_))));
    }
}
