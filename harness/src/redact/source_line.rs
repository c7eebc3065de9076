//! The line of a user's file that an error quotes, which may hold any credential.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

/// Keeps the line's first key, its punctuation and the bytes at `kept`, and puts a star for every other character.
/// Gives the new line, and the place in it of each byte offset in `places`.
pub fn without_values(line: &str, kept: &Range<usize>, places: [usize; 2]) -> (String, [usize; 2]) {
    // A line within a block of text can look like `token=abc`, so an `=` counts only between spaces.
    static KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\s|- )*([A-Za-z_][A-Za-z0-9_./-]*(:(\s|$)| = ))?"));
    let key = KEY.find(line).map_or(0, |key| key.end());
    let shown = |(at, c): (usize, char)| {
        if at < key || kept.contains(&at) || " \t[]{},:\"'".contains(c) { c } else { '*' }
    };
    let up_to = |end: usize| line[..end].char_indices().map(shown).collect::<String>();
    (up_to(line.len()), places.map(|place| up_to(place).len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_key_and_the_punctuation_stay() {
        let shown = |line: &str, kept: Range<usize>| without_values(line, &kept, [0, 0]).0;
        assert_eq!(shown("  - password: \"sésame: x", 0..0), "  - password: \"******: *");
        assert_eq!(shown("set = { pin = 1234, k8z = 1 }", 20..23), "set = { *** * ****, k8z * * }");
        assert_eq!(shown("token=abc", 0..0), "*********");
    }
}
