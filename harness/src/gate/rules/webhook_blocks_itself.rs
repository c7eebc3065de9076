use super::shared::prelude::*;
use crate::model::{connection, list};

pub const RULE: Rule = Rule {
    id: "webhook-blocks-itself",
    severity: Severity::Error,
    meaning: "\
A webhook with `failurePolicy: Fail` is asked about the very pods that serve
it. If they are all lost, as in a node drain, no new one can be made.",
    advice: "\
Leave its own pods out with a `namespaceSelector` or an `objectSelector`, or
set `failurePolicy: Ignore`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::WebhookRejectsOwnPods(Blocked { caller, object: workload, message }) = fact else { return Vec::new() };
    let message =
        format!("once the pods of {} are gone, none can be made: {}", list(workload), connection::by_class(message));
    let fix =
        "leave its own pods out with a `namespaceSelector` or an `objectSelector`, or set `failurePolicy: Ignore`";
    vec![Fault::new(RULE, message).on(caller).fix(fix)]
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
            Fact::WebhookRejectsOwnPods(Blocked {
                caller,
                object: Some(ObjectId::named("Deployment", "web")),
                message,
            }),
        );
        assert_eq!(fault.object().unwrap().kind, "MutatingWebhookConfiguration");
        assert!(
            fault.message.ends_with("Deployment/web are gone, none can be made: cannot connect: nothing is listening")
        );
    }
}
