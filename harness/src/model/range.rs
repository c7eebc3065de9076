//! Sets of Kubernetes minors, written like `>=1.22, <1.25`.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::version::Minor;

/// The default holds every version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range {
    /// Parted by `||`.
    alternatives: Vec<Vec<Term>>,
    /// Further ranges, in each of which a version must lie too.
    outer: Vec<Range>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Term {
    /// `1.23` or `1.22..1.25`. Several of these are a list: one must hold.
    Within(Minor, Minor),
    /// `>=1.23` and its like. All of these must hold.
    Bound(&'static str, Minor),
}

const OPERATORS: [&str; 5] = [">=", "<=", "!=", ">", "<"];

impl Term {
    fn holds(self, version: Minor) -> bool {
        match self {
            Self::Within(first, last) => (first..=last).contains(&version),
            Self::Bound(">=", bound) => version >= bound,
            Self::Bound("<=", bound) => version <= bound,
            Self::Bound(">", bound) => version > bound,
            Self::Bound("<", bound) => version < bound,
            Self::Bound(_, bound) => version != bound,
        }
    }

    fn parse(word: &str) -> Result<Self, String> {
        if let Some((operator, rest)) = OPERATORS.iter().find_map(|op| Some((*op, word.strip_prefix(op)?))) {
            return Ok(Self::Bound(operator, rest.parse()?));
        }
        let word = word.trim_start_matches('=');
        let (first, last) = word.split_once("..").unwrap_or((word, word));
        Ok(Self::Within(first.parse()?, last.parse()?))
    }
}

impl Range {
    pub fn contains(&self, version: Minor) -> bool {
        let holds = |terms: &Vec<Term>| {
            let (listed, bounds): (Vec<Term>, Vec<Term>) = terms.iter().partition(|t| matches!(t, Term::Within(..)));
            bounds.iter().all(|term| term.holds(version))
                && (listed.is_empty() || listed.iter().any(|term| term.holds(version)))
        };
        (self.alternatives.is_empty() || self.alternatives.iter().any(holds))
            && self.outer.iter().all(|outer| outer.contains(version))
    }

    /// The versions that lie in both. It is still shown as this range alone.
    pub fn within(mut self, outer: &Self) -> Self {
        self.outer.extend((*outer != Self::default()).then(|| outer.clone()));
        self
    }
}

impl FromStr for Range {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut alternatives = Vec::new();
        for alternative in text.split("||") {
            let mut words = alternative.split([',', ' ']).filter(|word| !word.is_empty());
            let mut terms = Vec::new();
            while let Some(word) = words.next() {
                let is_operator = word.chars().all(|c| "<>=!".contains(c));
                let operand = if is_operator { words.next().unwrap_or_default() } else { "" };
                terms.push(Term::parse(&format!("{word}{operand}"))?);
            }
            if terms.is_empty() {
                return Err(format!("`{text}` is not a range of versions such as \">=1.22, <1.25\""));
            }
            alternatives.push(terms);
        }
        let range = Self { alternatives, outer: Vec::new() };
        if !(0..1000).any(|minor| range.contains(Minor(minor))) {
            return Err(format!(
                "no version lies in `{text}`: bounds parted by a comma must all hold, and `||` means or"
            ));
        }
        Ok(range)
    }
}

impl Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let word = |term: &Term| match term {
            Term::Within(first, last) if first == last => first.to_string(),
            Term::Within(first, last) => format!("{first}..{last}"),
            Term::Bound(operator, bound) => format!("{operator}{bound}"),
        };
        let alternatives: Vec<String> = self.alternatives.iter().map(|t| super::list(t.iter().map(word))).collect();
        f.write_str(&alternatives.join(" || "))
    }
}

super::serde_as_text!(Range);
#[cfg(test)]
mod tests {
    use super::*;

    fn members(text: &str) -> Vec<u32> {
        let range: Range = text.parse().unwrap();
        assert_eq!(range.to_string().parse(), Ok(range.clone()));
        (20..=26).filter(|minor| range.contains(Minor(*minor))).collect()
    }

    #[test]
    fn each_spelling_means_what_it_says() {
        assert_eq!(members(">=1.22, <1.25"), [22, 23, 24]);
        assert_eq!(members("> 1.22 <= v1.25"), [23, 24, 25]);
        assert_eq!(members("1.20"), [20]);
        assert_eq!(members("1.21,1.25"), [21, 25]);
        assert_eq!(members("1.22..1.25, !=1.23"), [22, 24, 25]);
        assert_eq!(members("<1.21 || >=1.26"), [20, 26]);
    }

    #[test]
    fn a_range_that_cannot_hold_is_refused() {
        for bad in ["", ">=", "<1.21, >=1.26", "1.25..1.22", ">=1.23.6", "~1.23", "1.22 ||"] {
            assert!(bad.parse::<Range>().is_err(), "{bad}");
        }
    }
}
