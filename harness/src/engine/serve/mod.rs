//! `serve`: puts a scripted answer or the user's program behind a Service, or in a workload's place.

/// Leaves a function that gives an `Attempt` with the cause, where there is one.
macro_rules! or_tell {
    ($attempt:expr) => {
        match $attempt {
            Ok(value) => value,
            Err(cause) => return Ok(Err(cause)),
        }
    };
}

pub mod as_pod;
mod container;
mod launch;
mod program;
mod running;
pub mod served;
mod workload;

use std::time::Duration;

use serde_json::Value;

use self::launch::Tls;
use self::workload::{Attempt, Pod};
use crate::api::segment;
use crate::engine::barrier;
use crate::engine::session::Session;
use crate::host::wait::Wait;
use crate::model::error::Result;
use crate::model::object::secret_texts;
use crate::model::observation::{Observation, Obstacle};
use crate::model::serve::{Certificate, Program, Script, Serve, Server};
use crate::services::pki::Identity;
use crate::services::webhook::Webhook;

pub async fn perform(session: &Session<'_>, serve: &Serve, timeout: Duration) -> Result<Observation> {
    let observation = replace_server(session, serve, timeout).await?;
    session.served.give_up_turn_if_idle();
    Ok(observation)
}

async fn replace_server(session: &Session<'_>, serve: &Serve, timeout: Duration) -> Result<Observation> {
    if matches!(serve.server, Some(Server::Program(Program { as_pod: false, .. }))) {
        session.served.take_turn(session.programs).await;
    }
    let wait = Wait::up_to(timeout);
    let webhook = serve.service.as_ref().map(|name| {
        let (namespace, service) = session.qualify(name);
        Webhook { namespace, service, log: session.served.log.clone() }
    });
    let service = webhook.as_ref().map(|webhook| format!("{}/{}", webhook.namespace, webhook.service));
    let workload = serve.workload.as_ref().map(|workload| workload::label(session, workload));
    let is_replaced = |other: &served::Server| {
        (service.is_some() && other.service == service) || (workload.is_some() && other.workload == workload)
    };
    let mut observation =
        Observation { served: session.served.stop(session.api(), is_replaced).await?, ..Observation::default() };
    let mut server = served::Server { service, workload, _routed: None, program: None, is_read: true };
    let Some(wanted) = &serve.server else { return Ok(observation) };
    let started = match (tls(session, serve, webhook.as_ref(), &wait).await?, wanted) {
        (Err(cause), _) => Err(cause),
        (Ok(tls), Server::Scripted(script)) => start_script(session, script, webhook, &tls, &mut server)?,
        (Ok(tls), Server::Program(program)) => {
            let pod = match &serve.workload {
                Some(workload) => Pod::of(session, workload, &wait).await?.map(Some),
                None => Ok(None),
            };
            match pod {
                Ok(pod) => {
                    observation.related.extend(pod.iter().flat_map(|pod| pod.secrets.clone()));
                    start_program(session, program, pod, webhook, &tls, &wait, &mut server).await?
                }
                Err(cause) => Err(cause),
            }
        }
    };
    observation.obstacle = started.err();
    let has_ended = server.program.as_ref().is_some_and(|program| program.end().is_some());
    if let Some(program) = server.program.take_if(|_| {
        has_ended
            && observation.obstacle.is_none()
            && matches!(wanted, Server::Program(Program { until_exit: true, .. }))
    }) {
        observation.served.push(program.stop(session.api()).await?);
    } else {
        session.served.add(server);
    }
    Ok(observation)
}

fn start_script(
    session: &Session,
    script: &Script,
    webhook: Option<Webhook>,
    tls: &Tls,
    server: &mut served::Server,
) -> Attempt<()> {
    let Some(webhook) = webhook else { return Ok(Ok(())) };
    let fill = |text: &String| session.fill_text(text);
    let script = Script {
        deny: script.deny.as_ref().map(fill),
        patch: script.patch.as_ref().map(|patch| session.fill(patch)),
        warnings: script.warnings.iter().map(fill).collect(),
        ..script.clone()
    };
    let Some(route) = webhook.clone().scripted(script, &tls.identity) else {
        let cause = "the Secret's key does not belong to its certificate, or is an RSA key of under 2048 bits";
        return Ok(Err(Obstacle::NotStarted(cause.to_owned())));
    };
    server._routed = Some(session.cluster().router()?.add(&webhook.namespace, &webhook.service, route));
    Ok(Ok(()))
}

