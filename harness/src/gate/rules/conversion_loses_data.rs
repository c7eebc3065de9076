use super::shared::prelude::*;
use crate::model::finding::FieldCause;
use crate::model::{first_few, list};

pub const RULE: Rule = Rule {
    id: "conversion-loses-data",
    severity: Severity::Error,
    meaning: "\
A CRD's conversion webhook, served or in a real pod, loses a field when an object goes to another version and back.
Either the field is never stored, or any client of the other version erases it when it updates the object. The gate
generates the objects from the CRD's schema. It is a warning where the version that is not stored is alpha or deprecated.",
    advice: "\
Give the field a place in both versions. Where one has none, keep the value in an annotation on the way there, and
restore it on the way back.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::ConversionLoses(own @ LossyConversion { service, from, through, fields, .. }) = fact else {
        return Vec::new();
    };
    let (names, example) =
        (list(first_few(fields.iter().map(|field| format!("`{field}`")).collect())), own.example.to_string());
    let effect = match own.is_lost_when_stored {
        true => format!("so what a client writes as {from} is not stored"),
        false => format!("so an update through {through} erases it"),
    };
    let message =
        format!("the webhook behind Service/{service} converts {from} to {through} and back without {names}, {effect}");
    let part =
        |field: &_| FieldCause { field: format!("{from} {field}"), message: format!("is lost through {through}") };
    let fault = Fault::new(RULE, message).about(Some(own.crd.clone())).field("spec.conversion").fix(format!(
        "keep it in an annotation where {through} has no place for it; to see the loss, set `{}` to {}",
        fields[0],
        &example[..example.floor_char_boundary(120)]
    ));
    let weight = if own.is_provisional { Severity::Warning } else { Severity::Error };
    vec![Fault { parts: fields.iter().map(part).collect(), ..fault.weighing(weight) }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;
    use crate::model::path::FieldPath;

    fn lost(is_lost_when_stored: bool, is_provisional: bool) -> Fault {
        let [service, from, through] = ["hook", "v2", "v1"].map(str::to_owned);
        let (crd, fields) =
            (ObjectId::named("CustomResourceDefinition", "a.b"), vec![FieldPath::from_dotted("spec.size")]);
        let example = 1.into();
        let fact =
            LossyConversion { crd, service, from, through, is_lost_when_stored, is_provisional, fields, example };
        only_fault(check, Fact::ConversionLoses(fact))
    }

    #[test]
    fn it_names_the_webhook_and_what_follows_from_the_direction() {
        assert!(lost(true, false).message.contains("Service/hook converts v2 to v1 and back without `spec.size`"));
        assert!(
            lost(true, false).message.ends_with("is not stored") && lost(false, false).message.ends_with("erases it")
        );
        assert_eq!((lost(true, false).weight, lost(true, true).weight), (Severity::Error, Severity::Warning));
    }
}
