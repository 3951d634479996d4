//! The report, for a terminal.

use textwrap::{Options, WordSplitter, fill};

use super::report::Report;
use super::sections::Section;

impl Report {
    /// The verdict, the plans, what they rest on, and the commands.
    pub(crate) fn text(&self, has_details: bool) -> String {
        let reasons = self.recommendation.reasons.iter().map(|reason| paragraph(reason));
        let item = wrapping().initial_indent("  - ").subsequent_indent("    ");
        let notes = self.traffic.notes.iter().map(|note| fill(note, &item));
        let mut parts = vec![
            Vec::from_iter(reasons).join("\n"),
            section(self.plan_section()),
            Vec::from_iter([paragraph(&self.basis())].into_iter().chain(notes)).join("\n"),
        ];
        if has_details {
            parts.extend(self.detail_sections().into_iter().map(section));
        }
        parts.extend(self.recommendation.commands.iter().cloned());
        parts.join("\n\n")
    }
}

fn section(Section { title, table, remark, .. }: Section) -> String {
    let remark = remark.map(|remark| format!("\n{}", paragraph(&remark)));
    format!("{title}\n{table}{}", remark.unwrap_or_default())
}

fn paragraph(text: &str) -> String {
    fill(text, wrapping())
}

/// A flag must stay in one piece.
fn wrapping() -> Options<'static> {
    Options::new(80).word_splitter(WordSplitter::NoHyphenation)
}
