use super::shared::prelude::*;
use serde_json::Value;

pub const RULE: Rule = Rule {
    id: "crd-incompatible",
    severity: Severity::Error,
    meaning: "\
A custom resource that the CRD of --from took is now rejected, loses a field, or has no served version. The gate
generates the object, and the server proves the break. It is a warning for a changed default, for an alpha version,
for a field of the `status` subresource, and in a release that raises its major version, or below 1.0 its minor.",
    advice: "\
Keep what a served version has accepted, and make the change in a new version of the API. Or raise the chart's major
version, and tell users what to do before they upgrade.",
};

/// Of the generated object, in a message.
const LONGEST_OBJECT: usize = 300;

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::CrdBroken(own @ CrdBreak { version, harm, .. }) = fact else { return Vec::new() };
    let mut object = own.content.to_string();
    if object.len() > LONGEST_OBJECT {
        object = format!("{}…", &object[..object.floor_char_boundary(LONGEST_OBJECT)]);
    }
    let shown = |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
    let (message, fix) = match harm {
        Harm::NotServed => {
            (format!("{version} was served, and no longer is"), "go on serving it, with `deprecated: true`")
        }
        Harm::Rejected(path, words) => (
            format!(
                "{version} took {object}, and now rejects it: {}",
                format!("{path}: {words}").trim_start_matches(": ")
            ),
            "go on accepting it, and tighten the schema in a new version of the API",
        ),
        Harm::Dropped(path) => (
            format!("{version} kept {path} of {object}, and now drops it"),
            "keep the field in the schema, and remove it in a new version of the API",
        ),
        Harm::Defaulted(path, was, now) => (
            format!("in {version}, the default of {path} was {}, and is now {}", shown(was), shown(now)),
            "keep the default, or tell users that objects which leave the field out will change",
        ),
    };
    let is_allowed =
        matches!(harm, Harm::Defaulted(..)) || version.contains("alpha") || own.is_in_the_status || own.is_announced;
    let when = own.after.as_ref().map(After::to_string).unwrap_or_default();
    let fault = Fault::new(RULE, when + &message).about(Some(own.crd.clone())).field(&own.field).fix(fix);
    vec![if is_allowed { fault.weighing(Severity::Warning) } else { fault }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;
    use crate::model::path::FieldPath;

    #[test]
    fn it_is_an_error_unless_users_were_told_to_expect_it() {
        let path = FieldPath::from_dotted("spec.size");
        let lost = || CrdBreak {
            crd: ObjectId::named("CustomResourceDefinition", "widgets.example.com"),
            version: "v1".to_owned(),
            field: String::new(),
            content: json!({ "spec": { "size": 1 } }),
            harm: Harm::Dropped(path.clone()),
            after: None,
            is_announced: false,
            is_in_the_status: false,
        };
        let fault = only_fault(check, Fact::CrdBroken(lost()));
        assert_eq!(
            (fault.weight, &*fault.message),
            (Severity::Error, r#"v1 kept spec.size of {"spec":{"size":1}}, and now drops it"#)
        );
        for allowed in [
            CrdBreak { version: "v1alpha1".to_owned(), ..lost() },
            CrdBreak { is_announced: true, ..lost() },
            CrdBreak { is_in_the_status: true, ..lost() },
            CrdBreak { harm: Harm::Defaulted(path.clone(), json!(1), json!(2)), ..lost() },
        ] {
            assert_eq!(only_fault(check, Fact::CrdBroken(allowed)).weight, Severity::Warning);
        }
    }
}
