//! Downloads with retries and a checksum, through the proxy that the environment names.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use reqwest::{Client, Response, StatusCode, Url};
use ring::digest;

use super::source::without_credentials;
use crate::host::hex;
use crate::model::error::{Context, Error, with_causes};
use crate::model::event::Task;

const PAUSES: [Duration; 3] = [Duration::from_millis(200), Duration::from_millis(800), Duration::from_secs(2)];

pub enum Failure {
    /// The site does not have it.
    NotFound(String),
    /// The site said no, and would again.
    Refused(String),
    /// Another try may do better.
    Passing(String),
    /// The fault is on this machine, so no other source would help.
    Local(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Local(error)
    }
}

pub struct Downloader(Client);

impl Downloader {
    pub fn new() -> Result<Self, Error> {
        let client = Client::builder()
            .user_agent(concat!("kubecompat/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(30));
        client.build().map(Self).context("set up downloads")
    }

    pub async fn text(&self, url: &Url) -> Result<String, Failure> {
        retry(|| async { self.open(url).await?.text().await.map_err(|error| broken(url, error)) }).await
    }

    pub async fn file(&self, url: &Url, checksum: &str, target: &Path, task: &Task) -> Result<(), Failure> {
        retry(|| async {
            let mut response = self.open(url).await?;
            let mut file = File::create(target).context(format_args!("write {}", target.display()))?;
            let (mut hash, mut bytes, total) = (digest::Context::new(&digest::SHA256), 0, response.content_length());
            while let Some(chunk) = response.chunk().await.map_err(|error| broken(url, error))? {
                file.write_all(&chunk).context(format_args!("write {}", target.display()))?;
                hash.update(&chunk);
                bytes += chunk.len() as u64;
                task.downloaded(bytes, total);
            }
            let found = hex(hash.finish().as_ref());
            if found.eq_ignore_ascii_case(checksum) {
                return Ok(());
            }
            Err(Failure::Passing(format!(
                "{} has the checksum {found}, not the published {checksum}",
                without_credentials(url)
            )))
        })
        .await
    }

    async fn open(&self, url: &Url) -> Result<Response, Failure> {
        let response = self.0.get(url.clone()).send().await.map_err(|error| broken(url, error))?;
        let answer = format!("{} answers {}", without_credentials(url), response.status());
        match response.status() {
            StatusCode::OK => Ok(response),
            StatusCode::NOT_FOUND => Err(Failure::NotFound(answer)),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Err(Failure::Passing(answer)),
            status if status.is_server_error() => Err(Failure::Passing(answer)),
            _ => Err(Failure::Refused(answer)),
        }
    }
}

fn broken(url: &Url, error: reqwest::Error) -> Failure {
    Failure::Passing(format!("cannot download {}: {}", without_credentials(url), with_causes(&error.without_url())))
}

async fn retry<T, F: Future<Output = Result<T, Failure>>>(attempt: impl Fn() -> F) -> Result<T, Failure> {
    for pause in PAUSES {
        match attempt().await {
            Err(Failure::Passing(_)) => tokio::time::sleep(pause).await,
            settled => return settled,
        }
    }
    attempt().await
}
