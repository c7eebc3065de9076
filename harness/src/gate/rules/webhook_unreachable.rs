use super::not_checked;
use super::shared::prelude::*;
use crate::model::connection::{self, CallFailure};
use crate::model::path::FieldPath;

pub const RULE: Rule = Rule {
    id: "webhook-unreachable",
    severity: Severity::Error,
    meaning: "\
The API server cannot call one of the chart's webhooks or APIServices. The
Service or its port does not exist, it leads to no pod, or the server rejects
the certificate. It is only a warning when, under a `ci/` file, `caBundle` is
left empty or other values would add the Service.",
    advice: "\
Check the Service's name, namespace, port, selector and `targetPort`. The
certificate must name SERVICE.NAMESPACE.svc, and be signed by the CA in
`caBundle`. Two calls of `genCA` make two different CAs.",
};

pub fn check(fact: &Fact, context: &Context) -> Vec<Fault> {
    let Fact::WebhookUnreachable(unreachable) = fact else { return Vec::new() };
    let Unreachable { caller, pointer, service, message, failure, .. } = unreachable;
    if unreachable.only_lacks_a_pod() {
        return vec![
            not_checked::note(format!("the workload behind {service} runs no pod that answers on this cluster"))
                .on(caller),
        ];
    }
    let fix = match failure {
        CallFailure::UnreadableAuthority => "make `caBundle` a PEM certificate, in base64 once".to_owned(),
        CallFailure::UnknownAuthority => "make `caBundle` the CA that signed the certificate in the Secret".to_owned(),
        CallFailure::BadCertificate => format!("give the certificate `{}.NAMESPACE.svc` as a DNS name", service.name),
        CallFailure::NothingListening => format!("make the selector and `targetPort` of {service} fit the pods"),
        CallFailure::Other => "name a Service that the chart makes, its namespace, and one of its ports".to_owned(),
    };
    let lacks_its_authority =
        caller.text(&format!("{pointer}/caBundle")).is_empty() && failure.is_about_the_certificate();
    vec![
        Fault::new(RULE, format!("the API server cannot call {service}: {}", connection::by_class(message)))
            .on(caller)
            .field(FieldPath::from_pointer(pointer))
            .fix(fix)
            .fixable_if(context.is_optional(service) || lacks_its_authority, Fixable::ByMoreValues),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    use crate::model::object_id::ObjectId;

    fn fault(why: &str, leads_to_a_workload: bool) -> Fault {
        let message = format!("failed to call webhook: Post \"https://web.ns.svc:443/\": {why}");
        let unreachable = Unreachable {
            caller: object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", json!({})),
            pointer: "/webhooks/0/clientConfig".to_owned(),
            service: ObjectId::named("Service", "web"),
            failure: CallFailure::of(&message),
            message,
            leads_to_a_workload,
        };
        only_fault(check, Fact::WebhookUnreachable(unreachable))
    }

    #[test]
    fn a_service_with_no_pod_is_a_fault_only_where_it_selects_no_workload() {
        assert!(advises(&fault("connection refused", false), "selector and `targetPort` of Service/web"));
        assert_eq!(fault("connection refused", true).rule, not_checked::RULE);
    }

    #[test]
    fn an_empty_ca_bundle_is_for_the_user_to_fill() {
        let fault = fault("x509: certificate signed by unknown authority", true);
        assert_eq!((fault.rule, fault.fixable), (RULE, Fixable::ByMoreValues));
    }
}