async fn start_program(
    session: &Session<'_>,
    program: &Program,
    pod: Option<Pod>,
    webhook: Option<Webhook>,
    tls: &Tls,
    wait: &Wait,
    server: &mut served::Server,
) -> Attempt<()> {
    let label = server
        .workload
        .clone()
        .or_else(|| webhook.as_ref().map(|webhook| format!("the program behind Service/{}", webhook.service)));
    let target_port = match webhook.as_ref().filter(|_| program.as_pod) {
        Some(webhook) => Some(or_tell!(as_pod::target_port(session, webhook, pod.as_ref(), wait).await?)),
        None => None,
    };
    let running = server.program.insert(self::program::start(session, program, pod, tls, label, target_port).await?);
    let late = |what: &str| Ok(Err(Obstacle::NotUp(format!("the program {what} in time"))));
    if let Some(webhook) = webhook {
        let (route, is_read) = loop {
            let mut keys = vec![tls.identity.key.clone()];
            let attempt = async {
                // A program may make its own certificate as it starts, and keep it in a Secret.
                let secrets = session
                    .api()
                    .list(&format!("/api/v1/namespaces/{}/secrets", segment(&webhook.namespace)))
                    .await
                    .unwrap_or_default();
                keys.extend(secrets.iter().flat_map(secret_texts).map(|(_, text)| text).chain(running.mounted_texts()));
                webhook.clone().in_front_of(running.port.number, &keys).await
            };
            let is_listening = tokio::net::TcpStream::connect(("127.0.0.1", running.port.number)).await.is_ok();
            if is_listening && let Ok(Ok(ready)) = tokio::time::timeout(Duration::from_secs(5), attempt).await {
                break ready;
            }
            if let Some(end) = running.end() {
                return Ok(Err(Obstacle::NotUp(format!("the program {end} before it listened"))));
            }
            if !wait.again().await {
                return match target_port {
                    Some(port) => late(&format!("did not listen for TLS on its port {port}")),
                    None if is_listening => late("did not speak TLS on ${PORT}"),
                    None => late("did not listen on 127.0.0.1:${PORT}"),
                };
            }
        };
        running.is_called = true;
        server.is_read = is_read;
        if !is_read {
            session.served.follow_audit_log(session.cluster()).await;
        }
        server._routed = Some(session.cluster().router()?.add(&webhook.namespace, &webhook.service, route));
    }
    if session.lease.is_exclusive() {
        // It may have registered itself as it started.
        barrier::admission(session.cluster(), barrier::WEBHOOK_KINDS).await?;
    }
    while program.until_exit && running.end().is_none() {
        if !wait.again().await {
            return late("did not end");
        }
    }
    Ok(Ok(()))
}

async fn tls(session: &Session<'_>, serve: &Serve, webhook: Option<&Webhook>, wait: &Wait) -> Attempt<Tls> {
    let (namespace, service) =
        webhook.map_or((session.namespace.as_str(), "localhost"), |webhook| (&webhook.namespace, &webhook.service));
    let host = format!("{service}.{namespace}.svc");
    let names = match &serve.certificate {
        Certificate::Ours => vec![
            service.to_owned(),
            format!("{service}.{namespace}"),
            host.clone(),
            format!("{host}.cluster.local"),
            "localhost".to_owned(),
            "127.0.0.1".to_owned(),
        ],
        Certificate::WithoutSans => Vec::new(),
        Certificate::Secret(name) => {
            let name = session.fill_text(name);
            let (namespace, name) = name.split_once('/').unwrap_or((namespace, &name));
            let secret = workload::wait_for(session.api(), namespace, "secrets", name, wait).await?;
            return Ok(secret.and_then(|secret| {
                from_secret(&secret)
                    .ok_or_else(|| Obstacle::NotStarted(format!("Secret/{name} holds no PEM certificate with its key")))
            }));
        }
    };
    Ok(Ok(Tls { identity: session.authority.server(&host, names)?, authority: session.authority.certificate() }))
}

/// Charts name these keys in many ways, so the content decides, and names only tell a CA's files from the server's.
fn from_secret(secret: &Value) -> Option<Tls> {
    let mut texts: Vec<(String, String)> = secret_texts(secret).collect();
    texts.sort_by_key(|(key, _)| key.to_lowercase().starts_with("ca"));
    let holding = |marker: &'static str| texts.iter().map(|(_, text)| text).filter(move |text| text.contains(marker));
    let identity = Identity {
        certificate: holding("BEGIN CERTIFICATE").next()?.clone(),
        key: holding("PRIVATE KEY").next()?.clone(),
    };
    Some(Tls { identity, authority: holding("BEGIN CERTIFICATE").next_back()?.clone() })
}
