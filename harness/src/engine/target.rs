//! Finds where one of a step's objects belongs on the server.

use serde_json::Value;

use crate::api::{Resource, Response};
use crate::engine::session::Session;
use crate::model::error::{Error, Result};
use crate::model::object::{Json, ObjectRef};
use crate::model::observation::ReadBack;
use crate::model::observation::{Answer, Exchange};

/// An object of a kind that the server serves.
pub struct Target {
    /// With the job's variables filled in.
    pub object: Value,
    pub resource: Resource,
    pub namespace: String,
    pub reference: ObjectRef,
}

impl Target {
    /// Where the kind is not served, gives only the object's name.
    pub async fn locate(session: &Session<'_>, object: &Value) -> Result<Result<Self, ObjectRef>> {
        Self::as_written(session, session.fill(object)).await
    }

    /// For a chart's object, in which `${NAMESPACE}` is the chart's own text.
    pub async fn as_written(session: &Session<'_>, object: Value) -> Result<Result<Self, ObjectRef>> {
        let mut reference = ObjectRef::of(&object);
        let namespace = reference.namespace.clone().unwrap_or_else(|| session.namespace.clone());
        reference.namespace.take_if(|namespace| *namespace == session.namespace);
        let Some(resource) = session.api().resource(&reference.api_version, &reference.kind).await? else {
            return Ok(Err(reference));
        };
        reference.namespace.take_if(|_| !resource.namespaced);
        Ok(Ok(Self { object, resource, namespace, reference }))
    }

    /// The object as kubectl sends it, with its namespace filled in. Webhooks read the namespace from there.
    pub fn body(&self) -> Value {
        let mut object = self.object.clone();
        if self.resource.namespaced {
            object.set(&["metadata", "namespace"], self.namespace.as_str());
        } else {
            object.remove("/metadata", "namespace");
        }
        object
    }

    pub fn collection(&self) -> String {
        self.resource.collection(&self.namespace)
    }

    pub fn path(&self, subresource: Option<&str>) -> String {
        self.resource.subresource_path(&self.namespace, self.object.name(), subresource)
    }

    /// Only a 404 means that an object is absent. A server that is well answers 5xx where a conversion webhook fails.
    pub fn read_back(&self, response: Response) -> Result<ReadBack> {
        match response.code {
            200..300 => Ok(ReadBack::Found(response.body)),
            404 => Ok(ReadBack::Absent),
            500.. => Ok(ReadBack::Unreadable(response.refusal())),
            _ => Err(Error::environment(format!("cannot read {}", self.reference)).evidence(response.message())),
        }
    }

    /// The exchange that a response makes. `accepted` reads the body of a successful one.
    pub fn exchange(&self, response: Response, accepted: impl FnOnce(Value) -> Answer) -> Exchange {
        let answer = if response.is_success() { accepted(response.body) } else { Answer::Refused(response.refusal()) };
        Exchange { target: self.reference.clone(), warnings: response.warnings, answer }
    }
}

pub fn not_served(target: ObjectRef) -> Exchange {
    Exchange { target, warnings: Vec::new(), answer: Answer::NotServed }
}
