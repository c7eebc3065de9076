//! The grammar by which a kubelet reads an image's name.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::pattern;

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let label = "[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?";
    let host = format!(r"(?:{label}(?:\.{label})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?");
    let part = "[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*";
    let digest = "sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}";
    pattern(&format!("^(?:{host}/)?{part}(?:/{part})*(?::[a-zA-Z0-9_][a-zA-Z0-9_.-]{{0,127}})?(?:@(?:{digest}))?$"))
});

pub fn parses(image: &str) -> bool {
    REFERENCE.is_match(image)
}

#[cfg(test)]
mod tests {
    use super::parses;

    #[test]
    fn it_takes_what_a_kubelet_takes() {
        let pinned = format!("Registry.example.com:5000/team/my__app:1.0_A@sha256:{}", "0f".repeat(32));
        for image in ["busybox", "localhost/a-b/c.d:v1", "[::1]:5000/app", &pinned] {
            assert!(parses(image), "{image}");
        }
        for image in ["/app:1", "app:", "a//b", "team/App", "app:1+b", "app:1:2", "app@sha256:0f", "https://a/b", "a b"]
        {
            assert!(!parses(image), "{image}");
        }
    }
}
