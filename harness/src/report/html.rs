//! One self-contained page: the grid of subjects by version, where a click opens what lies behind a cell. It has no
//! script, so it works wherever a CI system serves it.

use super::{Exit, Report, terminal};
use crate::model::finding::Finding;
use crate::model::outcome::JobResult;
use crate::model::rule::Severity;

pub fn render(report: &Report) -> String {
    let (minors, rows) = report.grid();
    let heading: String = minors.iter().map(|minor| format!("<th scope=\"col\">{minor}</th>")).collect();
    let (mut grid, mut panels) = (String::new(), String::new());
    for (row, (name, results)) in rows.iter().enumerate() {
        grid += &format!("<tr><th scope=\"row\">{}</th>", escape(name));
        for result in results {
            let word = terminal::cell(*result).1;
            let Some(result) = result else {
                grid += "<td></td>";
                continue;
            };
            let class =
                if result.out_of_range { "none".to_owned() } else { format!("{:?}", result.outcome).to_lowercase() };
            let id = format!("job-{row}-{}", result.k8s);
            grid += &format!(
                "<td class=\"{class}\"><a href=\"#{id}\" aria-label=\"{} on {}: {word}\">{word}</a></td>",
                escape(name),
                result.k8s
            );
            let body = details(report, result);
            panels += &format!(
                "<section class=\"panel\" id=\"{id}\"><a class=\"close\" href=\"#-\">close</a><h2>{} on {}</h2>{body}</section>\n",
                escape(name),
                result.k8s
            );
        }
        grid += "</tr>\n";
    }
    let paragraphs =
        |lines: Vec<String>| lines.iter().map(|line| format!("<p>{}</p>", escape(line))).collect::<String>();
    let listed = |title: &str, findings: &[Finding]| {
        if findings.is_empty() {
            String::new()
        } else {
            format!("<h2>{title}</h2>{}", findings.iter().map(|found| finding(found, false)).collect::<String>())
        }
    };
    let verdict = if report.exit() == Exit::Held { "passed" } else { "failed" };
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>kubecompat: {verdict}</title><style>\n{}</style></head>\n<body><main><h1>kubecompat</h1><p class=\"verdict {verdict}\">{}</p>{}\n\
         <div class=\"grid\"><table><thead><tr><td></td>{heading}</tr></thead><tbody>\n{grid}</tbody></table></div>\n{}{}<footer>{}</footer></main>\n{panels}</body></html>\n",
        include_str!("page.css"),
        escape(&report.verdict()),
        paragraphs(report.missing_in_words().chain(report.closing_words()).collect()),
        listed("Findings", &report.findings),
        listed("Waived", &report.waived),
        paragraphs([report.remarks(), report.programs.iter().map(ToString::to_string).collect()].concat()),
    )
}

fn details(report: &Report, result: &JobResult) -> String {
    let server = result.server.as_ref().map(|server| format!(" on {server}")).unwrap_or_default();
    let mut html = format!(
        "<p class=\"faint\">{:?}{}, {} backend, {} ms</p>",
        result.outcome,
        escape(&server),
        result.backend,
        result.duration_ms
    );
    html.extend(result.reason.iter().chain(&result.notes).map(|text| format!("<p>{}</p>", escape(text))));
    html.extend(result.diff.iter().map(|diff| {
        format!("<pre class=\"diff\">{}</pre>", diff.lines().enumerate().map(diff_line).collect::<String>())
    }));
    html.extend(result.details.iter().map(|text| format!("<pre>{}</pre>", escape(text))));
    if !result.calls.is_empty() {
        html += &format!("<h3>Webhook calls</h3><pre>{}</pre>", escape(&result.calls.join("\n")));
    }
    html.extend(
        report
            .findings
            .iter()
            .chain(&report.waived)
            .filter(|found| found.concerns(result))
            .map(|found| finding(found, found.severity > Severity::Note)),
    );
    html
}

fn diff_line((index, line): (usize, &str)) -> String {
    let element = match line.chars().next().filter(|_| index >= 2) {
        Some('+') => "ins",
        Some('-') => "del",
        _ => "span",
    };
    format!("<{element}>{}\n</{element}>", escape(line))
}

fn finding(finding: &Finding, is_open: bool) -> String {
    let rows: String = finding
        .particulars()
        .iter()
        .map(|(label, text)| format!("<dt>{label}</dt><dd>{}</dd>", escape(text)))
        .collect();
    let subject = if finding.object.is_none() { finding.file.clone().unwrap_or_default() } else { String::new() };
    format!(
        "<details{}><summary><b class=\"{severity}\">{severity}</b> <code>{}</code> {} {}</summary><pre>{}</pre><dl>{rows}</dl></details>\n",
        if is_open { " open" } else { "" },
        finding.rule,
        escape(&subject),
        escape(&finding.heading()),
        escape(&finding.message),
        severity = finding.severity
    )
}

/// For HTML and XML, in text and in attributes. XML has no way to hold most control characters.
pub fn escape(text: &str) -> String {
    let is_barred = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{fffe}' || c == '\u{ffff}';
    text.replace(is_barred, "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
