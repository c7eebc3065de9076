//! Serves the resource, custom and external metrics APIs from values that scenarios set, each in its own namespace.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use http::Uri;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;

use super::pki::Identity;
use super::router::Route;
use super::{Stream, https};
use crate::api::{Api, segment};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::serve::Metric;
use crate::model::{Locked, selector};

const RESOURCE: &str = "metrics.k8s.io";
const CUSTOM: &str = "custom.metrics.k8s.io";
const EXTERNAL: &str = "external.metrics.k8s.io";

/// Each group with its version.
pub const APIS: [(&str, &str); 3] = [(RESOURCE, "v1beta1"), (CUSTOM, "v1beta2"), (EXTERNAL, "v1beta1")];

pub struct MetricsServer {
    api: Api,
    acceptor: TlsAcceptor,
    values: Mutex<HashMap<String, Vec<Metric>>>,
    /// Every metric that is asked for exists, and is zero.
    is_idle: AtomicBool,
}

impl MetricsServer {
    pub fn new(api: Api, identity: &Identity) -> Result<Arc<Self>> {
        let acceptor = https::acceptor(https::chain(&identity.certificate), [identity.key.as_str()]);
        let acceptor = acceptor.ok_or_else(|| Error::environment("cannot use the metrics server's certificate"))?;
        Ok(Arc::new(Self { api, acceptor, values: Mutex::default(), is_idle: AtomicBool::new(false) }))
    }

    pub fn set(&self, namespace: &str, metrics: Vec<Metric>) {
        self.values.locked().insert(namespace.to_owned(), metrics);
    }

    pub fn report_idle(&self) {
        self.is_idle.store(true, Ordering::Relaxed);
    }

    /// None for what is not found.
    async fn answer(&self, uri: &Uri) -> Result<Option<Value>> {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy();
        let parts: Vec<&str> = path.split('/').skip(1).collect();
        let ["apis", group, version, rest @ ..] = &parts[..] else { return Ok(None) };
        let api_version = format!("{group}/{version}");
        let ["namespaces", namespace, rest @ ..] = rest else {
            return Ok(rest.is_empty().then(|| discovery(group, &api_version)));
        };
        let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let selector = query.find(|(key, _)| key == "labelSelector").unwrap_or_default().1;
        let is_idle = self.is_idle.load(Ordering::Relaxed);
        let metrics = if is_idle {
            idle(namespace, rest)
        } else {
            self.values.locked().get(*namespace).cloned().unwrap_or_default()
        };
        let (kind, items) = match (*group, rest) {
            (RESOURCE, ["pods"]) => ("PodMetricsList", self.pods(namespace).await?.usage(&metrics, &selector)),
            (CUSTOM, ["pods", "*", name]) => {
                ("MetricValueList", self.pods(namespace).await?.values(&metrics, &selector, name))
            }
            (CUSTOM, ["metrics", name]) => {
                ("MetricValueList", object_values(&metrics, namespace, "namespaces", namespace, name))
            }
            (CUSTOM, [resource, object, name]) => {
                ("MetricValueList", object_values(&metrics, namespace, resource, object, name))
            }
            (EXTERNAL, [name]) => {
                ("ExternalMetricValueList", external_values(&metrics, if is_idle { "" } else { &selector }, name))
            }
            _ => return Ok(None),
        };
        Ok((*group != CUSTOM || !items.is_empty())
            .then(|| json!({ "apiVersion": api_version, "kind": kind, "metadata": {}, "items": items })))
    }

    async fn pods(&self, namespace: &str) -> Result<Pods> {
        let mut pods = self.api.list(&format!("/api/v1/namespaces/{}/pods", segment(namespace))).await?;
        pods.retain(|pod| !pod.is_terminating() && !["Succeeded", "Failed"].contains(&pod.text("/status/phase")));
        Ok(Pods(pods))
    }
}

