//! The `existing` backend: a cluster that the user names, from which only what we made is removed.
//!
//! Each object is noted in a ledger as it is made. The private directory's clean-up starts this executable again to
//! delete what the ledger lists, so that happens after Ctrl-C and after a kill as well.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use futures_util::future::BoxFuture;
use kube::config::Kubeconfig;
use serde::{Deserialize, Serialize};

use super::{ControlPlane, Started, kubeconfig};
use crate::api::{Api, Request};
use crate::host::command::quote;
use crate::host::guardian::ROLE_VARIABLE;
use crate::host::scratch::Scratch;
use crate::host::wait::Wait;
use crate::model::error::{Context, Error, Result, with_causes};
use crate::model::object::Json;
use crate::model::suggest;
use crate::model::version::{Minor, Version};

pub const ROLE: &str = "clean-up";
const LEDGER: &str = "ledger";

/// An object that a job made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Made {
    pub path: String,
    /// None for a job's namespace or a marker, which is noted before it is made, and whose name is ours alone.
    pub uid: Option<String>,
    /// Whether the job itself gave it finalizers, which nobody will ever remove.
    pub has_own_finalizers: bool,
}

impl Made {
    pub fn holds(all: &[Self], stored: &serde_json::Value) -> bool {
        all.iter().any(|made| made.uid.as_deref() == Some(stored.text("/metadata/uid")))
    }

    /// Adds it to the ledger in a cluster's private directory.
    pub fn record_in(&self, folder: &Path) -> Result<()> {
        let line = serde_json::to_string(self).context("note what was made")? + "\n";
        let ledger = std::fs::File::options().create(true).append(true).open(folder.join(LEDGER));
        ledger.and_then(|mut ledger| ledger.write_all(line.as_bytes())).context("note what was made")
    }

    /// Leaves alone an object that has taken the place of ours.
    pub async fn remove(&self, api: &Api) -> Result<()> {
        let request = match &self.uid {
            Some(uid) => Request::delete_exactly(&self.path, uid, None),
            None => Request::delete(&self.path),
        };
        if api.send(request).await?.is_success() && self.has_own_finalizers {
            api.send(Request::drop_finalizers(&self.path)).await?;
        }
        Ok(())
    }

    pub async fn wait_until_gone(&self, api: &Api, wait: &Wait) -> Result<()> {
        let is_ours =
            |object: serde_json::Value| self.uid.as_ref().is_none_or(|uid| uid == object.text("/metadata/uid"));
        while api.find(&self.path).await?.is_some_and(is_ours) {
            wait.again_for(format!("{} to go", self.path)).await?;
        }
        Ok(())
    }
}

struct Borrowed {
    scratch: Scratch,
}

/// The user's kubeconfig, cut down to one context. The file itself is only ever read.
fn read_context(name: &str) -> Result<Kubeconfig> {
    let mut config = Kubeconfig::read().map_err(|error| {
        // The further lines quote the file, tokens and all.
        let cause = with_causes(&error).lines().next().unwrap_or_default().to_owned();
        Error::input(format!("cannot read the kubeconfig: {cause}")).help("KUBECONFIG names the file")
    })?;
    let Some(context) = config.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.clone())
    else {
        let known: Vec<&str> = config.contexts.iter().map(|named| named.name.as_str()).collect();
        return Err(Error::input(format!("the kubeconfig has no context `{name}`")).help(suggest(name, &known)));
    };
    config.contexts.retain(|named| named.name == name);
    config.clusters.retain(|named| named.name == context.cluster);
    config.auth_infos.retain(|named| Some(&named.name) == context.user.as_ref());
    config.current_context = Some(name.to_owned());
    Ok(config)
}

/// The plan needs this before any job runs.
pub async fn minor(context: &str) -> Result<Minor> {
    let server = Api::connect(read_context(context)?).await?.version().await?;
    Version::within(&server)
        .map(Version::minor)
        .ok_or_else(|| Error::environment(format!("the server calls itself `{server}`, which is no version")))
}

pub(super) async fn start(context: &str) -> Result<Started> {
    let kubeconfig = read_context(context)?;
    let scratch = Scratch::new()?;
    let executable = quote(&std::env::current_exe().context("find this executable")?.to_string_lossy());
    scratch.clean_up_with(&format!("[ ! -f {LEDGER} ] || {ROLE_VARIABLE}={ROLE} {executable}"))?;
    Ok(Started {
        api: Api::connect(kubeconfig.clone()).await?,
        kubeconfig,
        plane: Box::new(Borrowed { scratch }),
        capabilities: super::Capabilities::OF_A_SHARED_CLUSTER,
    })
}

/// Runs in a process of its own, whose working directory is the cluster's.
pub async fn work_off_ledger() -> Result<()> {
    let api = Api::connect(Kubeconfig::read_from(kubeconfig::FILE).context("read the kubeconfig")?).await?;
    let ledger = std::fs::read_to_string(LEDGER).context("read the ledger")?;
    let made: Vec<Made> = ledger.lines().rev().filter_map(|line| serde_json::from_str(line).ok()).collect();
    for object in &made {
        object.remove(&api).await?;
    }
    let wait = Wait::up_to(Duration::from_secs(90));
    for object in &made {
        object.wait_until_gone(&api, &wait).await?;
    }
    Ok(())
}

impl ControlPlane for Borrowed {
    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn died(&self) -> BoxFuture<'static, Error> {
        Box::pin(std::future::pending())
    }

    fn note_made(&self, made: &Made) -> Result<()> {
        made.record_in(self.folder())
    }

    fn keep(self: Box<Self>) -> Result<()> {
        self.scratch.keep().map(drop)
    }
}
