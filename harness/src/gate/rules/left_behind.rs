use super::shared::prelude::*;
use crate::helm::failure::Obstacle;
use crate::model::list;

pub const RULE: Rule = Rule {
    id: "left-behind",
    severity: Severity::Error,
    meaning: "\
After a sound install, what the uninstall leaves does harm. A webhook or an
APIService with nothing behind it, or an admission policy without its
parameters, makes the server reject other people's objects. Or the same install
then fails under the same name and namespace. Helm never removes a hook at an
uninstall, nor an object with `helm.sh/resource-policy: keep`. Leftovers that
do no harm give no finding.",
    advice: "\
Make it an ordinary object, or remove it in a `pre-delete` hook. Give other
hooks `helm.sh/hook-delete-policy: before-hook-creation`.",
};

pub fn check(fact: &Fact, _: &Context) -> Vec<Fault> {
    vec![match fact {
        Fact::CallerLeftBehind(LeftCaller { caller, harm }) => {
            Fault::new(RULE, format!("it outlives the uninstall and what it relies on does not, so {harm}"))
                .on(caller)
                .fix("make it an ordinary object that Helm removes, or delete it in a `pre-delete` hook")
        }
        Fact::ReinstallFailed(failure, left) => {
            let named = left.iter().find(|own| failure.mentions(own));
            let culprits = named.map_or_else(|| list(left), ToString::to_string);
            Fault::new(
                RULE,
                format!("the uninstall leaves {culprits}, and the same install then fails: {}", failure.summary()),
            )
            .about(named.or(left.first()).cloned())
            .fix(if failure.obstacle == Some(Obstacle::AlreadyExists) {
                "give the hook `helm.sh/hook-delete-policy: before-hook-creation`"
            } else {
                "let the templates take over what is kept, as through `lookup`"
            })
        }
        _ => return Vec::new(),
    }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::rules::shared::testing::*;

    #[test]
    fn a_failed_reinstall_is_put_down_to_the_leftover_that_helm_names() {
        let failure = recorded("immutable-job.helm3");
        let named = failure.objects.first().unwrap().clone();
        let fault =
            only_fault(check, Fact::ReinstallFailed(failure, vec![ObjectId::named("Secret", "kept"), named.clone()]));
        assert!(fault.object() == Some(&named) && !fault.message.contains("kept"));
    }
}
