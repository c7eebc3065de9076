use super::shared::prelude::*;
use crate::model::connection;

pub const RULE: Rule = Rule {
    id: "webhook-blocks-install",
    severity: Severity::Warning,
    meaning: "\
A webhook with `failurePolicy: Fail` is asked about an object that Helm creates
after it, in the same install. Helm does not wait for the webhook's pods, so
the install fails whenever they are not ready in time. It is also raised when
the gate had to repeat an install or an upgrade for that reason.",
    advice: "\
Leave the release's own objects out with an `objectSelector`, or create them in
a hook that runs after one that waits for the webhook.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::WebhookRejectsLaterObject(Blocked { caller, object, message }) = fact else { return Vec::new() };
    let object = object.as_ref().map(|object| format!("{object}: ")).unwrap_or_default();
    let message = format!(
        "Helm goes on before this webhook's pods are ready, and can fail: {object}{}",
        connection::by_class(message)
    );
    let fix = "leave the release's own objects out with an `objectSelector`, or create them in a hook that waits for the webhook";
    vec![Fault::new(RULE, message).on(caller).field("webhooks").fix(fix)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::object_id::ObjectId;

    #[test]
    fn it_is_the_webhooks_fault_and_names_what_is_blocked() {
        let caller = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", json!({}));
        let message = "Post \"https://web.ns.svc:443/\": connection refused".to_owned();
        let fault = only_fault(
            check,
            Fact::WebhookRejectsLaterObject(Blocked {
                caller,
                object: Some(ObjectId::named("LimitRange", "web")),
                message,
            }),
        );
        assert_eq!(fault.object().unwrap().kind, "MutatingWebhookConfiguration");
        assert!(fault.message.ends_with("LimitRange/web: cannot connect: nothing is listening"));
    }
}
