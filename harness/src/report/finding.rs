//! A finding in words.

use crate::model::finding::Finding;
use crate::model::list;
use crate::model::matrix::DEFAULT_PROFILE;
use crate::model::outcome::JobResult;

impl Finding {
    /// Its chart and its object.
    pub fn subject(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("in {namespace}"));
        [&self.chart, &self.object, &namespace].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ")
    }

    /// What it is about, and where it strikes.
    pub fn heading(&self) -> String {
        let subject = self.subject();
        let helm = if self.helm.is_empty() { String::new() } else { format!(", Helm {}", list(&self.helm)) };
        if self.k8s.is_empty() { subject } else { format!("{subject} on {}{helm}", list(&self.k8s)) }
    }

    /// Its severity, and with a baseline whether it is new.
    pub fn standing(&self) -> String {
        self.status.map_or(self.severity.to_string(), |status| format!("{status} {}", self.severity))
    }

    /// For a list in which it has one line.
    pub fn in_one_line(&self) -> String {
        format!("{}: {}: {}", self.rule, self.heading(), self.message_in_one_line())
    }

    /// All that is known beside its message, each with a label.
    pub fn particulars(&self) -> Vec<(&'static str, String)> {
        let is_usual = self.profiles.iter().all(|profile| profile == DEFAULT_PROFILE);
        let all = [
            ("new", (!self.new_causes.is_empty()).then(|| self.new_causes.join("; "))),
            ("file", self.place()),
            ("source", self.numbered_source()),
            ("rendered", self.rendered.clone()),
            ("field", self.field.clone()),
            ("values", (!self.variants.is_empty()).then(|| list(&self.variants))),
            ("set", self.values.clone()),
            ("profiles", (!is_usual).then(|| list(&self.profiles))),
            ("fix", self.fix.clone()),
            ("reproduce", self.reproduce.clone()),
            ("helm", self.helm_command.clone()),
            ("waived", self.reason.clone()),
        ];
        all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
    }

    pub fn in_words(&self) -> String {
        with_particulars(&self.message, &self.particulars())
    }

    pub fn message_in_one_line(&self) -> String {
        self.message.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// `file:line`.
    pub fn place(&self) -> Option<String> {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.file.as_ref().map(|file| format!("{file}{line}"))
    }

    /// The template's lines, with a mark on the one at fault.
    fn numbered_source(&self) -> Option<String> {
        let source = self.source.as_ref()?;
        let numbers = source.line..source.line.saturating_add(source.text.lines().count());
        let width = numbers.end.saturating_sub(1).to_string().len();
        let line =
            |(number, text)| format!("{} {number:width$} | {text}", if self.line == Some(number) { '>' } else { ' ' });
        Some(numbers.zip(source.text.lines()).map(line).collect::<Vec<_>>().join("\n"))
    }

    pub fn concerns(&self, result: &JobResult) -> bool {
        let profile = result.subject.profile.as_deref().unwrap_or(DEFAULT_PROFILE);
        result.gate.is_some()
            && self.chart.as_ref() == Some(&result.subject.name)
            && self.k8s.contains(&result.k8s)
            && result.subject.helm.is_none_or(|helm| self.helm.contains(&helm))
            && (self.profiles.is_empty() || self.profiles.contains(profile))
    }
}

/// The labels whose text is code, and stands below them.
pub const BLOCKS: [&str; 3] = ["source", "rendered", "set"];

pub fn with_particulars(message: &str, particulars: &[(&str, String)]) -> String {
    particulars.iter().fold(message.to_owned(), |text, (label, value)| {
        if BLOCKS.contains(label) {
            format!("{text}\n{label}:\n  {}", value.replace('\n', "\n  "))
        } else {
            format!("{text}\n{label}: {value}")
        }
    })
}
