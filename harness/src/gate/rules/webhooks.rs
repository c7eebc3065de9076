//! `webhook-unreachable`, `webhook-blocks-itself` and `webhook-blocks-install`.

use serde_json::Value;

use super::{Excuse, Fault};
use crate::model::caller::leads_to;
use crate::model::connection;
use crate::model::evidence::{Blocked, UNREADABLE_AUTHORITY, Unreachable};
use crate::model::object::Json;
use crate::model::path::FieldPath;
use crate::model::rendered::pod_template;
use crate::model::rule::Rule;

/// `is_optional` tells the objects that other values would add.
pub fn unreachable(
    Unreachable { caller, pointer, service, message }: &Unreachable,
    objects: &[&Value],
    is_optional: impl Fn(&str) -> bool,
) -> Fault {
    let words = connection::by_class(message);
    let port = caller.pointer(&format!("{pointer}/service/port")).and_then(Value::as_u64).unwrap_or(443);
    let own = objects.iter().find(|object| object.label() == format!("Service/{service}"));
    let has_a_workload = own.is_some_and(|own| {
        objects.iter().filter_map(|object| pod_template(object)).any(|pod| leads_to(own, Some(port), pod))
    });
    if has_a_workload && (words.contains("nothing is listening") || words.contains("endpoints")) {
        return Fault::not_checked(format!(
            "the workload behind Service/{service} runs no pod that answers on this cluster"
        ))
        .on(caller);
    }
    let has_no_authority = caller.text(&format!("{pointer}/caBundle")).is_empty();
    let fix = match () {
        () if words.contains(UNREADABLE_AUTHORITY) => "make `caBundle` a PEM certificate, in base64 once".to_owned(),
        () if words.contains("unknown authority") => {
            "make `caBundle` the CA that signed the certificate in the Secret".to_owned()
        }
        () if words.contains("x509") => format!("give the certificate `{service}.NAMESPACE.svc` as a DNS name"),
        () if words.contains("nothing is listening") || words.contains("endpoints") => {
            format!("make the selector and `targetPort` of Service/{service} fit the pods")
        }
        () => "name a Service that the chart makes, its namespace, and one of its ports".to_owned(),
    };
    Fault::new(Rule::WebhookUnreachable, format!("the API server cannot call Service/{service}: {words}"))
        .on(caller)
        .field(FieldPath::from_pointer(pointer))
        .fix(fix)
        .excused(
            Excuse::FurtherValues,
            is_optional(&format!("Service/{service}")) || (has_no_authority && words.contains("x509")),
        )
}

pub fn blocks_itself(Blocked { caller, object: workload, message }: &Blocked) -> Fault {
    let message =
        format!("once the pods of {} are gone, none can be made: {}", workload.label(), connection::by_class(message));
    Fault::new(Rule::WebhookBlocksItself, message)
        .on(caller)
        .fix("leave its own pods out with a `namespaceSelector` or an `objectSelector`, or set `failurePolicy: Ignore`")
}

pub fn blocks_install(caller: &Value, message: &str) -> Fault {
    let message =
        format!("Helm goes on before this webhook's pods are ready, and can fail: {}", connection::by_class(message));
    Fault::new(Rule::WebhookBlocksInstall, message)
        .on(caller)
        .field("webhooks")
        .fix("leave the release's own objects out with an `objectSelector`, or create them in a hook that waits for the webhook")
}
