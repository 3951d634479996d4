//! Results as tables, the one shape that JSON, Markdown and the chart are all made from.

use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Table {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Row>,
}

#[derive(Serialize)]
pub(super) struct Row {
    pub(super) name: String,
    pub(super) cells: Vec<Cell>,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Cell {
    /// The median of the rounds.
    pub(super) value: f64,
    /// Their lower and upper quartiles; with three rounds, the extremes.
    #[serde(skip_serializing_if = "Option::is_none")]
    spread: Option<[f64; 2]>,
}

impl Table {
    pub(crate) fn new(
        name: impl Into<String>,
        title: impl Into<String>,
        columns: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            columns: columns.into_iter().map(Into::into).collect(),
            rows: Vec::new(),
        }
    }

    pub(crate) fn row(&mut self, name: impl Into<String>, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(Row { name: name.into(), cells: cells.into_iter().collect() });
    }

    pub(crate) fn to_markdown(&self) -> String {
        let mut text = format!(
            "| {} | {} |\n|---|{}\n",
            self.title,
            self.columns.join(" | "),
            "--:|".repeat(self.columns.len())
        );
        for row in &self.rows {
            let cells: Vec<_> = row.cells.iter().map(|cell| cell.to_markdown()).collect();
            text += &format!("| {} | {} |\n", row.name, cells.join(" | "));
        }
        text
    }
}

impl Cell {
    pub(crate) const NONE: Self = Self { value: f64::NAN, spread: None };

    pub(crate) fn exact(value: f64) -> Self {
        Self { value: rounded(value), spread: None }
    }

    /// A cell for each column of these rounds.
    pub(crate) fn of_columns<const N: usize>(rounds: &[[f64; N]]) -> [Self; N] {
        std::array::from_fn(|column| {
            let mut values: Vec<_> = rounds.iter().map(|round| rounded(round[column])).collect();
            values.sort_by(f64::total_cmp);
            let (middle, quarter) = (values.len() / 2, values.len() / 4);
            Self {
                value: values[middle],
                spread: Some([values[quarter], values[values.len() - 1 - quarter]]),
            }
        })
    }

    pub(crate) fn without_spread(self) -> Self {
        Self::exact(self.value)
    }

    fn to_markdown(self) -> String {
        match self.spread {
            None if self.value.is_nan() => "–".into(),
            None if self.value > 0.0 && self.value < 1.0 => format!("{:.3}", self.value),
            None => number(self.value),
            Some([low, high]) => {
                format!("{} ({}–{})", number(self.value), number(low), number(high))
            }
        }
    }
}

pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    Cell::of_columns(&Vec::from_iter(values.map(|value| [value])))[0].value
}

fn number(value: f64) -> String {
    let decimals = match value.abs() {
        0.0 | 50.0.. => 0,
        5.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}
