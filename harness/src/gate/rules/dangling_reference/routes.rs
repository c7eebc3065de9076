//! From an Ingress or a route to a Service and its port.

use serde_json::Value;

use super::RULE;
use crate::gate::rules::shared::prelude::*;
use crate::gate::rules::shared::surveys::{shown, target_of};
use crate::model::list;
use crate::model::object::group_of;
use crate::model::path::FieldPath;

/// The JSON pointers of a Service's name and of its port.
struct Backend {
    name: String,
    port: String,
}

pub fn check(survey: &Survey, context: &Context) -> Vec<Fault> {
    let of_object = |object: &Value| {
        let mut told = std::collections::HashSet::new();
        let faults = backends(object, survey.namespace_of(object))
            .into_iter()
            .filter_map(|backend| judge(object, &backend, survey, context));
        faults.filter(|fault| told.insert(fault.message.clone())).collect::<Vec<_>>()
    };
    survey.objects.iter().flat_map(of_object).collect()
}

fn backends(object: &Value, namespace: &str) -> Vec<Backend> {
    let each = |list: String| (0..object.items(&list).len()).map(move |at| format!("{list}/{at}"));
    let rules = || each("/spec/rules".to_owned());
    match (group_of(object.text("/apiVersion")), object.text("/kind")) {
        ("networking.k8s.io" | "extensions", "Ingress") => {
            let paths =
                rules().flat_map(|rule| each(format!("{rule}/http/paths"))).map(|path| format!("{path}/backend"));
            let backend = |at: String| match object.pointer(&format!("{at}/service/port")) {
                Some(port) => {
                    let key = if port.text("/name").is_empty() { "number" } else { "name" };
                    Backend { name: format!("{at}/service/name"), port: format!("{at}/service/port/{key}") }
                }
                None => Backend { name: format!("{at}/serviceName"), port: format!("{at}/servicePort") },
            };
            ["/spec/defaultBackend", "/spec/backend"].map(str::to_owned).into_iter().chain(paths).map(backend).collect()
        }
        ("gateway.networking.k8s.io", kind) if kind.ends_with("Route") => {
            let is_a_service_here = |at: &String| {
                let is = |key: &str, usual: &str| ["", usual].contains(&object.text(&format!("{at}/{key}")));
                is("kind", "Service") && is("group", "core") && is("namespace", namespace)
            };
            let references = rules().flat_map(|rule| each(format!("{rule}/backendRefs"))).filter(is_a_service_here);
            references.map(|at| Backend { name: format!("{at}/name"), port: format!("{at}/port") }).collect()
        }
        ("route.openshift.io", "Route") => {
            let targets = ["/spec/to".to_owned()].into_iter().chain(each("/spec/alternateBackends".to_owned()));
            targets.map(|at| Backend { name: format!("{at}/name"), port: "/spec/port/targetPort".to_owned() }).collect()
        }
        _ => Vec::new(),
    }
}

fn judge(object: &Value, backend: &Backend, survey: &Survey, context: &Context) -> Option<Fault> {
    let (name, port) = (object.text(&backend.name), object.pointer(&backend.port).unwrap_or(&Value::Null));
    // AWS's controller reads such a backend from an annotation.
    if name.is_empty() || *port == "use-annotation" {
        return None;
    }
    let (wanted, services) =
        (ObjectId::named("Service", name), || survey.all_in(survey.namespace_of(object), "Service"));
    let Some(service) = services().find(|service| service.name() == name) else {
        let own = list(survey.own("", "Service").map(Json::name).take(5));
        let fix = if own.is_empty() {
            "render it only with its Service".to_owned()
        } else {
            format!("name one of the release's Services: {own}")
        };
        let is_only_off = context.is_optional(&wanted)
            || (own.is_empty() && context.could_render_a("Service", &ObjectId::of(object)));
        return (!context.values_name("Service", name) && survey.makers().of("Service", name).is_none()).then(|| {
            Fault::new(RULE, format!("it sends requests to {wanted}, which is not there"))
                .on(object)
                .field(FieldPath::from_pointer(&backend.name))
                .fix(fix)
                .fixable_if(is_only_off, Fixable::ByMoreValues)
        });
    };
    // An OpenShift Route goes by the endpoints, whose numbers are the pods'.
    let by_endpoints = object["kind"] == "Route";
    let is_it = |own: &Value| match port {
        Value::String(_) => own["name"] == *port,
        _ if by_endpoints => target_of(own) == port || target_of(own).is_string(),
        _ => own["port"] == *port,
    };
    let has_it = |service: &Value| service.items("/spec/ports").iter().any(is_it);
    (!port.is_null() && service["spec"]["type"] != "ExternalName" && !has_it(service)).then(|| {
        let known = service.items("/spec/ports").iter().map(|own| {
            if port.is_string() && own["name"].is_string() { shown(&own["name"]) } else { own["port"].to_string() }
        });
        let is_only_off = context.every_object.iter().any(|own| wanted.names(&own.object) && has_it(&own.object));
        Fault::new(RULE, format!("it sends requests to port {} of {wanted}, which has no such port", shown(port)))
            .on(object)
            .field(FieldPath::from_pointer(&backend.port))
            .fix(format!("name one of the Service's own ports: {}", list(known)))
            .fixable_if(is_only_off, Fixable::ByMoreValues)
    })
}

#[cfg(test)]
mod tests {
    use super::super::check;
    use crate::gate::rules::shared::testing::*;
    use serde_json::Value;

    fn blamed(api_version: &str, kind: &str, spec: Value) -> Vec<String> {
        let service = object(
            "v1",
            "Service",
            json!({ "spec": { "ports": [{ "name": "http", "port": 80, "targetPort": 8080 }] } }),
        );
        blamed_fields(check, &[service, object(api_version, kind, json!({ "spec": spec }))])
    }

    #[test]
    fn an_ingress_needs_the_services_own_port_in_either_layout() {
        let ingress = |name: &str, port: Value| {
            blamed(
                "networking.k8s.io/v1",
                "Ingress",
                json!({ "defaultBackend": { "service": { "name": name, "port": port } } }),
            )
        };
        assert_eq!(ingress("web", json!({ "number": 8080 })), ["spec.defaultBackend.service.port.number"]);
        assert!(
            ingress("web", json!({ "name": "http" })).is_empty()
                && ingress("other", json!({ "name": "use-annotation" })).is_empty()
        );
        let old = json!({ "rules": [{ "http": { "paths": [{ "backend": { "serviceName": "other", "servicePort": 80 } }] } }] });
        assert_eq!(blamed("extensions/v1beta1", "Ingress", old), ["spec.rules[0].http.paths[0].backend.serviceName"]);
    }

    #[test]
    fn a_route_is_followed_only_to_a_service_of_its_own_namespace() {
        let references = json!([{ "name": "web", "port": 81 }, { "name": "a", "kind": "Backend" }, { "name": "b", "namespace": "other" }]);
        let route = json!({ "rules": [{ "backendRefs": references }] });
        assert_eq!(blamed("gateway.networking.k8s.io/v1", "HTTPRoute", route), ["spec.rules[0].backendRefs[0].port"]);
        assert!(
            blamed(
                "route.openshift.io/v1",
                "Route",
                json!({ "to": { "name": "web" }, "port": { "targetPort": 8080 } })
            )
            .is_empty()
        );
    }
}
