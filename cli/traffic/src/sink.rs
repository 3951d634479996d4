//! Where the readers of all formats report to.

use std::rc::Rc;

use jwt_split_core::{Dictionary, Marker};

use crate::expansion::Expansion;
use crate::notice::Place;
use crate::offline::Receiver;
use crate::request::{AUTHORIZATION, Head};
use crate::wanted::Wanted;
use crate::{Notice, Problem, Request, Summary, unnamed};

pub(crate) struct Sink<'a> {
    /// The line or packet that is being read.
    pub(crate) place: Place,
    pub(crate) summary: Summary,
    pub(crate) expansion: Rc<Expansion>,
    pub(crate) wanted: &'a Wanted,
    receiver: Receiver,
    each: Box<dyn FnMut(Request) + 'a>,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(
        wanted: &'a Wanted,
        dictionaries: &[Dictionary],
        each: impl FnMut(Request) + 'a,
    ) -> Self {
        let (place, summary, expansion) = Default::default();
        let (receiver, each) = (Receiver::of_recordings(dictionaries), Box::new(each));
        Self { place, summary, expansion, wanted, receiver, each }
    }

    /// Restores the credentials that each stand alone, and drops those that cannot be restored.
    pub(crate) fn request(&mut self, mut request: Request) {
        request.credentials.retain_mut(|credential| {
            let token = credential.value.rsplit(|&byte| byte == b' ').next();
            if token.and_then(Marker::parse).is_none() {
                return true;
            }
            // The inline form is the same in any header.
            let mut headers = vec![(AUTHORIZATION.into(), credential.value.clone())];
            let outcome = self.receiver.restore(&mut headers, None);
            credential.value = headers.pop().unwrap_or_default().1;
            outcome.map_err(|problem| self.report(problem)).is_ok()
        });
        (self.each)(request);
    }

    /// Takes the head of a captured `request`.
    pub(crate) fn head(&mut self, head: Head, mut request: Request) {
        let (is_partial, mut fields) = (head.is_partial(), head.fields);
        if is_partial {
            unnamed::restore_names(&mut fields, self.wanted);
        }
        let may_hide_token = unnamed::may_hide_token(&fields);
        let connection = request.captured.as_ref().map(|captured| captured.connection);
        let problem = self.receiver.restore(&mut fields, connection).err();
        request.protocol = Some(head.protocol);
        self.wanted.sort(fields, &mut request);
        let may_be_lost = may_hide_token || is_partial && problem == Some(Problem::NameAlone);
        if may_be_lost && !request.has_tokens() {
            return self.report(Problem::Lost);
        }
        problem.into_iter().for_each(|problem| self.report(problem));
        self.request(request);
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
        match notices.iter_mut().rfind(|it| it.problem == problem && it.input == input) {
            _ if count == 0 => {}
            Some(notice) => {
                notice.count += count;
                notice.first = notice.first.min(number);
            }
            None => notices.push(Notice { problem, count, input, first: number }),
        }
    }
}
