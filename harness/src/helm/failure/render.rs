//! A failure that came before Helm sent anything.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

/// Why a chart gave no objects.
#[derive(Clone, Debug)]
pub struct RenderFailure {
    pub cause: RenderCause,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<usize>,
    /// For broken YAML: the document as it was rendered, and the line of it that does not parse.
    pub output: Option<(String, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RenderCause {
    /// `required`, `fail` or the values schema.
    OnPurpose,
    KubeVersion,
    BrokenYaml,
    /// Other values may get past it, as they would a nil pointer.
    BrokenTemplate,
    /// No values would.
    Mistake,
}

impl RenderFailure {
    /// Tells a mistake from a lack of values. `defines` says whether the chart or a dependency has a named template.
    pub fn diagnosed(mut self, defines: impl Fn(&str) -> bool) -> Self {
        static UNDEFINED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"at <([^>]*)>:[^<]*(?:no template "([^"]+)" associated|template "([^"]+)" not defined)"#)
        });
        // The dot is something else within `range` and `with`, and Helm's own objects have fixed fields.
        static NO_SUCH_FIELD: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"can't evaluate field (Values|Release|Chart|Capabilities|Files|Template) in type|at <\$?\.(Chart|Capabilities|Files)\.[^>]*>:\s+can't evaluate field|wrong number of args for",
            )
        });
        let is_undefined = UNDEFINED.captures(&self.message).is_some_and(|found| {
            let name = found.get(2).or(found.get(3)).map_or("", |name| name.as_str());
            let is_spelt_out =
                found[1].contains(name) || found[1].contains("Template.BasePath") || found[1].contains("...");
            is_spelt_out && !found[1].contains(".Values") && !defines(name)
        });
        if self.cause == RenderCause::BrokenTemplate && (is_undefined || NO_SUCH_FIELD.is_match(&self.message)) {
            self.cause = RenderCause::Mistake;
        }
        self
    }

    pub fn may_only_lack_values(&self) -> bool {
        !matches!(self.cause, RenderCause::BrokenYaml | RenderCause::Mistake)
    }

    /// The expression that Helm stopped at, if the cause is that some value is nil.
    pub fn nil_expression(&self) -> Option<&str> {
        let (expression, cause) = self.message.rsplit_once(" at <")?.1.split_once(">:")?;
        ["nil", "invalid value", "got interface {}", "zero Value"]
            .iter()
            .any(|sign| cause.contains(sign))
            .then_some(expression)
    }

    /// The line at which the YAML parser gave up. It counts from the start of the rendered document.
    pub fn rendered_line(&self) -> Option<usize> {
        let (_, rest) = self.message.split_once("yaml: line ").filter(|_| self.cause == RenderCause::BrokenYaml)?;
        rest.split(':').next()?.parse().ok()
    }

    pub(super) fn read(error: &str) -> Self {
        // Under `--debug` a stack trace follows.
        let lines = error.lines().take_while(|line| !line.contains("[debug]") && !line.starts_with("Use --debug"));
        let message = lines.collect::<Vec<_>>().join("\n").trim().to_owned();
        let cause = match () {
            () if message.contains("chart requires kubeVersion") => RenderCause::KubeVersion,
            () if ["execution error at", "values don't meet"].iter().any(|sign| message.contains(sign)) => {
                RenderCause::OnPurpose
            }
            () if message.contains("YAML parse error") => RenderCause::BrokenYaml,
            () => RenderCause::BrokenTemplate,
        };
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"[^ :(/"]+/((?:charts/[^ :]+/)?templates/[^ :)"]+)(?::([0-9]+))?"#));
        let place = PLACE.captures(&message);
        let (file, line) = place.map_or((None, None), |place| {
            (Some(place[1].to_owned()), place.get(2).and_then(|line| line.as_str().parse().ok()))
        });
        Self { cause, message, file, line, output: None }
    }
}
