use super::render_failed;
use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "fails-as-dependency",
    severity: Severity::Warning,
    meaning: "\
The chart renders alone, and not as a dependency of another chart. Helm then
adds the key `global` to its values, and its templates lie under another path.",
    advice: "\
Allow `global` in values.schema.json. Include a template file by
`$.Template.BasePath`, and not by a path that is written out.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::FailsAsDependency(failure) = fact else { return Vec::new() };
    let fault = render_failed::fault(failure).retold(RULE, "as a dependency of another chart");
    let fault = match fault.file {
        Some(_) => fault.fix("make the template independent of the chart's path, and of a `global` among its values"),
        None => Fault {
            file: Some("values.schema.json".to_owned()),
            ..fault.fix("allow the key `global`, which Helm adds")
        },
    };
    vec![fault]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_failure_with_no_template_is_the_schemas() {
        let mut failure = recorded("nil-pointer.helm4").render;
        assert!(advises(&only_fault(check, Fact::FailsAsDependency(failure.clone())), "template"));
        failure.file = None;
        assert!(advises(&only_fault(check, Fact::FailsAsDependency(failure)), "allow the key `global`"));
    }
}
