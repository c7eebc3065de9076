use super::shared::prelude::*;
use crate::model::finding::FieldCause;
use crate::model::{first_few, list};

pub const RULE: Rule = Rule {
    id: "webhook-strips-fields",
    severity: Severity::Error,
    meaning: "\
A mutating webhook, served or in a real pod, removes fields that it does not know from the objects that pass through
it. The users of those fields get no error, and their settings have no effect. The gate takes the fields from this
server's own schema, and leaves out those that the webhook removes on purpose and those whose feature gate is off.",
    advice: "\
Answer with a patch of only the changes that the webhook means, and not with the difference between the request and the
object as the webhook's types encode it. A newer client library helps only until Kubernetes adds the next field.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::WebhookStrips(StrippedFields { configuration, field, webhook, fields }) = fact else { return Vec::new() };
    let names = first_few(fields.iter().map(|(kind, path)| format!("a {kind}'s `{path}`")).collect());
    let part =
        |(kind, path): &(String, _)| FieldCause { field: format!("{kind} {path}"), message: "is removed".to_owned() };
    let fault =
        Fault::new(RULE, format!("the webhook {webhook} removes fields that it does not know: {}", list(names)))
            .about(Some(configuration.clone()))
            .field(field)
            .fix("patch only what the webhook means to change, or build it with this version's client library");
    vec![Fault { parts: fields.iter().map(part).collect(), ..fault }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;
    use crate::model::path::FieldPath;

    #[test]
    fn one_finding_names_the_webhook_and_its_first_fields() {
        let fields = ["a", "b", "c", "d"].map(|key| ("Pod".to_owned(), FieldPath::from_dotted("spec").key(key))).into();
        let (configuration, field) = (ObjectId::named("MutatingWebhookConfiguration", "web"), FieldPath::default());
        let fact = StrippedFields { configuration, field, webhook: "web.example.com".to_owned(), fields };
        let fault = only_fault(check, Fact::WebhookStrips(fact));
        assert!(
            fault.message.starts_with("the webhook web.example.com") && fault.message.ends_with("`spec.c`, and 1 more")
        );
        assert_eq!(fault.parts.len(), 4);
    }
}
