//! Reads `serve`.

use super::run;
use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::model::error::Result;
use crate::model::serve::{Certificate, Code, Program, Script, Serve, Server, WORKLOAD_KINDS, Workload};
use crate::model::step::Action;
use crate::model::suggest;

const FORMS: [&str; 4] = ["respond", "command", "image", "stop"];
const FOR_PROGRAMS: [&str; 4] = ["args", "env", "until", "container"];
const FOR_COMMANDS: [&str; 2] = ["as-pod", "previous-command"];

/// `more_keys` are those that only the gate takes.
pub fn read(node: &Node, more_keys: &[&str]) -> Result<Action> {
    let others = ["service", "workload", "secret", "certificate", "as-pod"];
    let fields = Fields::new(node, &[&FORMS[..], &FOR_PROGRAMS, &others, more_keys].concat())?;
    if let Some(stray) = FOR_COMMANDS.iter().find_map(|key| fields.get(key)).filter(|_| node.get("command").is_none()) {
        return Err(stray.error("this is only for a `command`"));
    }
    let server = server(node, &fields)?;
    let is_program = matches!(server, Some(Server::Program(_)));
    if let Some(stray) = FOR_PROGRAMS.iter().find_map(|key| fields.get(key)).filter(|_| !is_program) {
        return Err(stray.error("this is only for a `command` or an `image`"));
    }
    if let Some(container) = fields.get("container").filter(|_| fields.get("workload").is_none()) {
        return Err(container.error("a container is chosen from a `workload`"));
    }
    if matches!(server, Some(Server::Scripted(_))) || (server.is_none() && fields.get("workload").is_none()) {
        fields.require("service", "service: hook")?;
    }
    let certificate = match (fields.get("secret"), fields.get("certificate")) {
        (Some(_), Some(both)) => return Err(both.error("the certificate comes from `secret` already")),
        (Some(secret), None) => Certificate::Secret(secret.string()?),
        (None, Some(shape)) => {
            shape.choice("certificate", &[("without-sans", ())]).map(|()| Certificate::WithoutSans)?
        }
        (None, None) => Certificate::Ours,
    };
    Ok(Action::Serve(Serve {
        service: fields.optional("service", service)?,
        workload: fields.optional("workload", |name| workload(name, &fields))?,
        certificate,
        server,
    }))
}

fn server(node: &Node, fields: &Fields) -> Result<Option<Server>> {
    let mut given = FORMS.into_iter().filter_map(|form| Some((form, fields.get(form)?)));
    let code = match (given.next(), given.next()) {
        (Some(("stop", stop)), None) if stop.boolean()? => return Ok(None),
        (Some(("respond", answer)), None) => return Ok(Some(Server::Scripted(script(answer)?))),
        (Some(("command", command)), None) => Code::Command(run::command(command)?),
        (Some(("image", image)), None) => Code::Image(image.string()?),
        _ => return Err(node.error("`serve` takes one of `respond`, `command`, `image` and `stop: true`")),
    };
    Ok(Some(Server::Program(Program {
        code,
        args: fields.each("args", Node::string)?,
        env: fields.or_default("env", |env| env.map(Node::string))?,
        until_exit: fields.or_default("until", |until| until.choice("end", &[("exit", true)]))?,
        as_pod: fields.flag("as-pod")?,
        folder: node.folder(),
        previous_command: fields.optional("previous-command", run::command)?,
        is_previous: false,
    })))
}

fn service(node: &Node) -> Result<String> {
    let name = node.text()?;
    if name.split('/').count() > 2 || name.split('/').any(str::is_empty) {
        return Err(node.wrong_type("a Service, as NAME or NAMESPACE/NAME"));
    }
    Ok(name.to_owned())
}

fn workload(node: &Node, fields: &Fields) -> Result<Workload> {
    let (namespace, kind, name) = match node.text()?.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (None, kind, name),
        [namespace, kind, name] => (Some(namespace.to_owned()), kind, name),
        _ => return Err(node.wrong_type("KIND/NAME or NAMESPACE/KIND/NAME")),
    };
    let known: Vec<&str> = WORKLOAD_KINDS.iter().map(|known| known.kind).collect();
    let unknown = || node.error(format!("`{kind}` is no kind of workload")).help(suggest(kind, &known));
    Ok(Workload {
        namespace,
        kind: WORKLOAD_KINDS.iter().find(|known| known.kind.eq_ignore_ascii_case(kind)).ok_or_else(unknown)?,
        name: name.to_owned(),
        container: fields.optional("container", Node::string)?,
    })
}

fn script(node: &Node) -> Result<Script> {
    if node.text().is_ok() {
        return node
            .one_of("answer", &["allow"])
            .map(|_| Script::default())
            .map_err(|error| error.help("write `allow`, or a map such as { deny: TEXT }"));
    }
    let fields = Fields::new(node, &["deny", "patch", "warnings", "delay", "omit", "uid", "status", "body"])?;
    let status = |node: &Node| {
        node.count()
            .ok()
            .filter(|code| (200..600).contains(code))
            .map(|code| code as u16)
            .ok_or_else(|| node.wrong_type("an HTTP status"))
    };
    Ok(Script {
        deny: fields.optional("deny", Node::string)?,
        patch: fields.optional("patch", |patch| patch.list().map(|_| patch.to_json()))?,
        warnings: fields.each("warnings", Node::string)?,
        delay: fields.or_default("delay", Node::duration)?,
        omit: fields.each("omit", |key| {
            key.one_of("field of an answer", &["uid", "apiVersion", "kind", "patchType", "allowed", "response"])
        })?,
        uid: fields.optional("uid", Node::string)?,
        status: fields.optional("status", status)?,
        body: fields.optional("body", Node::string)?,
    })
}