impl Route for MetricsServer {
    fn connect(self: Arc<Self>) -> BoxFuture<'static, io::Result<Stream>> {
        let stream = https::serve(self.acceptor.clone(), https::Reuse::Freely, move |request| {
            let this = self.clone();
            async move {
                let missing = json!({ "apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404, "message": "no `metrics` step has set this" });
                let found = this.answer(request.uri()).await.map_err(|error| io::Error::other(error.to_string()))?;
                https::json(if found.is_some() { 200 } else { 404 }, found.unwrap_or(missing).to_string())
            }
        });
        Box::pin(async { Ok(stream) })
    }
}

/// A zero for whatever the rest of a path asks.
fn idle(namespace: &str, path: &[&str]) -> Vec<Metric> {
    let name = || (*path.last().unwrap_or(&"")).to_owned();
    let (kind, object) = if let [kind, object, _] = path { (*kind, *object) } else { ("namespaces", namespace) };
    let resource =
        |resource: &'static str| Metric::Resource { pods: String::new(), container: None, resource, total: 0 };
    vec![
        resource("cpu"),
        resource("memory"),
        Metric::Pods { pods: String::new(), name: name(), total: 0 },
        Metric::Object { kind: kind.to_owned(), object: object.to_owned(), name: name(), value: 0 },
        Metric::External { name: name(), labels: BTreeMap::new(), value: 0 },
    ]
}

/// A group that lists no resource counts as broken to clients.
fn discovery(group: &str, api_version: &str) -> Value {
    let (name, kind) = match group {
        RESOURCE => ("pods", "PodMetrics"),
        CUSTOM => ("any", "MetricValueList"),
        _ => ("any", "ExternalMetricValueList"),
    };
    let resource = json!({ "name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": ["get"] });
    json!({ "apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": [resource] })
}

struct Pods(Vec<Value>);

impl Pods {
    fn selected<'a>(&'a self, selector: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |pod| {
            let labels = pod.entries("/metadata/labels").map(|(key, value)| (key.clone(), value.text("").to_owned()));
            selector::matches(selector, &labels.collect()) == Some(true)
        })
    }

    /// A pod's part of a total, if the selector picks it.
    fn share(&self, pod: &Value, selector: &str, total: i128) -> Option<i128> {
        self.selected(selector)
            .any(|other| other.name() == pod.name())
            .then(|| total / self.selected(selector).count() as i128)
    }

    fn usage(&self, metrics: &[Metric], selector: &str) -> Vec<Value> {
        let of_pod = |pod: &Value| {
            let names: Vec<&str> =
                pod.items("/spec/containers").iter().map(|container| container.text("/name")).collect();
            let mut used: BTreeMap<(&str, &str), i128> = BTreeMap::new();
            for metric in metrics {
                let Metric::Resource { pods, container, resource, total } = metric else { continue };
                let Some(share) = self.share(pod, pods, *total) else { continue };
                let users: Vec<&str> = names
                    .iter()
                    .copied()
                    .filter(|name| container.as_ref().is_none_or(|wanted| wanted == name))
                    .collect();
                users.iter().for_each(|name| *used.entry((name, resource)).or_default() += share / users.len() as i128);
            }
            // The HPA passes over a pod unless every container has a figure.
            let usage = |name: &str| -> Value {
                used.keys()
                    .map(|(_, resource)| (*resource, quantity(used.get(&(name, resource)).copied().unwrap_or(0))))
                    .collect()
            };
            let containers: Vec<Value> =
                names.iter().map(|name| json!({ "name": name, "usage": usage(name) })).collect();
            let metadata =
                json!({ "name": pod.name(), "namespace": pod.namespace(), "labels": pod["metadata"]["labels"] });
            (!used.is_empty())
                .then(|| json!({ "metadata": metadata, "timestamp": now(), "window": "1s", "containers": containers }))
        };
        self.selected(selector).filter_map(of_pod).collect()
    }

    fn values(&self, metrics: &[Metric], selector: &str, wanted: &str) -> Vec<Value> {
        let of_pod = |pod: &Value| {
            let share = metrics.iter().find_map(|metric| match metric {
                Metric::Pods { pods, name, total } if name == wanted => self.share(pod, pods, *total),
                _ => None,
            });
            Some(custom_value("Pod", pod.namespace(), pod.name(), wanted, share?))
        };
        self.selected(selector).filter_map(of_pod).collect()
    }
}

fn object_values(metrics: &[Metric], namespace: &str, resource: &str, wanted_object: &str, wanted: &str) -> Vec<Value> {
    // `Ingress` is asked for as `ingresses.networking.k8s.io`, and `Policy` as `policies`.
    let is_plural_of = |kind: &str| resource.starts_with(kind.to_lowercase().trim_end_matches('y'));
    let value = |metric: &Metric| match metric {
        Metric::Object { kind, object, name, value }
            if name == wanted && object == wanted_object && is_plural_of(kind) =>
        {
            Some(custom_value(kind, namespace, object, name, *value))
        }
        _ => None,
    };
    metrics.iter().filter_map(value).take(1).collect()
}

fn external_values(metrics: &[Metric], selector: &str, wanted: &str) -> Vec<Value> {
    let value = |metric: &Metric| match metric {
        Metric::External { name, labels, value }
            if name == wanted && selector::matches(selector, labels) == Some(true) =>
        {
            Some(json!({ "metricName": name, "metricLabels": labels, "timestamp": now(), "value": quantity(*value) }))
        }
        _ => None,
    };
    metrics.iter().filter_map(value).collect()
}

fn custom_value(kind: &str, namespace: &str, object: &str, metric: &str, value: i128) -> Value {
    let described = json!({ "kind": kind, "namespace": namespace, "name": object });
    json!({ "describedObject": described, "metric": { "name": metric }, "timestamp": now(), "value": quantity(value) })
}

/// The HPA rounds up to thousandths, which would make shares add up to more than their total. So they are cut here.
fn quantity(nanos: i128) -> String {
    format!("{}m", nanos / 1_000_000)
}

fn now() -> String {
    humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string()
}
