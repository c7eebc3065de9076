use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "release-name-too-long",
    severity: Severity::Warning,
    meaning: "\
Helm allows a release name of up to 53 characters, and with such a name the
server rejects an object, or two objects get the same name. The finding gives
the longest name that works. Tools that build the name from a team, an
environment or a branch reach that length easily.",
    advice: "\
Cut the name before the suffix is added, and leave room for the suffix. Renaming
an object replaces it at the next upgrade, so cut only names that are too long.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::LongestReleaseName(longest, trouble) = fact else { return Vec::new() };
    let (rendered, field, words) = match trouble {
        NameTrouble::Twin(rendered) => (rendered, "metadata.name", "two objects are cut to this same name"),
        NameTrouble::Rejected(DryRun { rendered, answers, .. }) => {
            let Create::Rejected(refusal, _) = &answers.create else { return Vec::new() };
            let first = refusal.causes.iter().min_by_key(|cause| &cause.field);
            (
                rendered,
                first.map_or("", |cause| &cause.field),
                first.map_or(refusal.message.as_str(), |cause| &cause.message),
            )
        }
    };
    let fault = Fault::new(
        RULE,
        format!("the longest release name that works has {longest} characters; with one more: {words}"),
    );
    vec![
        fault
            .on(&rendered.object)
            .field(field)
            .fix("cut the name with `trunc` before its suffix is added, and leave room for that"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_says_the_longest_name_that_works() {
        let rejected =
            answered(deployment(), Answers::new(Create::Rejected(refusal("too long", &["metadata.name"]), None)));
        let fault = only_fault(check, Fact::LongestReleaseName(24, NameTrouble::Rejected(rejected)));
        assert!(fault.message.contains("has 24 characters") && fault.field.as_deref() == Some("metadata.name"));
    }
}
