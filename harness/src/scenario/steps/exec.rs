//! The command of `kubecompat exec`: a whole suite of the user's, with what envtest and its like look for.

use std::path::PathBuf;
use std::time::Duration;

use super::exec_account::Account;
use super::run;
use crate::engine::Session;
use crate::engine::user_command::{for_user, kubectl};
use crate::host::command::Command;
use crate::host::wait::Wait;
use crate::host::{files, random_hex};
use crate::model::Locked;
use crate::model::error::{Blame, Context, Error, Result};
use crate::model::object::Json;
use crate::model::observation::{Observation, ProgramEnd, ProgramRun};
use crate::model::outcome::CalledApi;
use crate::model::step::Exec;
use crate::plan::Job;
use crate::programs::{Package, Wanted};
use crate::redact::{Masker, outgoing};

/// Each of these would lead a client to other binaries, or to the cluster that the CI job itself runs in.
const MISLEADING: [&str; 5] = [
    "TEST_ASSET_KUBE_APISERVER",
    "TEST_ASSET_ETCD",
    "TEST_ASSET_KUBECTL",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
];
/// Of a failed command's output, in a report.
const MOST_LINES: usize = 200;

pub async fn perform(session: &Session<'_>, job: &Job, exec: &Exec, timeout: Duration) -> Result<Observation> {
    if exec.follows_a_setup {
        await_deployments(session).await?;
    }
    let command = for_user(session, Command::from_argv(&exec.argv).folder(session.folder)).await?;
    let mut command = MISLEADING
        .iter()
        .fold(command, Command::without_env)
        .env("KUBECOMPAT_K8S_VERSION", session.cluster().minor().to_string())
        .env("USE_EXISTING_CLUSTER", "true")
        .env("KUBEBUILDER_ASSETS", assets(session).await?)
        .env("GODEBUG", uncached());
    let account = Account::create(session).await?;
    if let Some(account) = &account {
        command = command.env("KUBECONFIG", &account.kubeconfig);
    }

    let log = session.private_folder().join("output");
    let end = {
        let _task = session.programs.events().task(format!("running {} on {}", job.subject, job.minor()));
        let child = command.spawn(&log)?;
        tokio::time::timeout(timeout, child.ended()).await.unwrap_or(ProgramEnd::TimedOut)
    };
    match account {
        Some(account) => {
            let calls = account.calls(session).await?;
            session.called_apis.locked().extend(calls.iter().map(CalledApi::of));
        }
        None => {
            session.notes.locked().insert("this cluster's audit log cannot be read, so no calls are listed".to_owned());
        }
    }

    // A suite may well leave a cluster in which nothing can be listed, and its output is wanted all the more then.
    let mut masker = Masker::new([], Vec::new());
    run::what_it_may_quote(session).await.iter().flatten().for_each(|object| masker.learn(object));
    let output =
        outgoing(&masker.secrets(&String::from_utf8_lossy(&std::fs::read(&log).context("read the command's output")?)));
    let name = format!(
        "{}.log",
        [job.minor().to_string()].iter().chain(&job.subject.profile).cloned().collect::<Vec<_>>().join("-")
    );
    let kept = exec.logs.as_ref().map(|folder| folder.join(name));
    kept.iter().try_for_each(|file| files::write(file, &output))?;
    let stdout = ending(&anstream::adapter::strip_str(&output).to_string(), kept);
    match end {
        ProgramEnd::NotStarted(cause) => Err(Error::input(format!("cannot start `{}`: {cause}", exec.argv[0]))),
        ProgramEnd::TimedOut => {
            let late =
                Error::environment(format!("the command did not end in {}", humantime::format_duration(timeout)));
            Err(late.evidence(stdout).help("if it is only slow, raise --timeout"))
        }
        end => {
            let program = ProgramRun { end, stdout, stderr: String::new(), record_stdout: false };
            Ok(Observation { program: Some(program), ..Observation::default() })
        }
    }
}

/// `go test` would pass a package from its cache on every later version, since it does not notice which variables
/// `TestMain` reads. It always notices this one, in which Go ignores a setting that it does not know.
fn uncached() -> String {
    let inherited = std::env::var("GODEBUG").ok().filter(|own| !own.is_empty());
    inherited.into_iter().chain([format!("kubecompat={}", random_hex(4))]).collect::<Vec<_>>().join(",")
}

/// The one directory in which envtest looks for its binaries, for a suite that starts servers of its own.
async fn assets(session: &Session<'_>) -> Result<PathBuf> {
    let mut binaries = vec![kubectl(session).await?.join("kubectl")];
    let servers =
        [(Wanted::kubernetes(Package::Server, session.cluster().k8s()), "kube-apiserver"), (Wanted::etcd(), "etcd")];
    for (wanted, name) in servers.iter().filter(|_| cfg!(target_os = "linux")) {
        match session.programs.get(wanted).await {
            Err(error) if error.blame() == Blame::NotOffered => {}
            installed => binaries.push(installed?.path(name)),
        }
    }
    let folder = session.private_folder().join("assets");
    files::create_folder(&folder)?;
    for binary in binaries {
        let link = folder.join(binary.file_name().unwrap_or_default());
        std::os::unix::fs::symlink(&binary, link).context("link envtest's binaries")?;
    }
    Ok(folder)
}

/// Helm and `apply` return before an operator's pods are up, and a suite takes it for granted that they are.
async fn await_deployments(session: &Session<'_>) -> Result<()> {
    if !session.cluster().runs_containers().await? {
        return Ok(());
    }
    let (wait, path) =
        (Wait::up_to(Duration::from_mins(5)), format!("/apis/apps/v1{}/deployments", session.readable_scope()));
    while let Some(late) = session.api().list(&path).await?.iter().find(|own| !own.has_condition("Available")) {
        wait.again_for(format!("{} to be available", late.label())).await?;
    }
    Ok(())
}

fn ending(output: &str, kept: Option<PathBuf>) -> String {
    let lines: Vec<&str> = output.trim_end().lines().map(|line| &line[..line.floor_char_boundary(2000)]).collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(MOST_LINES));
    let rest = kept.map_or("--logs DIR keeps them".to_owned(), |file| format!("{} has them", file.display()));
    let heading = (!earlier.is_empty()).then(|| format!("({} earlier lines are left out; {rest})\n", earlier.len()));
    heading.unwrap_or_default() + &last.join("\n")
}
