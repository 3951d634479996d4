//! Tells the caller how far training has come.

/// Counts passes over the samples, which take about as long as each other.
pub(super) struct Progress<'a> {
    report: &'a mut dyn FnMut(f64),
    passes: usize,
    expected: usize,
}

impl<'a> Progress<'a> {
    pub(super) fn new(expected: usize, report: &'a mut dyn FnMut(f64)) -> Self {
        Self { report, passes: 0, expected }
    }

    /// For passes that were made, or that turned out to be needless.
    pub(super) fn advance(&mut self, passes: usize) {
        self.passes += passes;
        (self.report)(self.passes as f64 / self.expected.max(self.passes + 1) as f64);
    }
}
