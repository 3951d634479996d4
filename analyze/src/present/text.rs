//! The report, for a terminal.

use std::fmt::{self, Display, Formatter};

use super::report::Report;
use super::sections::Section;
use super::values;

/// One screen, with the verdict first.
impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.fmt_summary(f)?;
        write!(f, "\n--details adds issuers, destinations, HPACK tables and a dictionary.")
    }
}

impl Report {
    /// The summary, and all that it rests on.
    pub fn details(&self) -> impl Display {
        Details(self)
    }

    fn fmt_summary(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let reasons = &self.recommendation.reasons;
        reasons.iter().try_for_each(|reason| writeln!(f, "{}", wrapped(reason, "", "")))?;
        let Section { title, table, remarks } = self.plan_section();
        writeln!(f, "\n{title}\n{table}")?;
        if let Some(keys) = &self.recommendation.values {
            writeln!(f, "\n# {}\n{}", self.values_title(), values::yaml(keys))?;
        }
        let basis = [self.basis(), remarks].concat().join(" ");
        write!(f, "\n{}", wrapped(&basis, "", ""))?;
        self.notes[..self.main_notes].iter().try_for_each(|note| write!(f, "\n{}", item(note)))
    }
}

struct Details<'a>(&'a Report);

impl Display for Details<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.0;
        report.fmt_summary(f)?;
        write!(f, "\n\nTraffic\n  {}", report.traffic.facts().join("\n  "))?;
        let hop = [report.money_section(), report.hop_section()];
        let sections = hop.into_iter().chain(report.destination_section());
        sections.chain(report.token_sections()).try_for_each(|section| section.fmt(f))?;

        let notes = &report.notes[report.main_notes..];
        if !notes.is_empty() {
            write!(f, "\n\nNotes")?;
        }
        notes.iter().try_for_each(|note| write!(f, "\n{}", item(note)))?;
        let mut lines = report.dictionaries.iter();
        lines.try_for_each(|line| write!(f, "\n\nTrained dictionary\n{line}"))
    }
}

impl Display for Section {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{}\n{}", self.title, self.table)?;
        self.remarks.iter().try_for_each(|remark| write!(f, "\n{}", item(remark)))
    }
}

fn item(text: &str) -> String {
    wrapped(text, "  - ", "    ")
}

/// To fit a terminal, after `first` on its first line and `indent` on the others.
fn wrapped(text: &str, first: &str, indent: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        let start = if lines.is_empty() { first } else { indent };
        match lines.last_mut().filter(|line| line.len() + word.len() < 80) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{start}{word}")),
        }
    }
    lines.join("\n")
}
