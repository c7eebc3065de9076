//! What a `helm` step asks for.

use std::path::PathBuf;

use serde_json::Value;

use super::step::ApplyMode;

#[derive(Clone, Debug)]
pub struct HelmStep {
    pub verb: Verb,
    pub release: String,
    /// Each is one values file, in the order in which Helm lays them over each other.
    pub values: Vec<Value>,
    pub provider: Option<Provider>,
    /// From this step on, stand-ins answer for the chart's webhooks and APIServices.
    pub stand_in: bool,
}

#[derive(Clone, Debug)]
pub enum Verb {
    Install(Chart),
    Upgrade {
        chart: Chart,
        reuse_values: bool,
    },
    /// To a revision, else to the one before.
    Rollback(Option<usize>),
    Uninstall,
    Test,
    /// Rendered by Helm, and applied by the tool.
    Template {
        chart: Chart,
        capabilities: Capabilities,
        mode: ApplyMode,
        prune: bool,
    },
}

/// What a render is told of the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Capabilities {
    #[default]
    None,
    Version,
    /// Its version and its list of APIs.
    Cluster,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Chart {
    /// A folder or a `.tgz`.
    Path(PathBuf),
    /// `path` is from the root of the repository that `within` lies in.
    Git {
        within: PathBuf,
        reference: String,
        path: String,
    },
    Oci {
        reference: String,
        version: Option<String>,
    },
    Repository {
        url: String,
        name: String,
        version: Option<String>,
    },
}

/// How a managed cluster's version string ends, such as `-eks-036c24b`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Provider(pub String);

impl Provider {
    pub fn named(name: &str) -> Self {
        Self(match name {
            "eks" => "-eks-036c24b".to_owned(),
            "gke" => "-gke.1043002".to_owned(),
            own if own.starts_with(['-', '+']) => own.to_owned(),
            own => format!("-{own}"),
        })
    }
}
