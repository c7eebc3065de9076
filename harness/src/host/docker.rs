//! The Docker engine, through the `docker` program.

use std::time::Duration;

use serde_json::Value;

use super::command::Command;
use crate::model::error::{Error, Result};
use crate::model::last_lines;
use crate::model::object::Json;

pub const QUICK: Duration = Duration::from_mins(1);

pub fn docker<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("docker").args(arguments)
}

pub async fn has_image(reference: &str) -> Result<bool> {
    Ok(docker(["image", "inspect", "--format={{.Id}}", "--", reference]).output(QUICK).await?.end.is_success())
}

pub struct Engine {
    pub version: String,
    pub cgroup: u8,
}

impl Engine {
    pub async fn inspect() -> Result<Self> {
        let help = "install or start Docker, or use --backend process";
        if which::which("docker").is_err() {
            return Err(Error::environment("there is no Docker engine: `docker` is not on PATH").help(help));
        }
        let output = docker(["info", "--format={{json .}}"]).output(QUICK).await?;
        let info: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        match info.text("/ServerVersion") {
            "" => {
                let said = info.pointer("/ServerErrors/0").and_then(Value::as_str).unwrap_or(&output.stderr);
                Err(Error::environment("there is no Docker engine: it does not answer")
                    .evidence(last_lines(said))
                    .help(help))
            }
            version => {
                Ok(Self { version: version.to_owned(), cgroup: if info["CgroupVersion"] == "2" { 2 } else { 1 } })
            }
        }
    }
}
