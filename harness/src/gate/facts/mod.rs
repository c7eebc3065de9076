//! What the stages hand to the rules. A fact says what happened, and never whether that is a fault.
//!
//! Facts hold real Secrets, so none can be printed or serialised.

mod divergence;
mod dry_run;
mod history;
mod identity;
mod makers;
mod release;
mod survey;
mod webhooks;

use std::sync::Arc;

use serde_json::Value;

pub use self::divergence::*;
pub use self::dry_run::*;
pub use self::history::*;
pub use self::identity::*;
pub use self::makers::*;
pub use self::release::*;
pub use self::survey::*;
pub use self::webhooks::*;
use crate::helm::failure::{HelmFailure, RenderFailure};
use crate::model::object_id::ObjectId;
use crate::model::observation::{ProgramReport, Refusal};
use crate::model::release::Provider;
use crate::model::rendered::{Render, Rendered};
use crate::model::stage::Stage;
use crate::model::version::Minor;

pub enum Fact {
    /// Helm cannot render the chart with these values.
    RenderFailed(RenderFailure),
    /// Helm cannot parse this `kubeVersion`.
    MalformedKubeVersion(String),
    /// One for each object of each variant, for each plain manifest, and for each sample after the install.
    DryRun(DryRun),
    /// What a bare `helm template` makes of the same values.
    OfflineRender(OtherRender),
    /// What Helm makes of the same values when the server has a managed cluster's version string.
    ProviderRender(Provider, OtherRender),
    /// No template could read this key of `values.yaml`.
    UnreadValue(DeclaredValue),
    /// A template gives this key of `values.yaml` to `default`.
    DefaultedValue(DeclaredValue, Fallback),
    /// A release name that is one character longer than this gives this trouble.
    LongestReleaseName(usize, NameTrouble),
    /// What a release of another name renders in the same namespace.
    SecondRelease(SecondRelease),
    /// The object goes to a namespace that is not the release's, and that neither it nor the cluster has.
    ForeignNamespace(Arc<Rendered>),
    /// The chart renders alone, and not below a parent.
    FailsAsDependency(RenderFailure),
    /// The namespaced objects that name the release's namespace, and those that name none.
    Placement {
        placed: Render,
        unplaced: Render,
    },
    /// The server takes the object from Helm, and not from `kubectl apply`.
    ClientSideApplyRejected(Arc<Rendered>, Refusal),
    /// An install, upgrade, rollback, test or uninstall failed, or the server rejected a plain manifest in one.
    CommandFailed(CommandFailure),
    /// The next patch version of the chart does not render as an upgrade.
    NextVersionDoesNotRender(RenderFailure),
    /// The server rejects a workload's pods.
    PodsRejected(Podless, After),
    /// On real nodes, a workload gets no ready pod.
    PodsNotReady(Unready, After),
    /// What the release's objects refer to, and what is there.
    Survey(Arc<Survey>),
    /// A hook's pod lacked an object or a key when its turn came.
    HookLacks(HookLack, Stage),
    /// The workloads meet the restricted Pod Security level, and the server says this of a hook.
    HookNotRestricted(ObjectId, String),
    /// The upgrade changed what a pod reads only at its start, and did not restart it.
    StaleInput(StaleInput),
    ClaimAbandoned(AbandonedClaim),
    CallerLeftBehind(LeftCaller),
    /// After a sound install and an uninstall that left these objects, the same install fails.
    ReinstallFailed(HelmFailure, Vec<ObjectId>),
    /// A served program has ended, or has been stopped.
    ProgramEnded(ProgramReport),
    /// Pods or served programs made requests that were forbidden, not served or deprecated.
    Calls(Calls),
    /// The server cannot call a webhook or an APIService.
    WebhookUnreachable(Unreachable),
    /// With no pod behind it, a webhook rejects the pods that would serve it.
    WebhookRejectsOwnPods(Blocked),
    /// With no pod behind it, a webhook rejects an object that Helm creates after it.
    WebhookRejectsLaterObject(Blocked),
    ConversionLoses(LossyConversion),
    WebhookStrips(StrippedFields),
    /// The HPA controller cannot do its work.
    ScalingTrouble(ScalingTrouble),
    /// An upgrade changed the count that an HPA had set to this one, or with None failed over it.
    ReplicasOverwritten(HeldCount, Option<u64>),
    /// A Secret before and after an upgrade that changed neither the chart nor its values.
    SecretReapplied {
        before: Value,
        after: Value,
    },
    /// A sample was applied again after the upgrade or the rollback.
    SampleReapplied {
        dry_run: DryRun,
        after: After,
        was_rejected_before: bool,
    },
    /// The CRDs, custom resources and PersistentVolumeClaims that were there before the upgrade, and are gone.
    DataDeleted(Vec<Value>),
    /// An object is stored otherwise after the upgrade than after a fresh install.
    Diverged(Divergence),
    /// An operator creates less from the samples after the upgrade than after a fresh install.
    OperatorFallsShort(Shortfall),
    /// What the earlier release has under `crds/`.
    EarlierCrds(Render),
    CrdBroken(CrdBreak),
    ValueRemoved(RemovedValue),
    /// The chart's files have changed, and its version is no higher.
    VersionNotRaised(UnraisedVersion),
    /// After a cluster upgrade, Helm cannot read the release, which stores an API that is gone.
    Stranded(Stranded),
    /// Something was not looked at, although its stage ran.
    Gap(Gap),
    /// A stage that applies did not run. Only `Evidence` makes these.
    Skipped(Skip),
}

