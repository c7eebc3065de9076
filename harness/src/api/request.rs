//! One request to an API server.

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

/// The name under which the server files the fields that steps write.
const FIELD_MANAGER: &str = "kubecompat";
/// Marks the runner's own writes, in reviews and in the audit log, so that they stay out of transcripts.
pub const PROBE_MANAGER: &str = "kubecompat-probe";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PatchType {
    Merge,
    Strategic,
    Apply,
}

#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Request {
    pub fn get(path: impl Into<String>) -> Self {
        Self { method: Method::GET, path: path.into(), query: Vec::new(), headers: Vec::new(), body: Vec::new() }
    }

    fn with_body(method: Method, path: impl Into<String>, content_type: &str, body: &Value) -> Self {
        Self { method, body: body.to_string().into_bytes(), ..Self::get(path) }.header("content-type", content_type)
    }

    pub fn create(path: impl Into<String>, object: &Value) -> Self {
        Self::with_body(Method::POST, path, "application/json", object)
    }

    pub fn replace(path: impl Into<String>, object: &Value) -> Self {
        Self::with_body(Method::PUT, path, "application/json", object)
    }

    pub fn patch(path: impl Into<String>, patch_type: PatchType, patch: &Value) -> Self {
        let request = |content_type: &str| Self::with_body(Method::PATCH, path, content_type, patch);
        match patch_type {
            PatchType::Merge => request("application/merge-patch+json"),
            PatchType::Strategic => request("application/strategic-merge-patch+json"),
            PatchType::Apply => request("application/apply-patch+yaml").query("fieldManager", FIELD_MANAGER),
        }
    }

    /// Dependents go in the background, as with kubectl.
    pub fn delete(path: impl Into<String>) -> Self {
        Self { method: Method::DELETE, ..Self::get(path) }.query("propagationPolicy", "Background")
    }

    /// Is refused where another object has taken the name.
    pub fn delete_exactly(path: impl Into<String>, uid: &str, grace: Option<u32>) -> Self {
        let options =
            json!({ "preconditions": { "uid": uid }, "propagationPolicy": "Background", "gracePeriodSeconds": grace });
        Self::with_body(Method::DELETE, path, "application/json", &options)
    }

    pub fn delete_without_grace(path: impl Into<String>) -> Self {
        Self::delete(path).query("gracePeriodSeconds", "0")
    }

    pub fn drop_finalizers(path: impl Into<String>) -> Self {
        Self::patch(path, PatchType::Merge, &json!({ "metadata": { "finalizers": null } }))
    }

    pub fn query(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.query.push((name, value.into()));
        self
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn dry_run(self, dry_run: bool) -> Self {
        if dry_run { self.query("dryRun", "All") } else { self }
    }

    pub fn into_probe(self) -> Self {
        self.query("fieldManager", PROBE_MANAGER)
    }

    pub fn impersonating(self, user: Option<&str>) -> Self {
        user.into_iter().fold(self, |request, user| request.header("impersonate-user", user))
    }

    pub(super) fn to_http(&self) -> http::Result<http::Request<Vec<u8>>> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let uri = if query.is_empty() {
            self.path.clone()
        } else {
            format!("{}{}{query}", self.path, if self.path.contains('?') { '&' } else { '?' })
        };
        // The server takes the field manager's name from the user agent.
        let request = http::Request::builder().method(&self.method).uri(uri).header("user-agent", FIELD_MANAGER);
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).body(self.body.clone())
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}

/// A user's name for something, as one part of a path whatever it holds.
pub fn segment(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b':').remove(b'_');
    utf8_percent_encode(name, ESCAPED).to_string()
}
