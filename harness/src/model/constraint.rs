//! A chart's `kubeVersion`, read to choose and to skip whole minors. Whether a patch is refused is left to Helm.

use std::sync::LazyLock;

use regex::Regex;

use super::version::Minor;

static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(>=|=>|<=|=<|!=|~>|[<>=~^])? *v?([0-9xX*.]+)(?:[-+][0-9A-Za-z.+-]+)?";
    Regex::new(pattern).expect("a built-in pattern is valid")
});

/// Whether any patch of a minor satisfies the constraint. One that cannot be read admits everything.
pub fn admits(constraint: &str, minor: Minor) -> bool {
    constraint.split("||").any(|terms| {
        let terms = terms.split_once(" - ").map_or(terms.to_owned(), |(low, high)| format!(">={low} <={high}"));
        (0..40).any(|patch| {
            TERM.captures_iter(&terms)
                .all(|term| holds(term.get(1).map_or("", |sign| sign.as_str()), &term[2], [1, minor.0, patch]))
        })
    })
}

/// A bound's missing numbers and wildcards match anything.
fn holds(operator: &str, bound: &str, version: [u32; 3]) -> bool {
    let bound: Vec<u32> = bound.split('.').take(3).map_while(|number| number.parse().ok()).collect();
    let order = version[..bound.len()].cmp(&bound);
    let shares = |count: usize| version.starts_with(&bound[..count.min(bound.len())]);
    match operator {
        ">=" | "=>" => order.is_ge(),
        "<=" | "=<" => order.is_le(),
        ">" => order.is_gt(),
        "<" => order.is_lt(),
        "!=" => order.is_ne(),
        "~" | "~>" => order.is_ge() && shares(2),
        "^" => order.is_ge() && shares(1),
        _ => order.is_eq(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constraints_admit_the_minors_that_helm_does() {
        for (constraint, admitted) in [
            (">=1.22.0-0", &[22, 23, 24][..]),
            (">= 1.21.5, < 1.23.0-0", &[21, 22]),
            ("^1.23.0-0", &[23, 24]),
            ("~1.22.3 || 1.24.x", &[22, 24]),
            ("1.22 - 1.23", &[22, 23]),
            (">1.22", &[23, 24]),
        ] {
            assert_eq!(
                (21..25).filter(|minor| admits(constraint, Minor(*minor))).collect::<Vec<_>>(),
                admitted,
                "{constraint}"
            );
        }
    }
}
