//! Whether a chart that works here also does when it is told less, or something else, about the cluster:
//! `offline-render` and `provider-version`.

use std::sync::Arc;

use super::bench::{Bench, only_under};
use super::target::ReadyChart;
use super::variants::{Tried, side_by_side};
use crate::gate::rules::{Fault, Origin, rendering};
use crate::helm::HelmProgram;
use crate::model::error::Result;
use crate::model::release::Provider;
use crate::model::rendered::{Render, RenderCause, RenderFailure, Rendered};
use crate::model::rule::{Rule, Severity};

pub fn at_provider(helm: &HelmProgram, fault: Fault) -> Fault {
    let ending = helm.provider.as_ref().map_or("", |provider| &provider.0);
    fault
        .under(Rule::ProviderVersion, &format!("when the server's version ends in {ending}"))
        .fix("such a version counts as a prerelease: end each bound in `kubeVersion` and `semverCompare` with `-0`, as in \">=1.25.0-0\"")
}

impl Bench<'_> {
    /// Gives the variants that render otherwise at a provider and are accepted, for an install to decide.
    pub async fn check_portability(
        &self,
        chart: &ReadyChart,
        whole: &[&Tried],
        switches: &[Tried],
    ) -> Result<Vec<(HelmProgram, Tried)>> {
        let (release, switches): (&str, Vec<&Tried>) = (self.target.release(), switches.iter().collect());
        let report = |fault: Fault, tried: &Tried, render: &Render| {
            let suspects = if tried.variant.origin == Origin::Mixture {
                self.suspects(whole[0], &switches, &fault)
            } else {
                Vec::new()
            };
            let mut variant = suspects.first().copied().unwrap_or(tried).variant.clone();
            // What is unserved or dropped is the template's fault under any values.
            variant.origin = variant.origin.min(Origin::Switch);
            self.ledger.add([fault], &variant, render);
        };
        for helm in self
            .helms
            .iter()
            .filter(|_| chart.may_use("Capabilities") || chart.may_use("lookup") || chart.files.kube_version.is_some())
        {
            let chosen = whole.iter().filter(|tried| tried.variant.origin != Origin::Ci || tried.variant.is_base);
            let offline = async |tried: &&&Tried| self.renderer()?.offline(helm, release, &tried.variant.values).await;
            for (tried, render) in side_by_side(chosen, offline).await? {
                for fault in self.new_errors(tried, &render).await? {
                    let fix = "choose by `.Capabilities.KubeVersion` or a value; a bare render knows no `group/version/Kind`, and calls itself Helm's newest Kubernetes";
                    let fault = only_under(
                        helm,
                        fault.under(Rule::OfflineRender, "as a bare `helm template` renders it").fix(fix),
                    );
                    report(fault, tried, render.as_ref().unwrap_or(&tried.render));
                }
            }
        }
        let mut to_install = Vec::new();
        let may_care =
            self.job.provider.is_none() && (chart.may_use("KubeVersion") || chart.files.kube_version.is_some());
        for provider in ["eks", "gke"].into_iter().filter(|_| may_care) {
            let helm = HelmProgram::new(
                self.session,
                self.renderer_helm().wanted,
                Some(Provider::named(provider)),
                if self.may_reach_beyond { crate::helm::Reach::OwnObjects } else { crate::helm::Reach::Namespace },
            )
            .await?;
            // Every provider's version is a prerelease, so a further one can only matter to a chart that looks for it by name.
            let chosen = whole.iter().filter(|_| provider == "eks" || chart.may_use(provider));
            for (tried, render) in
                side_by_side(chosen, async |tried| self.render(&helm, &tried.variant.values).await).await?
            {
                let errors = self.new_errors(tried, &render).await?;
                let is_accepted = errors.is_empty();
                errors.into_iter().for_each(|fault| {
                    report(at_provider(&helm, fault), tried, render.as_ref().unwrap_or(&tried.render))
                });
                match render {
                    Err(RenderFailure { cause: RenderCause::KubeVersion, .. }) => return Ok(to_install),
                    Ok(render)
                        if is_accepted && provider == "eks" && self.differs_at(&helm, &tried.render, &render) =>
                    {
                        for missing in self.noise().only_in(&tried.render, &render) {
                            let fault = at_provider(
                                &helm,
                                Fault::new(Rule::ProviderVersion, "it is not rendered").on(&missing.object),
                            );
                            report(fault.at_most(Severity::Warning), tried, &tried.render);
                        }
                        to_install.push((helm.clone(), Tried { variant: tried.variant.clone(), render }));
                    }
                    _ => {}
                }
            }
        }
        Ok(to_install)
    }

    /// A chart that only prints the version, as into an image's tag, has taken no other branch.
    fn differs_at(&self, helm: &HelmProgram, plain: &Render, render: &Render) -> bool {
        let (known, ending) = (self.noise().digests(plain), helm.provider.as_ref().map_or("", |provider| &provider.0));
        let is_new = |rendered: &Arc<Rendered>| {
            !rendered.is_test()
                && !known.contains(&self.noise().digest(rendered))
                && !rendered.object.to_string().contains(ending)
        };
        plain.len() != render.len() || render.iter().any(is_new)
    }

    /// What goes wrong with another render of a variant, and does not with its own.
    async fn new_errors(&self, tried: &Tried, other: &Result<Render, RenderFailure>) -> Result<Vec<Fault>> {
        let render = match other {
            Ok(render) => render,
            Err(failure) => {
                let mut fault = rendering::failed(failure, Origin::Given);
                fault.finding.file = fault
                    .finding
                    .file
                    .or_else(|| (failure.cause == RenderCause::KubeVersion).then(|| "Chart.yaml".to_owned()));
                // Its words hold the version, and must not keep the versions' findings apart.
                return Ok(vec![if failure.cause == RenderCause::KubeVersion {
                    fault.field("kubeVersion")
                } else {
                    fault
                }]);
            }
        };
        self.ledger.learn(render.iter().map(|rendered| &rendered.object));
        let is_error = |fault: &Fault| fault.finding.severity == Severity::Error && fault.unknown_group.is_none();
        let own: Vec<Fault> = self.vet(&tried.render).await?.into_iter().filter(is_error).collect();
        let is_new =
            |fault: &Fault| is_error(fault) && own.iter().all(|known| known.finding.object != fault.finding.object);
        Ok(self.vet(render).await?.into_iter().filter(is_new).collect())
    }

    pub async fn install_at_providers(&self, variants: Vec<(HelmProgram, Tried)>) -> Result<()> {
        for (helm, tried) in
            variants.iter().filter(|(_, tried)| tried.variant.origin == Origin::Given || tried.variant.is_base)
        {
            let is_new = |fault: &Fault| {
                fault.finding.severity == Severity::Error
                    && !self.ledger.knows(&only_under(helm, fault.clone()), &tried.variant)
            };
            let faults: Vec<Fault> = self.life_cycle(helm, tried).await?.into_iter().filter(is_new).collect();
            self.ledger.add(faults.into_iter().map(|fault| at_provider(helm, fault)), &tried.variant, &tried.render);
        }
        Ok(())
    }
}
