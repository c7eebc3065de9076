//! The gate's rules. `docs/rules.md` explains each, and is what `explain` shows.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{serde_as_text, suggest};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Note,
    Warning,
    #[default]
    Error,
}

impl Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

macro_rules! rules {
    ($($name:ident $id:literal $severity:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule { $($name),* }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn id(self) -> &'static str {
                match self { $(Self::$name => $id),* }
            }

            /// The most that a finding of this rule weighs.
            pub fn severity(self) -> Severity {
                match self { $(Self::$name => Severity::$severity),* }
            }
        }
    };
}

rules! {
    RenderFailed "render-failed" Error,
    ApiNotServed "api-not-served" Error,
    Rejected "rejected" Error,
    FieldDropped "field-dropped" Error,
    NoPods "no-pods" Error,
    PodsNotReady "pods-not-ready" Error,
    TestFailed "test-failed" Error,
    HpaCannotScale "hpa-cannot-scale" Error,
    HpaReplicasConflict "hpa-replicas-conflict" Error,
    WebhookUnreachable "webhook-unreachable" Error,
    WebhookBlocksItself "webhook-blocks-itself" Error,
    UpgradeFailed "upgrade-failed" Error,
    RollbackFailed "rollback-failed" Error,
    UninstallFailed "uninstall-failed" Error,
    NextUpgradeFails "next-upgrade-fails" Error,
    UpgradeLosesData "upgrade-loses-data" Error,
    UpgradeDiffers "upgrade-differs" Error,
    StrandedRelease "stranded-release" Error,
    ProviderVersion "provider-version" Error,
    CrdNotUpgraded "crd-not-upgraded" Warning,
    WebhookBlocksInstall "webhook-blocks-install" Warning,
    OldValuesFail "old-values-fail" Warning,
    OfflineRender "offline-render" Warning,
    ApiDeprecated "api-deprecated" Warning,
    ServerWarning "server-warning" Warning,
    CallForbidden "call-forbidden" Warning,
    CallNotServed "call-not-served" Warning,
    GitopsDrift "gitops-drift" Warning,
    UnstableRender "unstable-render" Warning,
    DuplicateKey "duplicate-key" Error,
    UnusedWaiver "unused-waiver" Warning,
    NotChecked "not-checked" Note,
}

impl Rule {
    /// What it means, a blank line, and how to mend it, in Markdown.
    pub fn explanation(self) -> &'static str {
        let page = include_str!("../../../docs/rules.md");
        let section = page.split_once(&format!("\n## {self}\n")).map_or("", |(_, rest)| rest);
        section.split("\n## ").next().unwrap_or_default().trim()
    }
}

impl Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.id())
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ids: Vec<&str> = Self::ALL.iter().map(|rule| rule.id()).collect();
        let known = Self::ALL.iter().find(|rule| rule.id() == text);
        known.copied().ok_or_else(|| format!("unknown rule `{text}`: {}", suggest(text, &ids)))
    }
}

serde_as_text!(Rule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_is_explained() {
        let unexplained: Vec<_> = Rule::ALL.iter().filter(|rule| !rule.explanation().contains("\n\n")).collect();
        assert!(unexplained.is_empty(), "{unexplained:?}");
    }
}
