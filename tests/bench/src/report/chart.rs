//! Horizontal bar charts, side by side, as SVG.

pub(super) struct Panel {
    title: String,
    bars: Vec<Bar>,
    /// The value of a bar of full length.
    scale: f64,
}

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) value: f64,
    pub(super) stands_out: bool,
}

impl Panel {
    pub(super) fn new(title: &str, bars: Vec<Bar>) -> Self {
        let scale = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
        Self { title: title.into(), bars, scale }
    }

    /// Room for the longest label, at a generous width for each character.
    fn label_width(&self) -> usize {
        12 + 7 * self.bars.iter().map(|bar| bar.label.chars().count()).max().unwrap_or(0)
    }

    fn width(&self) -> usize {
        (self.label_width() + BAR_WIDTH as usize + 55).max(8 * self.title.chars().count() + MARGIN)
    }

    fn draw(&self, left: usize) -> String {
        let mut svg = format!(
            "<text x='{left}' y='26' font-weight='bold' font-size='14'>{}</text>\n",
            escape(&self.title)
        );
        let axis = left + self.label_width();
        for (bar, top) in self.bars.iter().zip((TOP..).step_by(ROW_HEIGHT)) {
            let width = (bar.value / self.scale * BAR_WIDTH).max(0.0) as usize;
            let colour = if bar.stands_out { "#0969da" } else { "#afb8c1" };
            let (label, baseline) = (escape(&bar.label), top + 14);
            svg +=
                &format!("<text x='{}' y='{baseline}' text-anchor='end'>{label}</text>", axis - 8);
            svg += &format!(
                "<rect x='{axis}' y='{top}' width='{width}' height='18' fill='{colour}'/>"
            );
            svg +=
                &format!("<text x='{}' y='{baseline}'>{:.0}</text>\n", axis + width + 6, bar.value);
        }
        svg
    }
}

pub(super) fn draw(panels: &[Panel]) -> String {
    let rows = panels.iter().map(|panel| panel.bars.len()).max().unwrap_or(0);
    let (mut body, mut width, height) = (String::new(), MARGIN, TOP + rows * ROW_HEIGHT + MARGIN);
    for panel in panels {
        body += &panel.draw(width);
        width += panel.width();
    }
    // A background of its own keeps it readable on a dark page.
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         font-family='Helvetica, Arial, sans-serif' font-size='13' fill='#1f2328'>\n\
         <rect width='100%' height='100%' rx='6' fill='white'/>\n{body}</svg>\n"
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

const MARGIN: usize = 14;
const TOP: usize = 42;
const ROW_HEIGHT: usize = 24;
const BAR_WIDTH: f64 = 215.0;
