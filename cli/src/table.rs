//! Tables, fit for a terminal.

use std::fmt::{self, Display};

use comfy_table::{CellAlignment, presets};

/// Aligned columns, indented by two spaces, with no newline after the last row.
pub(crate) struct Table {
    alignment: &'static str,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// `alignment` has a `<` or `>` for each column.
    pub(crate) fn new(alignment: &'static str) -> Self {
        Self { alignment, rows: Vec::new() }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// Each row's cells, with whether they are aligned to the right.
    pub(crate) fn cells(&self) -> impl Iterator<Item = impl Iterator<Item = (&String, bool)>> {
        self.rows.iter().map(|row| row.iter().zip(self.alignment.chars().map(|side| side == '>')))
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).add_rows(&self.rows);
        for (column, side) in table.column_iter_mut().zip(self.alignment.chars()) {
            let alignment = if side == '>' { CellAlignment::Right } else { CellAlignment::Left };
            column.set_padding((2, 0)).set_cell_alignment(alignment);
        }
        f.write_str(&table.trim_fmt())
    }
}