pub struct OtherRender {
    pub result: Result<Vec<DryRun>, RenderFailure>,
    /// The dry runs of the usual render.
    pub usual: Vec<DryRun>,
    /// The objects of the usual render that this one lacks.
    pub missing: Render,
}

/// What is said of each object where one command fails on several.
pub const FAILS_TOO: &str = "the command fails on it";

pub struct CommandFailure {
    pub stage: Stage,
    pub failure: HelmFailure,
    /// The object that it failed on, where more is known of that than Helm says.
    pub object: Option<ObjectId>,
}

pub struct Stranded {
    pub stored: Arc<Rendered>,
    /// What the chart renders in its place on the later version. Both versions serve it.
    pub replacement: String,
    pub from: Minor,
    pub to: Minor,
}

pub struct Gap {
    pub words: String,
    pub object: Option<ObjectId>,
}

pub struct Skip {
    pub stage: Stage,
    pub reason: String,
    pub object: Option<ObjectId>,
    /// The stage was never reached, because of something that is reported by itself.
    pub is_implied: bool,
}

impl Fact {
    pub fn gap(words: impl Into<String>) -> Self {
        Self::Gap(Gap { words: words.into(), object: None })
    }

    pub fn gap_in(object: ObjectId, words: impl Into<String>) -> Self {
        Self::Gap(Gap { words: words.into(), object: Some(object) })
    }

    pub fn failed(stage: Stage, failure: HelmFailure) -> Self {
        Self::CommandFailed(CommandFailure { stage, failure, object: None })
    }

    /// The stage that plain Helm would have to go through to show it. None where Helm alone cannot.
    pub fn stage(&self) -> Option<Stage> {
        Some(match self {
            Self::DryRun(DryRun { is_sample: true, .. })
            | Self::SampleReapplied { .. }
            | Self::ProviderRender(..)
            | Self::UnreadValue(_)
            | Self::DefaultedValue(..)
            | Self::SecondRelease(_)
            | Self::FailsAsDependency(_)
            | Self::Stranded(_)
            | Self::CrdBroken(_)
            | Self::ConversionLoses(_)
            | Self::WebhookStrips(_)
            | Self::ValueRemoved(_)
            | Self::VersionNotRaised(_)
            | Self::Gap(_)
            | Self::Skipped(_) => return None,
            Self::RenderFailed(_)
            | Self::MalformedKubeVersion(_)
            | Self::OfflineRender(_)
            | Self::Placement { .. }
            | Self::ClientSideApplyRejected(..) => Stage::Render,
            Self::LongestReleaseName(..) | Self::ForeignNamespace(_) => Stage::Install,
            Self::DryRun(_) | Self::HookNotRestricted(..) => Stage::DryRun,
            Self::Survey(survey) => survey.after.stage(),
            Self::HookLacks(_, stage) => *stage,
            Self::StaleInput(_) | Self::ClaimAbandoned(_) => Stage::Upgrade,
            Self::CallerLeftBehind(_) | Self::ReinstallFailed(..) => Stage::Uninstall,
            Self::CommandFailed(command) => command.stage,
            Self::PodsRejected(_, after) | Self::PodsNotReady(_, after) => after.stage(),
            Self::ProgramEnded(_)
            | Self::Calls(_)
            | Self::WebhookUnreachable(_)
            | Self::WebhookRejectsOwnPods(_)
            | Self::WebhookRejectsLaterObject(_)
            | Self::ScalingTrouble(_) => Stage::Install,
            Self::NextVersionDoesNotRender(_) | Self::ReplicasOverwritten(..) | Self::SecretReapplied { .. } => {
                Stage::NextUpgrade
            }
            Self::DataDeleted(_) | Self::Diverged(_) | Self::OperatorFallsShort(_) | Self::EarlierCrds(_) => {
                Stage::Upgrade
            }
        })
    }
}
