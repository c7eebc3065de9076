//! Who sends a write, and what follows it.

use serde_json::{Value, json};

use super::target::Target;
use crate::api::{PatchType, Request, Response};
use crate::engine::session::Session;
use crate::engine::{barrier, settle};
use crate::model::compare::{self, ChangeKind};
use crate::model::error::{Error, Result};
use crate::model::object::Json;
use crate::model::observation::{Answer, Exchange, Written};
use crate::model::path::FieldPath;

pub const UNSUPPORTED_MEDIA_TYPE: u16 = 415;

/// Sends requests as one user, for good or as dry runs.
pub struct Writer<'a> {
    pub session: &'a Session<'a>,
    dry_run: bool,
    is_strict: bool,
    user: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn as_administrator(session: &'a Session<'a>) -> Self {
        Self::as_user(session, None)
    }

    pub fn as_user(session: &'a Session<'a>, user: Option<String>) -> Self {
        Self { session, dry_run: false, is_strict: false, user }
    }

    pub fn dry(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        let request = if self.is_strict { request.query("fieldValidation", "Strict") } else { request };
        self.session.api().send(request.dry_run(self.dry_run).impersonating(self.user.as_deref())).await
    }

    /// The object as it is now, where it can be read.
    pub async fn current(&self, path: &str) -> Result<Option<Value>> {
        let response = self.session.api().send(Request::get(path)).await?;
        // An object that may not be read would pass for a new one, and be removed as ours in the end. On our own
        // cluster that does no harm, and where a conversion webhook fails the read, the write's refusal is the result.
        let is_known = response.is_success() || response.code == 404;
        if response.code == 403 || (!is_known && !self.session.cluster().capabilities.is_disposable) {
            return Err(Error::environment(format!("cannot read {path}")).evidence(response.message()));
        }
        Ok(response.is_success().then_some(response.body))
    }

    /// Sends a patch that holds only for the state `before`, so that what a controller writes meanwhile cannot pass
    /// for its effect. Gives None where the object has moved on.
    pub async fn patch(
        &self,
        path: &str,
        patch_type: PatchType,
        mut patch: Value,
        before: Option<&Value>,
    ) -> Result<Option<Response>> {
        let version = before.map(|before| before.text("/metadata/resourceVersion"));
        let guard = version.filter(|version| !version.is_empty() && patch["metadata"]["resourceVersion"].is_null());
        if let Some(version) = guard {
            patch.set(&["metadata", "resourceVersion"], version);
        }
        let response = self.send(Request::patch(path, patch_type, &patch)).await?;
        let overtaken = guard.is_some() && response.code == 409 && response.message().contains("has been modified");
        Ok((!overtaken).then_some(response))
    }

    /// The exchange for a create or an update.
    pub async fn written(
        &self,
        target: &Target,
        response: Response,
        sent: Value,
        before: Option<Value>,
        subresource: Option<&str>,
    ) -> Result<Exchange> {
        let is_stored = before.is_some() || !self.dry_run;
        let unknown_zeroes = if response.is_success() && subresource.is_none() {
            self.unknown_zeroes(target, &sent, &response.body, is_stored).await?
        } else {
            Vec::new()
        };
        let with_status = subresource == Some("status");
        Ok(target.exchange(response, |stored| {
            Answer::Written(Written { sent, before, stored, unknown_zeroes, with_status })
        }))
    }

    /// `hostNetwork: false` vanishes harmlessly, while `hostUsers: false` vanishes where the server lacks the field.
    /// A dry run with another value tells them apart: only a field that the server knows comes back, or is refused.
    async fn unknown_zeroes(
        &self,
        target: &Target,
        sent: &Value,
        stored: &Value,
        is_stored: bool,
    ) -> Result<Vec<FieldPath>> {
        let vanished = compare::changes(sent, stored)
            .into_iter()
            .filter(|change| matches!(change.kind, ChangeKind::ZeroOmitted(_)));
        let is_content = |path: &FieldPath| !matches!(path.keys().next(), Some("status" | "stringData" | "metadata"));
        let paths: Vec<FieldPath> = vanished.map(|change| change.path).filter(is_content).collect();
        let existing = is_stored.then(|| target.resource.path(&target.namespace, stored.name()));
        if paths.is_empty() {
            return Ok(paths);
        }
        if let Some(unknown) = self.probe(target, sent, existing.as_deref(), &paths).await? {
            return Ok(unknown);
        }
        let mut unknown = Vec::new();
        for path in paths.chunks(1).filter(|_| paths.len() > 1) {
            unknown.extend(self.probe(target, sent, existing.as_deref(), path).await?.unwrap_or_default());
        }
        Ok(unknown)
    }

    /// Those of the fields that are dropped with a value that is not zero. None where the server refuses the probe.
    async fn probe(
        &self,
        target: &Target,
        sent: &Value,
        existing: Option<&str>,
        paths: &[FieldPath],
    ) -> Result<Option<Vec<FieldPath>>> {
        let mut probe = sent.clone();
        for path in paths {
            if let Some(value) = probe.pointer_mut(&path.pointer()) {
                *value = match value {
                    Value::Bool(_) => json!(true),
                    Value::Number(_) => json!(1),
                    _ => json!("probe"),
                };
            }
        }
        let send = async |patch_type: PatchType| {
            let request = match existing {
                Some(path) => Request::patch(path, patch_type, &probe),
                None => Request::create(target.collection(), &probe),
            };
            self.session.api().send(request.dry_run(true).into_probe()).await
        };
        let mut response = send(PatchType::Strategic).await?;
        if response.code == UNSUPPORTED_MEDIA_TYPE {
            response = send(PatchType::Merge).await?;
        }
        let dropped = compare::changes(&probe, &response.body)
            .into_iter()
            .filter(|change| matches!(change.kind, ChangeKind::Removed(_)));
        Ok(response
            .is_success()
            .then(|| dropped.map(|change| change.path).filter(|path| paths.contains(path)).collect()))
    }

    pub async fn settle(&self, target: &Target, answer: &Answer) -> Result<()> {
        match answer {
            _ if self.dry_run => return Ok(()),
            Answer::Written(Written { before, stored, .. }) => {
                self.session.note_stored(&target.resource, stored, before.is_none(), &target.object)?;
                settle::after_write(self.session.cluster(), &target.resource, stored).await?;
            }
            Answer::Deleted => {}
            _ => return Ok(()),
        }
        if target.resource.group() == barrier::ADMISSION_GROUP {
            barrier::admission(self.session.cluster(), [target.resource.kind.as_str()]).await?;
        }
        Ok(())
    }
}
