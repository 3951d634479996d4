//! Where the readers of all formats report to.

use std::rc::Rc;

use crate::expansion::Expansion;
use crate::head::{Head, Journey};
use crate::notice::Place;
use crate::rejoin::Rejoiner;
use crate::{Notice, Problem, Request, Summary};

pub(crate) struct Sink<'a> {
    /// The line or packet that is being read.
    pub(crate) place: Place,
    pub(crate) summary: Summary,
    pub(crate) expansion: Rc<Expansion>,
    rejoiner: Rejoiner<'a>,
    each: Box<dyn FnMut(Request) + 'a>,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(rejoiner: Rejoiner<'a>, each: impl FnMut(Request) + 'a) -> Self {
        Self {
            place: Place::default(),
            summary: Summary::default(),
            expansion: Rc::default(),
            rejoiner,
            each: Box::new(each),
        }
    }

    /// Takes a request from a text.
    pub(crate) fn request(&mut self, mut request: Request) {
        if let Some(problem) = self.rejoiner.rejoin(&mut request) {
            self.report(problem);
        }
        (self.each)(request);
    }

    /// Takes a request from a capture.
    pub(crate) fn head(&mut self, head: Head, journey: Journey) {
        let (request, problem) = self.rejoiner.request(head, journey);
        if let Some(problem) = problem {
            self.report(problem);
        }
        if problem != Some(Problem::Lost) {
            (self.each)(request);
        }
    }

    pub(crate) fn report(&mut self, problem: Problem) {
        self.report_at(problem, self.place, 1);
    }

    /// Each input gets one notice for each kind of problem.
    pub(crate) fn report_at(&mut self, problem: Problem, place: Place, count: u64) {
        let Place { input, number } = place;
        if problem == Problem::Lost {
            self.summary.lost_requests += count;
        }
        let notices = &mut self.summary.notices;
        match notices.iter_mut().rfind(|notice| (notice.problem, notice.input) == (problem, input))
        {
            _ if count == 0 => {}
            Some(notice) => {
                notice.count += count;
                notice.first = notice.first.min(number);
            }
            None => notices.push(Notice { problem, count, input, first: number }),
        }
    }
}
