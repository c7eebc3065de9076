//! The ServiceAccount as which a suite runs, and the deprecated and unserved APIs that were called meanwhile.
//!
//! The audit log leaves out what the cluster's administrator reads, so a suite gets the same rights under another name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::api::Request;
use crate::cluster::audit::Feed;
use crate::cluster::kubeconfig::{self, User};
use crate::engine::{Session, barrier, calls};
use crate::host::files;
use crate::model::Locked;
use crate::model::error::Result;
use crate::model::object::{Json, group_of};
use crate::model::observation::{ApiCall, Trouble};

const NAME: &str = "kubecompat-exec";
const CONTROLLERS: &str = "system:serviceaccount:kube-system:";

pub struct Account {
    pub kubeconfig: PathBuf,
    feed: Feed,
    /// The users of the cluster's own controllers, whose calls are not the suite's.
    built_in: BTreeSet<String>,
}

impl Account {
    /// None where there is no audit log, and the suite runs as the kubeconfig's own user.
    pub async fn create(session: &Session<'_>) -> Result<Option<Self>> {
        const ACCOUNTS: &str = "/api/v1/namespaces/kube-system/serviceaccounts";
        let Some(feed) = session.cluster().audit_feed() else { return Ok(None) };
        let create =
            async |path: &str, object: Value| session.api().require(Request::create(path, &object).into_probe()).await;
        let accounts = session.api().list(ACCOUNTS).await?;
        let made: Vec<String> = session.made.locked().iter().map(|made| made.path.clone()).collect();
        let is_built_in = |own: &&Value| {
            own.annotation("meta.helm.sh/release-name").is_empty()
                && !made.contains(&format!("{ACCOUNTS}/{}", own.name()))
        };
        let built_in = accounts.iter().filter(is_built_in).map(|own| format!("{CONTROLLERS}{}", own.name())).collect();

        create(ACCOUNTS, json!({ "metadata": { "name": NAME } })).await?;
        let binding = json!({
            "metadata": { "name": NAME },
            "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin" },
            "subjects": [{ "kind": "ServiceAccount", "namespace": "kube-system", "name": NAME }],
        });
        create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding).await?;
        let token =
            create(&format!("{ACCOUNTS}/{NAME}/token"), json!({ "spec": { "expirationSeconds": 172_800 } })).await?;
        barrier::rbac(session.cluster(), &session.namespace, true).await?;

        let (file, user) =
            (session.private_folder().join("suite-kubeconfig"), User::Token(token.text("/status/token")));
        files::write_private(&file, kubeconfig::for_user(session.cluster().kubeconfig(), &user, &session.namespace)?)?;
        Ok(Some(Self { kubeconfig: file, feed, built_in }))
    }

    /// Those of the suite, and of the operators that ran beside it.
    pub async fn calls(mut self, session: &Session<'_>) -> Result<Vec<ApiCall>> {
        // A suite sends many thousands of requests, of a few dozen sorts.
        let (mut sorts, mut defined) = (BTreeMap::new(), BTreeSet::new());
        self.feed.each("objectRef", |mut event| {
            let [group, version, resource, subresource, name] =
                ["apiGroup", "apiVersion", "resource", "subresource", "name"]
                    .map(|key| event["objectRef"][key].text("").to_owned());
            if resource == "customresourcedefinitions" && event["responseStatus"]["code"] == 201 {
                defined.insert(name);
            }
            if !self.built_in.contains(calls::user(&event)) && calls::user(&event) != calls::ADMINISTRATOR {
                event.remove("", "requestObject");
                let manner = format!("{} {} {}", event["verb"], event["stage"], event["responseStatus"]["code"]);
                sorts.insert((group, version, resource, subresource, manner), event);
            }
        })?;
        let calls = calls::troubled(session.api(), &Vec::from_iter(sorts.into_values())).await?;
        // A suite removes its CRDs in the end, and it asks for what is forbidden on purpose.
        let was_defined = |call: &ApiCall| {
            let plural = call.resource.split('/').next().unwrap_or_default();
            defined.contains(&format!("{plural}.{}", group_of(&call.api_version)))
        };
        let counts = |call: &ApiCall| match call.trouble {
            Trouble::Deprecated => true,
            Trouble::Unserved => !was_defined(call),
            Trouble::Forbidden => false,
        };
        Ok(calls.into_iter().filter(counts).collect())
    }
}
