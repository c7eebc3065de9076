//! The parts of the gate's work, as coverage names them.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Prerequisites,
    Render,
    DryRun,
    Install,
    Webhooks,
    Autoscaling,
    Serve,
    Samples,
    Test,
    ApiCalls,
    NextUpgrade,
    Uninstall,
    Upgrade,
    LostData,
    Rollback,
    OldValues,
    CrdUpgrade,
    ClusterUpgrade,
}

impl Stage {
    /// The start of a sentence that goes on with the reason.
    pub fn left_out(self) -> &'static str {
        match self {
            Self::Prerequisites => "the prerequisites were not installed",
            Self::Render => "the chart was not rendered",
            Self::DryRun => "the dry run was not made",
            Self::Install => "the install was not tested",
            Self::Webhooks => "the webhooks were not fully tested",
            Self::Autoscaling => "autoscaling was not tested",
            Self::Serve => "a program was not served",
            Self::Samples => "a sample was not applied",
            Self::Test => "`helm test` was not run",
            Self::ApiCalls => "the pods' API calls were not followed",
            Self::NextUpgrade => "the upgrade to the next patch version was not tested",
            Self::Uninstall => "the uninstall was not tested",
            Self::Upgrade => "the upgrade was not tested",
            Self::LostData => "the upgrade was not checked for lost data",
            Self::Rollback => "the rollback was not tested",
            Self::OldValues => "the upgrade with old values was not tested",
            Self::CrdUpgrade => "the CRDs were not held against the earlier ones",
            Self::ClusterUpgrade => "the cluster upgrade was not tested",
        }
    }
}

impl Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
