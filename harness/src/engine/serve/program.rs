//! Starts a served program with its files, its environment and its credentials, and tells what it did.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::launch::{Launch, Tls};
use super::running::Running;
use super::workload::{ACCOUNT_FOLDER, Pod};
use super::{as_pod, container};
use crate::cluster::kubeconfig::{self, User};
use crate::engine::barrier;
use crate::engine::session::Session;
use crate::engine::user_command::{for_user, kubectl};
use crate::host::command::Command;
use crate::host::port::Port;
use crate::host::sandbox::Sandbox;
use crate::host::wait::Wait;
use crate::host::{files, random_hex};
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::serve::{Code, Program};
use crate::model::variables;

/// A program that fails as it starts does so within this time.
const START: Duration = Duration::from_secs(1);

pub(super) async fn start(
    session: &Session<'_>,
    program: &Program,
    pod: Option<Pod>,
    tls: &Tls,
    label: Option<String>,
    target_port: Option<u16>,
) -> Result<Running> {
    let folder = session.private_folder().join(random_hex(4));
    let (root, port) = (folder.join("root"), Port::reserve()?);
    let own_port = target_port.unwrap_or(port.number);
    // The folder above is private. These are open, since a container may run as any user.
    let mut given = BTreeMap::from([("PORT", own_port.to_string()), ("ROOT", root.display().to_string())]);
    let user = pod.as_ref().map_or(User::Program, |pod| User::Token(&pod.token));
    let kubeconfig = kubeconfig::for_user(
        session.cluster().kubeconfig(),
        &user,
        pod.as_ref().map_or(&session.namespace, |pod| &pod.namespace),
    )?;
    let contents = [
        ("TLS_CERT_FILE", "tls.crt", &tls.identity.certificate),
        ("TLS_KEY_FILE", "tls.key", &tls.identity.key),
        ("CA_FILE", "ca.crt", &tls.authority),
        ("KUBECONFIG", "kubeconfig", &kubeconfig),
    ];
    for (variable, name, content) in contents {
        files::write(&folder.join(name), content)?;
        given.insert(variable, folder.join(name).display().to_string());
    }
    files::create_folder(&root)?;
    let with_given = |text: &String| variables::fill(text, |name| given.get(name).map(String::as_str));
    let fill = |text: &String| session.fill_text(&with_given(text));
    let mut launch =
        Launch { folder: folder.clone(), args: Vec::new(), env: BTreeMap::new(), mounts: Vec::new(), root };
    let mut account = None;
    if let Some(pod) = &pod {
        pod.write_files(&launch.root)?;
        (launch.args, launch.env, launch.mounts) = (pod.args.clone(), pod.env.clone(), pod.mounts.clone());
        barrier::rbac(session.cluster(), &pod.namespace, session.lease.is_exclusive()).await?;
        account = session.cluster().audit_feed().map(|feed| (pod.user.clone(), feed));
    }
    launch.args.extend(program.args.iter().map(fill));
    launch.env.extend(given.iter().map(|(name, value)| ((*name).to_owned(), value.clone())));
    launch.env.extend(program.env.iter().map(|(name, value)| (name.clone(), fill(value))));
    let (command, _container, name) = match &program.code {
        Code::Command(argv) => {
            let sandbox = match program.as_pod {
                true => Some(as_pod::sandbox(session, &launch, (port.number, own_port), kubectl(session).await?)?),
                false => None,
            };
            let filled = session.fill_command(&Vec::from_iter(argv.iter().map(with_given)));
            let command = as_process(session, filled, &launch, pod.is_some(), sandbox).await?;
            (command.folder(&program.folder), None, &argv[0])
        }
        Code::Image(image) => {
            container::start(image, &launch, pod.as_ref()).await.map(|(follow, guard)| (follow, Some(guard), image))?
        }
    };
    let log = folder.with_extension("log");
    Ok(Running {
        child: command.spawn(&log)?,
        _container,
        port,
        is_called: false,
        is_awaited: program.until_exit,
        is_previous: program.is_previous,
        as_pod: program.as_pod,
        starting: Wait::up_to(START).closely(),
        label: label.unwrap_or_else(|| format!("the program {name}")),
        log,
        mounted: pod.iter().flat_map(Pod::texts).collect(),
        account,
    })
}

/// In-cluster configuration is read from a fixed path, which takes a mount namespace of the program's own.
async fn as_process(
    session: &Session<'_>,
    mut argv: Vec<String>,
    launch: &Launch,
    wants_account: bool,
    sandbox: Option<Sandbox>,
) -> Result<Command> {
    if argv.len() == 3 && argv[..2] == ["sh", "-ec"] {
        // A shell line gets the arguments as its "$@".
        argv.push("sh".to_owned());
    }
    let may_mount = async || in_own_mounts(&launch.root, ["true"]).output(Duration::from_secs(10)).await;
    let in_cluster = wants_account && (sandbox.is_some() || may_mount().await?.end.is_success());
    if wants_account && !in_cluster {
        let note = "this host does not allow `unshare --user --mount`, so served programs get KUBECONFIG and no in-cluster configuration";
        session.notes.locked().insert(note.to_owned());
    }
    let command = match sandbox {
        Some(sandbox) => sandbox.command(&argv)?,
        None if in_cluster => in_own_mounts(&launch.root, &argv),
        None => Command::from_argv(&argv),
    };
    // The container's PATH is not this machine's, and without the account's files its server's address would mislead.
    let is_usable = |name: &str| name != "PATH" && (in_cluster || !name.starts_with("KUBERNETES_SERVICE_"));
    let command =
        for_user(session, command.args(&launch.args)).await?.env("KUBECOMPAT_IN_CLUSTER", in_cluster.to_string());
    Ok(launch
        .env
        .iter()
        .filter(|(name, _)| is_usable(name))
        .fold(command, |command, (name, value)| command.env(name, value)))
}

fn in_own_mounts(root: &Path, argv: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>) -> Command {
    let script = format!(
        r#"mount -t tmpfs tmpfs /var/run && mkdir -p {ACCOUNT_FOLDER} && cp "$0"{ACCOUNT_FOLDER}/* {ACCOUNT_FOLDER} && exec "$@""#
    );
    Command::from_argv(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", &script]).arg(root).args(argv)
}
