//! A chart or a set of manifests, as the jobs get it.

use std::path::PathBuf;

use super::history::History;
use crate::gate::facts::UnraisedVersion;
use crate::gate::templates::Outline;
use crate::input::chart::{ChartFiles, ChartText};
use crate::model::changes;
use crate::model::chart_tree::ChartTree;
use crate::model::gate::{ChartConfig, Prerequisite};
use crate::model::pattern;
use crate::model::rendered::Render;
use crate::model::values::Switch;
use crate::model::values::{Values, as_a_float, keys_in};
use crate::plan::gate::Candidate;
use crate::redact::Redactor;

pub struct Target {
    pub name: String,
    /// As a command would name it.
    pub argument: String,
    /// From the repository's root.
    pub folder: Option<String>,
    pub config: ChartConfig,
    /// The flags of this run that a command needs to reproduce a finding.
    pub flags: Vec<String>,
    pub content: Content,
    /// Where one was asked for: the same target as it was, or why it was not there then.
    pub baseline: Option<Result<Box<Target>, String>>,
}

pub enum Content {
    Chart(Box<ReadyChart>),
    Manifests { objects: Render, previous: Option<Render> },
}

/// Private copies, with their dependencies.
pub struct ReadyChart {
    pub files: ChartFiles,
    pub current: PathBuf,
    /// The same with the patch numbers of both its versions raised, and then with only that of `version`.
    pub next: Vec<PathBuf>,
    pub text: ChartText,
    pub tree: ChartTree,
    /// Empty where the chart is not explored.
    pub outline: Outline,
    pub has_malformed_kube_version: bool,
    /// Where one was asked for: the earlier release, or why there is none.
    pub previous: Option<Result<ChartCopy, String>>,
    /// Where there is an earlier release: what has happened since.
    pub history: Option<History>,
    pub unraised: Option<UnraisedVersion>,
}

#[derive(Clone)]
pub struct ChartCopy {
    pub path: PathBuf,
    pub files: ChartFiles,
}

impl ReadyChart {
    /// Whether a word stands anywhere in its files.
    pub fn may_use(&self, word: &str) -> bool {
        self.text.published.contains(word) || self.text.further.as_ref().is_none_or(|text| text.contains(word))
    }

    /// Whether its templates can tell one cluster from another.
    pub fn asks_the_cluster(&self) -> bool {
        self.may_use("Capabilities") || self.may_use("lookup")
    }

    /// As `may_use`, for a whole word.
    pub fn has_word(&self, word: &str) -> bool {
        let whole = pattern(&format!(r"(^|\W){}($|\W)", regex::escape(word)));
        whole.is_match(&self.text.published) || self.text.further.is_none()
    }

    /// Whether it or a dependency, even one that is off, has a template of this name.
    pub fn defines(&self, name: &str) -> bool {
        let definition = pattern(&format!(r#"(define|block)\s+["`]{}["`]"#, regex::escape(name)));
        let is_a_file = name.split_once('/').is_some_and(|(_, file)| self.current.join(file).is_file());
        self.text.further.is_none() || is_a_file || definition.is_match(&self.text.published)
    }

    /// Its own templates that could give objects.
    pub fn object_templates(&self) -> impl Iterator<Item = &String> {
        self.files.templates.keys().filter(|file| {
            file.starts_with("templates/")
                && !self.outline.silent.contains(*file)
                && file.rsplit('/').next().is_some_and(|name| !name.starts_with(['_', '.']) && name != "NOTES.txt")
        })
    }
}

impl Target {
    pub fn chart(&self) -> Option<&ReadyChart> {
        if let Content::Chart(chart) = &self.content { Some(chart) } else { None }
    }

    /// For where another target has its name.
    pub fn named_by_its_path(mut self) -> Self {
        self.baseline.iter_mut().flatten().for_each(|baseline| baseline.name.clone_from(&self.argument));
        Self { name: self.argument.clone(), ..self }
    }

    /// Whether the step from the earlier release tells users to expect a break.
    pub fn says_breaking(&self) -> bool {
        let versions = self.earlier().zip(self.chart());
        versions.is_some_and(|(earlier, own)| changes::says_breaking(&earlier.files.version, &own.files.version))
    }

    /// Whether its `version` or `appVersion` is another than the earlier release's.
    pub fn is_bumped(&self) -> bool {
        let differs = |(earlier, own): (&ChartCopy, &ReadyChart)| {
            ["version", "appVersion"].iter().any(|key| earlier.files.metadata[key] != own.files.metadata[key])
        };
        self.earlier().zip(self.chart()).is_some_and(differs)
    }

    /// The release to upgrade the chart from.
    pub fn earlier(&self) -> Option<&ChartCopy> {
        self.chart()?.previous.as_ref()?.as_ref().ok()
    }

    /// Knows every value and Secret that the user gave for it.
    pub fn redactor(&self) -> Redactor {
        let (config, mut redactor) = (&self.config, Redactor::default());
        let earlier = self.earlier().map(|earlier| &earlier.files);
        let ci = self.chart().map(|chart| &chart.files).into_iter().chain(earlier).flat_map(|files| &files.ci);
        let values = config.layers().chain(ci.map(|(_, values)| values)).flat_map(Values::texts);
        let values = values.flat_map(|(_, text)| as_a_float(&text).into_iter().chain([text]));
        let programs = config.serve.iter().filter_map(|step| step.action.served_program());
        let given = programs.flat_map(|program| {
            let arguments =
                program.args.iter().map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value));
            program.env.values().map(String::as_str).chain(arguments).map(str::to_owned)
        });
        redactor.learn_given(values.chain(given), self.chart().map_or("", |chart| &chart.text.published));
        redactor.learn_names([self.name.as_str(), self.release()].into_iter().chain(config.namespace.as_deref()));
        redactor.learn_names(self.chart().into_iter().flat_map(|chart| keys_in(&chart.files.values)));
        let required = config
            .prerequisites
            .iter()
            .flat_map(|own| if let Prerequisite::Objects(all) = own { &all[..] } else { &[] });
        required.chain(&config.samples).for_each(|object| redactor.learn(object));
        redactor
    }

    pub fn candidate(&self) -> Candidate<'_> {
        let chart = self.chart().filter(|chart| !chart.has_malformed_kube_version);
        Candidate {
            name: &self.name,
            is_chart: self.chart().is_some(),
            kube_version: chart.and_then(|chart| chart.files.kube_version.as_deref()),
            profiles: &self.config.profiles,
            cost: self.expected_cost(),
        }
    }

    /// In life cycles of a small chart. About six switches lead to one install, and Helm's time grows with the chart.
    fn expected_cost(&self) -> usize {
        const BYTES_TO_DOUBLE: usize = 1 << 20;
        let Some(chart) = self.chart() else { return 2 };
        let others = chart.files.ci.len() + self.config.variants.len() + Switch::all_in(&chart.files.values).len() / 6;
        let installs = 4 + if self.config.only_variants.is_empty() { others } else { self.config.only_variants.len() };
        // Line ends are left out, since a checkout may have changed them.
        let bytes: usize = chart.text.published.lines().map(str::len).sum();
        (installs + installs * bytes / BYTES_TO_DOUBLE) * if self.earlier().is_some() { 2 } else { 1 }
    }

    pub fn release(&self) -> &str {
        self.config.release_name.as_deref().unwrap_or("release")
    }
}
