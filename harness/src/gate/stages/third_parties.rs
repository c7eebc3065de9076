//! Keeps the real CRDs of third parties on a job's cluster, wherever the chart and its prerequisites have none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;

use crate::api::{CRDS_PATH, Request};
use crate::engine::{Session, crds, objects};
use crate::gate::source::crds::{GroupKind, RealCrd, RealCrds, mentioned_in, own_groups};
use crate::gate::source::target::Target;
use crate::host::wait::Wait;
use crate::model::Locked;
use crate::model::catalog;
use crate::model::error::Result;
use crate::model::kinds::{self, ApiKind};
use crate::model::object::{Json, group_of};
use crate::model::observation::Answer;
use crate::model::rendered::{CRD, Render};
use crate::model::step::ApplyMode;

pub struct ThirdParties<'a> {
    session: &'a Session<'a>,
    crds: &'a RealCrds,
    /// Those that the chart's text mentions. They are there from the start, since a render can ask about them.
    usual: BTreeSet<GroupKind>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with whether the checkpoint holds it, so that a sweep leaves it.
    installed: BTreeMap<GroupKind, (Arc<RealCrd>, bool)>,
    /// The server rejects their CRD, or has one already.
    ruled_out: BTreeSet<GroupKind>,
    own_groups: BTreeSet<String>,
    groups: BTreeSet<&'static str>,
    goes_without: bool,
}

impl<'a> ThirdParties<'a> {
    pub fn new(session: &'a Session<'a>, crds: &'a RealCrds, target: &Target) -> Self {
        let texts =
            target.chart().into_iter().flat_map(|chart| [&chart.text.published].into_iter().chain(&chart.text.further));
        let usual = mentioned_in(&texts.map(String::as_str).collect::<Vec<_>>().join("\n"));
        Self { session, crds, usual, state: State { own_groups: own_groups(target), ..State::default() }.into() }
    }

    /// The release that a kind's CRD comes from, if it is one of these.
    pub fn release_of(&self, group: &str, kind: &str) -> Option<String> {
        let state = self.state.locked();
        state.installed.iter().find(|(own, _)| **own == (group, kind)).map(|(_, (crd, _))| crd.release.clone())
    }

    /// Those of which any CRD has been installed.
    pub fn groups(&self) -> BTreeSet<&'static str> {
        self.state.locked().groups.clone()
    }

    pub fn note_checkpoint(&self) {
        self.state.locked().installed.values_mut().for_each(|(_, is_kept)| *is_kept = true);
    }

    /// For a cluster that is new, or has just been swept.
    pub async fn restore(&self) -> Result<()> {
        self.state.locked().installed.retain(|_, (_, is_kept)| *is_kept);
        let goes_without = self.state.locked().goes_without;
        if goes_without { self.remove(|_| true).await } else { self.install(self.usual.clone()).await.map(drop) }
    }

    /// From the next sweep on, only what an install needs is there.
    pub fn go_without(&self, goes_without: bool) {
        self.state.locked().goes_without = goes_without;
    }

    /// Installs those of these kinds that are missing, and tells whether there were any. The CRDs of `render` win.
    pub async fn provide(&self, kinds: &BTreeSet<ApiKind>, render: &Render) -> Result<bool> {
        let own = render.iter().filter(|own| own.kind() == CRD).map(|crd| crd.object.text("/spec/group").to_owned());
        self.state.locked().own_groups.extend(own);
        let own_groups = self.state.locked().own_groups.clone();
        self.remove(|(group, _)| own_groups.contains(group)).await?;
        let known = |(api_version, kind): &ApiKind| {
            let entry = catalog::entry_for(group_of(api_version), kind)?;
            Some((entry.group, entry.kinds().find(|own| own == kind)?))
        };
        self.install(kinds.iter().filter_map(known).collect()).await
    }

    /// Removes each CRD that lacks the version in which one of these kinds is wanted, so that a stand-in can have its name.
    pub async fn make_way_for(&self, kinds: &BTreeSet<ApiKind>) -> Result<()> {
        let installed = self.state.locked().installed.clone();
        let lacks_a_version = |(group, kind): GroupKind| {
            let served: BTreeSet<ApiKind> = kinds::defined_by(&installed[&(group, kind)].0.object).collect();
            kinds.difference(&served).any(|(api_version, own)| group_of(api_version) == group && own == kind)
        };
        self.remove(lacks_a_version).await
    }

    async fn install(&self, mut wanted: BTreeSet<GroupKind>) -> Result<bool> {
        let (session, mut missing) = (self.session, Vec::new());
        wanted.retain(|own| {
            let state = self.state.locked();
            !(state.installed.contains_key(own) || state.ruled_out.contains(own) || state.own_groups.contains(own.0))
        });
        for kind in wanted.into_iter().filter(|_| session.cluster().capabilities.writes_cluster_wide) {
            missing.extend(self.crds.get(kind).await.map(|crd| (kind, crd)));
        }
        let create = async |(kind, crd): (GroupKind, Arc<RealCrd>)| {
            let mut object = crd.object.clone();
            object.set(&["metadata", "labels", crds::STAND_IN], "");
            match objects::write(session, &object, ApplyMode::Create, true).await?.answer {
                Answer::Written(_) => {
                    let mut state = self.state.locked();
                    state.groups.insert(kind.0);
                    state.installed.insert(kind, (crd, false));
                }
                _ => drop(self.state.locked().ruled_out.insert(kind)),
            }
            Ok(())
        };
        Ok(!try_join_all(missing.into_iter().map(create)).await?.is_empty())
    }

    async fn remove(&self, is_meant: impl Fn(GroupKind) -> bool) -> Result<()> {
        let meant: Vec<_> = self.state.locked().installed.extract_if(.., |kind, _| is_meant(*kind)).collect();
        let (api, wait) = (self.session.api(), Wait::up_to(Duration::from_mins(1)));
        let remove = async |(_, (crd, _)): &(GroupKind, (Arc<RealCrd>, bool))| {
            let path = format!("{CRDS_PATH}/{}", crd.object.name());
            api.send(Request::delete(&path)).await?;
            let defined: BTreeSet<ApiKind> = kinds::defined_by(&crd.object).collect();
            while api.find(&path).await?.is_some() || !crds::served_kinds(self.session).await?.is_disjoint(&defined) {
                wait.again_for(format!("{} to go", crd.object.label())).await?;
            }
            Ok(())
        };
        try_join_all(meant.iter().map(remove)).await.map(drop)
    }
}
