//! One running Helm, and the talk with the driver inside it.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::split::{self, Split};
use crate::engine::Session;
use crate::helm::HelmProgram;
use crate::host::command::Child;
use crate::input::limits::MOST_BYTES;
use crate::model::chart_tree::ChartTree;
use crate::model::values::{Keys, Values};
use crate::services::helm_proxy::Message;

/// Any step gives None where Helm has ended, or has said what it should not.
pub struct Process {
    child: Child,
    _helm: HelmProgram,
    messages: mpsc::Receiver<Message>,
    /// The driver waits for this.
    answer: Option<oneshot::Sender<Value>>,
    /// Of the charts that are on.
    scopes: Vec<Keys>,
}

#[derive(Deserialize)]
struct Greeting {
    /// The top chart's name.
    root: String,
    /// Of each chart that is on, by its directory.
    types: BTreeMap<String, String>,
}

impl Process {
    /// `chart` is a copy that holds the driver.
    pub async fn start(
        session: &Session<'_>,
        helm: &HelmProgram,
        chart: &Path,
        tree: &ChartTree,
        values: &Values,
    ) -> Option<Self> {
        let (sender, messages) = mpsc::channel(1);
        let helm = helm.with_messages_to(session, sender).await.ok()?;
        // It lives long, so its garbage counts towards the cluster's memory.
        let command = helm.live_template().env("GOGC", "200").args(helm.values(values).ok()?);
        let child = command.args(["--", "release"]).arg(chart).spawn(Path::new("/dev/null")).ok()?;
        let mut process = Self { child, _helm: helm, messages, answer: None, scopes: Vec::new() };
        let Greeting { root, types } = process.listen().await?;
        let (mut templates, mut scopes) = (Vec::new(), BTreeMap::new());
        for (directory, kind) in &types {
            let chart = tree.charts.iter().find(|chart| chart.directory == *directory)?;
            let is_executed = |name: &&String| {
                let is_a_partial = name.rsplit('/').next().is_some_and(|base| base.starts_with('_'));
                name.starts_with("templates/") && !is_a_partial && !kind.eq_ignore_ascii_case("library")
            };
            templates
                .extend(chart.files.keys().filter(is_executed).map(|name| (format!("{directory}{name}"), directory)));
            scopes.insert(directory, chart.scope.join("."));
            process.scopes.push(chart.scope.clone());
        }
        // A template sees what those before it have set, so this is Helm's own order.
        templates.sort_by_key(|(file, _)| std::cmp::Reverse((file.matches('/').count(), file.clone())));
        let template = |(file, directory): &(String, &String)| {
            let (name, base) = (format!("{root}/{file}"), format!("{root}/{directory}templates"));
            json!({ "file": file, "directory": directory, "name": name, "base": base })
        };
        let plan = json!({ "scopes": scopes, "templates": Vec::from_iter(templates.iter().map(template)) });
        process.ask::<Value>(plan).await.map(|_| process)
    }

    /// The fingerprint of each file that is not empty.
    pub async fn render(&mut self, release: &str, split: &Split) -> Option<BTreeMap<String, String>> {
        let changes = split::for_the_driver(&split.changes, &self.scopes);
        let readings =
            split.reading.as_ref().map(|(text, content)| json!({ "yaml": text, "json": content.to_string() }));
        self.ask(json!({ "release": release, "changes": changes, "file": readings })).await
    }

    /// The text of these files of the last render, each of which Helm would take.
    pub async fn texts_of(&mut self, files: &[&String]) -> Option<BTreeMap<String, String>> {
        if files.is_empty() { Some(BTreeMap::new()) } else { self.ask(json!({ "wanted": files })).await }
    }

    async fn ask<T: DeserializeOwned>(&mut self, order: Value) -> Option<T> {
        self.answer.take()?.send(order).ok()?;
        self.listen().await
    }

    async fn listen<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut text = String::new();
        while text.len() as u64 <= MOST_BYTES {
            let Message { name, answer } = tokio::select! {
                message = self.messages.recv() => message?,
                _ = self.child.ended() => return None,
            };
            let (word, part) = name.split_once('.')?;
            text += part;
            if word == "end" {
                self.answer = Some(answer);
                return serde_json::from_slice(&BASE64_STANDARD.decode(text.replace('_', "/")).ok()?).ok();
            }
            answer.send(json!({})).ok()?;
        }
        None
    }
}
