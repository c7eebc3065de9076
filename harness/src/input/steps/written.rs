//! What the reader of each kind of step is given.

use std::path::PathBuf;

use crate::input::fields::Fields;
use crate::input::node::Node;
use crate::input::variables::Variables;
use crate::model::error::Result;
use crate::model::version::K8s;

/// The case that steps are read for.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub variables: &'a Variables,
    pub case: Option<&'a str>,
    pub cases: &'a [&'a str],
    pub profiles: &'a [&'a str],
    /// Those of the matrix.
    pub versions: &'a [K8s],
    /// Whether a step is part of the snapshot, unless it says otherwise.
    pub is_recorded: bool,
    /// The files through which these steps are included.
    pub included_by: &'a [PathBuf],
}

impl Scope<'_> {
    /// Whether a step or an expectation, by its `case` key, is for this case.
    pub(super) fn includes(&self, fields: &Fields) -> Result<bool> {
        let named = fields.each("case", |name| name.one_of("case", self.cases))?;
        Ok(named.is_empty() || named.iter().any(|name| Some(name.as_str()) == self.case))
    }
}

/// A step as it is written: the value of its key, and the options beside it.
pub(super) struct Written<'a> {
    pub value: &'a Node,
    pub options: Fields<'a>,
    pub scope: &'a Scope<'a>,
}
