//! The report, for a terminal.

use std::fmt::{self, Display, Formatter};

use super::configuration;
use super::report::Report;
use super::sections::Section;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Traffic\n  {}", self.traffic.facts().join("\n  "))?;
        if self.traffic.tokens > 0 {
            self.traffic.sections().iter().try_for_each(|section| section.fmt(f))?;
            writeln!(f, "\nMesh\n  {}", self.setting().join("\n  "))?;
            let sections = self.http2_sections().into_iter().chain([self.hop_section()]);
            let mut sections =
                sections.chain(self.destination_section()).chain([self.money_section()]);
            sections.try_for_each(|section| section.fmt(f))?;
        }
        if !self.notes.is_empty() {
            writeln!(f, "\nNotes")?;
            self.notes.iter().try_for_each(|note| writeln!(f, "{}", paragraph(note)))?;
        }
        write!(f, "\nRecommendation")?;
        let reasons = &self.recommendation.reasons;
        reasons.iter().try_for_each(|reason| write!(f, "\n{}", paragraph(reason)))?;
        let Some(keys) = &self.recommendation.plugin_config else { return Ok(()) };
        write!(f, "\n\n{}", configuration::yaml(keys))
    }
}

impl Display for Section {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n{}\n{}", self.title, self.table)?;
        self.remarks.iter().try_for_each(|remark| writeln!(f, "{}", paragraph(remark)))
    }
}

/// A list item, wrapped to fit a terminal.
fn paragraph(text: &str) -> String {
    let mut lines = vec!["  -".to_owned()];
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < 80) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("    {word}")),
        }
    }
    lines.join("\n")
}
