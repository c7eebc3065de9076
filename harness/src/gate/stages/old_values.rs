//! Upgrades from the earlier release with the values that its users have kept.

use super::release::{Ended, Release};
use super::upgrade_from::install_earlier;
use crate::gate::evidence::{Check, Checked};
use crate::gate::source::target::{ChartCopy, ReadyChart};
use crate::helm::failure::HelmFailure;
use crate::model::values::Values;

pub struct OldValues {
    pub name: String,
    values: Values,
    /// The upgrade is given `--reuse-values` in their place.
    are_reused: bool,
}

/// The earlier release's `ci/` files that have since changed or gone, and then `--reuse-values`.
pub fn candidates(chart: &ReadyChart, earlier: &ChartCopy, given: &Values, base: &Values) -> Vec<OldValues> {
    let is_gone = |old: &Values| chart.files.ci.iter().all(|(_, new)| new.files[0].content != old.files[0].content);
    let files = earlier.files.ci.iter().filter(|(_, old)| is_gone(old)).map(|(name, old)| OldValues {
        name: format!("{name} of {}", earlier.files.version),
        values: given.under(old),
        are_reused: false,
    });
    files.chain([OldValues { name: "--reuse-values".to_owned(), values: base.clone(), are_reused: true }]).collect()
}

pub enum Outcome {
    Succeeded,
    Failed(Box<HelmFailure>),
    /// The earlier release does not install with its own `ci/` file here, for this reason.
    Untried(String),
}

pub async fn run(release: Release<'_>, earlier: &ChartCopy, old: &OldValues) -> Check<Outcome> {
    if release.is_cut_down() {
        return Ok(Checked::skipped("some of the chart's objects cannot be installed here"));
    }
    let fallbacks = if old.are_reused { &earlier.files.ci[..] } else { &[] };
    let release = match install_earlier(release.without_hooks(), earlier, &old.values, fallbacks)
        .await?
        .map_err(|failure| failure.why)
    {
        Ok(installed) => installed.release,
        Err(why) if old.are_reused => return Ok(Checked::skipped(why)),
        Err(why) => return Ok(Checked::ran(Outcome::Untried(why))),
    };
    let upgrade = release.helm.applying("upgrade").args(old.are_reused.then_some("--reuse-values"));
    let values = if old.are_reused { &Values::default() } else { &old.values };
    Ok(match release.run_with(upgrade, &release.chart, values).await? {
        Ended::Failed(failure) if !release.may_force(&failure) => Checked::ran(Outcome::Failed(failure)),
        Ended::OffLimits(why) => Checked::skipped(why),
        _ => Checked::ran(Outcome::Succeeded),
    })
}
