//! Tables and names, fit for a terminal.

use std::fmt::{self, Display};

/// Aligned columns, indented by two spaces, with no newline after the last row.
pub struct Table {
    alignment: &'static str,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// `alignment` has a `<` or `>` for each column.
    pub fn new(alignment: &'static str) -> Self {
        Self { alignment, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// Each row's cells, with whether they are aligned to the right.
    pub(super) fn cells(&self) -> impl Iterator<Item = impl Iterator<Item = (&String, bool)>> {
        self.rows.iter().map(|row| row.iter().zip(self.alignment.chars().map(|side| side == '>')))
    }

    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> =
            self.alignment.chars().enumerate().map(|(i, side)| (side, self.width(i))).collect();
        let lines = self.rows.iter().map(|row| {
            let cells = row.iter().zip(&columns).map(|(cell, &(side, width))| match side {
                '>' => format!("  {cell:>width$}"),
                _ => format!("  {cell:<width$}"),
            });
            cells.collect::<String>().trim_end().to_owned()
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

/// Text from a user's data, with whatever could steer a terminal escaped.
pub fn printable(text: &[u8]) -> String {
    let mut shown = String::new();
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\'' | '\\' => shown.push(character),
                _ => shown.extend(character.escape_debug()),
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}
