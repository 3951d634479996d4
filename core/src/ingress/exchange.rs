//! The path of a request: restore its tokens, keep those that ask for it, and choose the answer.

use alloc::{format, vec::Vec};

use super::restore::{Found, Restorer};
use super::{filter::Ingress, rejection::Rejection};
use crate::memory::{Arrival, Store};
use crate::metrics::{Counter, IngressOutcome, Total};
use crate::report::report;
use crate::wire::answer::{self, Keeping, NONE, Progress, REFUSED};
use crate::wire::header::{self, ANSWER, Edit, Header, REDIRECTED, has};
use crate::wire::offer::{Lesson, Offer};
use crate::wire::{search, span::Span};
use crate::{dictionary::Learned, error::RestoreError, host::IngressHost, jws::Segments, retry};

/// Carries one request through an ingress filter. It may hold claims, so it has no `Debug`.
#[derive(Default)]
pub struct IngressExchange {
    /// What the response is to carry.
    answer: Option<Vec<u8>>,
    /// It is taken only once the request has been accepted.
    lesson: Option<Lesson>,
    /// The request went on to the application.
    has_passed: bool,
}

impl IngressExchange {
    /// The changes to the request's headers, or the reply to send in its place.
    pub fn on_request(
        &mut self,
        ingress: &Ingress,
        store: Option<&mut Store>,
        request: &[Header<'_>],
        host: &impl IngressHost,
    ) -> Result<Vec<Edit>, Rejection> {
        let (config, offer) = (&ingress.config, Offer::find(request));
        let (readable, offer) = (ingress.readable(|| host.now()), offer.as_ref());
        let mut restorer =
            Restorer { readable, request, offer, store, host, found: Found::default() };
        let restored = restorer.restore(config.accept_bare_parts);
        let Restorer { found: Found { has_marker, source, holder, .. }, store, .. } = restorer;
        let outcome = match (&restored, source) {
            (Err(error), _) => IngressOutcome::from(*error),
            (_, Some(source)) => source,
            _ if has_marker => IngressOutcome::Packed,
            _ if offer.is_some() => IngressOutcome::Offered,
            _ => IngressOutcome::Plain,
        };
        let sizes = restored.as_ref().map(|restored| restored.sizes).unwrap_or_default();
        report(Counter::Ingress(outcome), [sizes.compressed, sizes.whole], config, host);

        if has_marker || offer.is_some() {
            let (ends, store) = (host.ends(), store.filter(|_| config.references));
            let holder =
                config.learn.then(|| holder.or_else(|| Some(host.taught()?.id()))).flatten();
            let terms =
                answer::terms(ingress.offered(store.is_some(), holder.is_some()), holder, ends);
            let refusal = |terms, lack: Keeping| {
                [answer::with(answer::receipt(terms), lack), answer::terms("", None, ends)].concat()
            };
            self.answer = Some(match (&restored, offer) {
                (Err(RestoreError::UnknownName), _) => refusal(terms, Keeping::Missed),
                (Err(RestoreError::Untaught), _) => refusal(terms, Keeping::Untaught),
                (Err(_), _) => [&terms, REFUSED.as_bytes()].concat(),
                // Something on the way took the token, and would have met the marker in its place.
                _ if !has_marker && !has_token(ingress, request) => answer::terms(NONE, None, ends),
                (Ok(restored), Some(Offer::Keep) | None) if has_marker => {
                    let promise =
                        store.and_then(|store| keep(ingress, &restored.to_keep, store, host));
                    promise.into_iter().fold(answer::receipt(terms), answer::with)
                }
                (_, Some(Offer::Lesson(text))) if has_marker => {
                    self.lesson = holder.and_then(|_| Lesson::parse(text));
                    answer::receipt(terms)
                }
                _ => terms,
            });
        } else if has(request, REDIRECTED) {
            self.answer = host.note().map(Into::into);
        }

        self.has_passed = restored.is_ok();
        restored.map(|restored| restored.edits).map_err(|error| {
            let throttle = ingress.warnings.get(outcome as usize);
            if throttle.is_some_and(|throttle| throttle.lets_pass(host.now())) {
                host.warn(&format!("jwt-split ingress refused a request: {error}"));
            }
            Rejection::new(error, self.answer.take(), retry::is_grpc_request(request))
        })
    }

    /// The changes to the response's headers.
    pub fn on_response(&mut self, host: &impl IngressHost) -> Vec<Edit> {
        let mut edits = if self.has_passed { retry::disarm(host) } else { Vec::new() };
        let Some(mut answer) = self.answer.take() else { return edits };
        if let Some(lesson) = self.lesson.take().filter(|_| retry::is_success(host))
            && let Some(progress) = take(lesson, host)
        {
            answer = answer::with(answer, progress);
        }
        // An answer that came from the application must not pass for this filter's.
        edits.push(match header::has_room(host.response_size()) {
            true => Edit::set(ANSWER, answer),
            false => Edit::remove(ANSWER),
        });
        edits
    }

    /// Call it as the request ends, however it ends. An internal redirect ends it with no
    /// response, and starts it again with no trace of its offer or its markers.
    pub fn on_end(&mut self, host: &impl IngressHost) {
        if let Some(answer) = self.answer.take() {
            host.leave_note(answer);
        }
    }
}

fn has_token(ingress: &Ingress, request: &[Header<'_>]) -> bool {
    let terms = &ingress.own.terms;
    let mut credentials = terms.headers.iter().flat_map(|name| Span::credentials(request, name));
    credentials.any(|span| Segments::parse(span.text).is_ok())
        || terms.lists && !search::anywhere(request, |_| true).is_empty()
}

/// One promise covers all the tokens, or there is none.
fn keep(
    ingress: &Ingress,
    tokens: &[Vec<u8>],
    store: &mut Store,
    host: &impl IngressHost,
) -> Option<Keeping> {
    let mut promise = None;
    for token in tokens {
        promise = store.keep(&ingress.config, host.downstream_connection()?, token, host.now());
        host.count(if promise.is_some() { Total::Kept } else { Total::NotKept }.into(), 1);
        promise?;
    }
    promise
}

/// Tells how far the host's memory now is with the lesson's dictionary.
fn take(lesson: Lesson, host: &impl IngressHost) -> Option<Progress> {
    let name = lesson.dictionary;
    // The memory is let go of here, so that other workers need not wait while a line is opened.
    let arrival = host.taught()?.receive(lesson, host.now());
    let progress = match arrival {
        Arrival::Ongoing(progress) => progress,
        Arrival::Whole(line) => {
            let hold = |decoder| Some(host.taught()?.hold(name, &line, decoder, host.now()));
            let held = Learned::decoder(name, &line).and_then(hold);
            if let Some(Progress::Holds(_)) = held {
                host.count(Total::Taught.into(), 1);
            }
            held.unwrap_or(Progress::Declined)
        }
    };
    if progress == Progress::Declined {
        host.count(Total::Declined.into(), 1);
    }
    Some(progress)
}
