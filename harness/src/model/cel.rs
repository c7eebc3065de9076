//! Expressions in CEL, with the extensions that Kubernetes turns on, and its quantities.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use cel::extractors::This;
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, extensions};
use serde_json::Value;

use super::quantity;

/// The names that a step binds, which no saved value can take.
pub const BOUND: [&str; 5] = ["self", "objects", "stdout", "stderr", "exitCode"];

/// Values by the names under which an expression reads them.
pub type Bindings = BTreeMap<String, Value>;

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    parsed: IdedExpr,
}

/// Why an expression has no value.
#[derive(Debug, PartialEq, Eq)]
pub enum Unevaluated {
    /// It names a variable or a function that does not exist, which no waiting will change.
    Undeclared(String),
    Other(String),
}

impl Display for Unevaluated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Undeclared(name) => write!(f, "there is no variable or function `{name}`"),
            Self::Other(cause) => f.write_str(cause),
        }
    }
}

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    use extensions::{encoders, lists, network, sets, strings, two_var_comprehensions};
    let mut environment = Env::stdlib();
    for extension in [encoders, lists, network, sets, strings, two_var_comprehensions] {
        environment.add_extension(extension).expect("each extension is added once");
    }
    environment.into()
});

/// A quantity is a `double` here, so that it can also be compared and added with the usual operators.
fn context() -> Result<Context<'static, 'static>, DeclarationError> {
    let mut context = Context::with_env(ENVIRONMENT.clone());
    context.add_function("quantity", |text: Arc<String>| {
        let amount = quantity::nanos(&text).map(|nanos| nanos as f64 / 1e9);
        amount.ok_or_else(|| ExecutionError::function_error("quantity", "this is no quantity"))
    })?;
    context.add_function("isGreaterThan", |This(own): This<f64>, other: f64| own > other)?;
    context.add_function("isLessThan", |This(own): This<f64>, other: f64| own < other)?;
    Ok(context)
}

impl Expression {
    /// `own` stands for `self`.
    pub fn value(&self, bindings: &Bindings, own: &Value) -> Result<Value, Unevaluated> {
        let (mut context, used) = (context().expect("each function is declared once"), self.parsed.references());
        let all = bindings.iter().map(|(name, value)| (name.as_str(), value)).chain([("self", own)]);
        for (name, value) in all.filter(|(name, _)| used.has_variable(name)) {
            context.add_variable_from_value(name, from_json(value));
        }
        match context.resolve(&self.parsed) {
            Ok(value) => value.json().map_err(|_| Unevaluated::Other("its value cannot be written as JSON".to_owned())),
            Err(ExecutionError::UndeclaredReference(name)) => Err(Unevaluated::Undeclared(name.to_string())),
            Err(ExecutionError::NoSuchKey(key)) => {
                Err(Unevaluated::Other(format!("there is no key `{key}`; where it may be missing, ask with has()")))
            }
            // The library's other errors quote their operands, which may be parts of a Secret.
            Err(ExecutionError::FunctionError { function, .. }) => {
                Err(Unevaluated::Other(format!("{function}() does not take its arguments")))
            }
            Err(_) => Err(Unevaluated::Other("an operator or an index does not fit its operands".to_owned())),
        }
    }

    pub fn holds(&self, bindings: &Bindings, own: &Value) -> Result<bool, Unevaluated> {
        self.value(bindings, own)?
            .as_bool()
            .ok_or_else(|| Unevaluated::Other("it is neither true nor false".to_owned()))
    }
}

/// The first of these that does not hold, and why.
pub fn first_unmet<'e>(all: &'e [Expression], bindings: &Bindings, own: &Value) -> Option<Unmet<'e>> {
    all.iter().find_map(|expression| match expression.holds(bindings, own) {
        Ok(true) => None,
        other => Some(Unmet { expression, cause: other.err() }),
    })
}

pub struct Unmet<'e> {
    pub expression: &'e Expression,
    /// None where it is plainly false.
    pub cause: Option<Unevaluated>,
}

impl Display for Unmet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.cause {
            None => write!(f, "`{}` is false", self.expression),
            Some(cause) => write!(f, "`{}` cannot be evaluated: {cause}", self.expression),
        }
    }
}

/// A whole number is an `int`, as in Kubernetes. Through serde it would be a `uint`, to which `1` cannot be added.
fn from_json(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => (*truth).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => Vec::from_iter(items.iter().map(from_json)).into(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), from_json(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The library recurses for each bracket and each operator, with frames that soon fill a stack.
        const MOST_BRACKETS: usize = 30;
        const MOST_OPERATORS: usize = 100;
        let count = |signs: &str| text.matches(|c| signs.contains(c)).count();
        if count("([{") > MOST_BRACKETS || count("+-*/%<>=!.?") > MOST_OPERATORS {
            return Err("this expression is too long; give `cel` a list of shorter ones".to_owned());
        }
        let parsed = ENVIRONMENT.parser().parse(text).map_err(|failure| {
            let first = failure.errors.first().map(|error| error.msg.split(" expecting ").next().unwrap_or_default());
            format!("this is not CEL: {}", first.unwrap_or_default())
        })?;
        Ok(Self { text: text.trim().to_owned(), parsed })
    }
}

impl Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn holds(text: &str) -> Result<bool, Unevaluated> {
        let own =
            json!({ "spec": { "replicas": 2, "memory": "1Gi", "ports": [80, 443] }, "data": { "key": "hunter2" } });
        text.parse::<Expression>().unwrap().holds(&[("LIMIT".to_owned(), json!(3))].into(), &own)
    }

    #[test]
    fn it_reads_an_object_as_kubernetes_does() {
        for text in [
            "self.spec.replicas + 1 == LIMIT",
            "self.spec.ports.all(port, port >= 80) && size(self.spec.ports) == 2",
            "quantity(self.spec.memory).isGreaterThan(quantity('500Mi'))",
            "!has(self.status) && self.?status.ready.orValue(0) == 0",
            "self.data['key'].upperAscii().startsWith('HUNT') && self.data.key.matches('^h.*2$')",
            "self.status.ready == 1 || true",
            "string(base64.decode('aGk=')) == 'hi' && self.spec.ports.all(at, port, port > at)",
        ] {
            assert_eq!(holds(text), Ok(true), "{text}");
        }
        assert_eq!(holds("self.spec.replicas > LIMIT"), Ok(false));
    }

    #[test]
    fn a_slip_is_never_true_and_quotes_no_value() {
        assert_eq!(holds("slef.spec.replicas == 2"), Err(Unevaluated::Undeclared("slef".to_owned())));
        for text in ["self.spec.replcas != 2", "self.data.key", "self.data.key + 1 == 2", "int(self.data.key) == 1"] {
            assert!(!holds(text).unwrap_err().to_string().contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn broken_text_is_an_error() {
        for text in ["", "1 +", "self.", "a b", "'open", "has(1)", "{", "a.all(1, 2)", "é", "a ? b", "[,", "!"] {
            assert!(text.parse::<Expression>().unwrap_err().starts_with("this is not CEL"), "{text}");
        }
        for text in ["(".repeat(500), "1 + ".repeat(5000)] {
            assert!(text.parse::<Expression>().unwrap_err().contains("too long"));
        }
    }
}
