//! The two pieces of Markdown that the reference is made of.

pub fn table(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', r"\|"))).join(" | "))
    };
    let top = [heading.iter().map(|&word| word.to_owned()).collect(), vec!["---".to_owned(); heading.len()]];
    top.into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

pub fn code<T: std::fmt::Display>(words: impl IntoIterator<Item = T>) -> String {
    crate::model::list(words.into_iter().map(|word| format!("`{word}`")))
}
