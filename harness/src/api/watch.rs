//! Follows a collection as it changes.

use std::time::Duration;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::io::AsyncBufReadExt;
use tokio_util::io::StreamReader;

use super::client::Api;
use super::request::Request;
use crate::model::error::Result;
use crate::model::object::Json;

impl Api {
    /// Hands every object that is there to `handle`, and then each new state of one. Deletions are left out. After any
    /// trouble, a restart of the server included, it starts over and so sees every object again.
    pub async fn follow<F>(&self, collection: &str, at_once: usize, handle: impl Fn(Value) -> F)
    where
        F: Future<Output = Result<()>>,
    {
        const BEFORE_ANOTHER_TRY: Duration = Duration::from_millis(100);
        loop {
            // Without a version the server waits for its cache to be up to date, which an old etcd cannot confirm.
            if let Ok(objects) = self.watch(Request::get(collection).query("resourceVersion", "0")).await {
                let _ = objects.map(Ok).try_for_each_concurrent(at_once, &handle).await;
            }
            tokio::time::sleep(BEFORE_ANOTHER_TRY).await;
        }
    }

    /// Each state that one object has had after a resource version, and then each new one.
    pub async fn changes_since(
        &self,
        collection: &str,
        name: &str,
        version: &str,
    ) -> Result<impl Stream<Item = Value> + use<>> {
        let only = format!("metadata.name={name}");
        self.watch(Request::get(collection).query("fieldSelector", &only).query("resourceVersion", version)).await
    }

    async fn watch(&self, list: Request) -> Result<impl Stream<Item = Value> + use<>> {
        let body = self.open(&list.query("watch", "true")).await?.into_body();
        let lines = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other)).lines();
        let events = stream::unfold(lines, async |mut lines| {
            let event: Value = serde_json::from_str(&lines.next_line().await.ok()??).ok()?;
            Some((event, lines))
        });
        let state = async |mut event: Value| {
            ["ADDED", "MODIFIED"].contains(&event.text("/type")).then(|| event["object"].take())
        };
        Ok(events.filter_map(state))
    }
}
