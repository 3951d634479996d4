//! Stacked bars for the page. Labels are HTML, so that they wrap on a narrow screen.

use maud::{Markup, Render, html};

pub(super) struct Chart {
    pub(super) legend: [&'static str; 2],
    pub(super) bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) label: String,
    pub(super) parts: [f64; 2],
    pub(super) value: String,
}

impl Render for Chart {
    fn render(&self) -> Markup {
        let parts = |bar: &Bar| bar.parts.map(|part| part.max(0.0));
        let longest = self.bars.iter().map(|bar| parts(bar).iter().sum()).fold(1e-9, f64::max);
        let width = |part: f64| format!("{:.2}%", 100.0 * part / longest);
        html! {
            figure {
                @for bar in &self.bars {
                    @let [first, second] = parts(bar).map(width);
                    span { (bar.label) }
                    svg aria-hidden="true" {
                        rect.first width=(first) height="100%" {}
                        rect.second x=(first) width=(second) height="100%" {}
                    }
                    span.number { (bar.value) }
                }
                figcaption {
                    @for (class, text) in ["first", "second"].iter().zip(self.legend) {
                        svg aria-hidden="true" { rect class=(class) width="100%" height="100%" {} }
                        (text)
                    }
                }
            }
        }
    }
}
