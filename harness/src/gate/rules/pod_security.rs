use super::shared::prelude::*;

pub const RULE: Rule = Rule {
    id: "pod-security",
    severity: Severity::Warning,
    meaning: "\
The chart's workloads meet the restricted Pod Security level, and a hook does
not. In a namespace that enforces the level, the hook gets no pod and Helm
times out. The server's own admission is asked, from 1.23 on. Tests are left
out.",
    advice: "\
Give the hook the workloads' `securityContext`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    let Fact::HookNotRestricted(hook, words) = fact else { return Vec::new() };
    let field = if hook.kind == "Pod" { "spec" } else { "spec.template.spec" };
    let fault = Fault::new(RULE, format!("the workloads meet the restricted level, and this hook {words}"));
    vec![fault.about(Some(hook.clone())).field(field).fix("give the hook the workloads' `securityContext`")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn it_quotes_the_server_about_the_hook() {
        let hook = ObjectId::named("Job", "migrate");
        let fault = only_fault(check, Fact::HookNotRestricted(hook.clone(), "would violate PodSecurity".to_owned()));
        assert!(fault.object() == Some(&hook) && fault.message.ends_with("this hook would violate PodSecurity"));
    }
}
