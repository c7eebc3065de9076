//! Follows a collection as it changes.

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
    /// Every object that is there, and then each new state of one, until the server ends the watch. Deletions are
    /// left out.
    pub async fn watch(&self, collection: &str) -> Result<impl Stream<Item = Value> + use<>> {
        // Without a version the server waits for its cache to be up to date, which an old etcd cannot confirm.
        self.follow(Request::get(collection).query("resourceVersion", "0")).await
    }

    /// Each state that one object has had after a resource version, and then each new one.
    pub async fn changes_since(
        &self,
        collection: &str,
        name: &str,
        version: &str,
    ) -> Result<impl Stream<Item = Value> + use<>> {
        let only = format!("metadata.name={name}");
        self.follow(Request::get(collection).query("fieldSelector", &only).query("resourceVersion", version)).await
    }

    async fn follow(&self, list: Request) -> Result<impl Stream<Item = Value> + use<>> {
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
