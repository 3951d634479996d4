//! One request at the receiver, from its headers to its end.

use alloc::{format, string::String, vec::Vec};
use core::{cell::Cell, fmt::Display};

use super::{Ingress, Rejection, Store, rejoin::Rejoined, taught};
use crate::{
    Edit, Header, IngressOutcome, JoinError, TokenBytes,
    host::{Counter, IngressHost, Total, filter_state},
    jws::Segments,
    wire::{
        self, Abilities, Ends, Keeping, Lesson, Location, Name, Offer, Search, Terms, has,
        status::{self, Response},
    },
};

/// Carries one request through an ingress filter.
#[derive(Debug, Default)]
pub struct IngressExchange {
    owed: Option<Owed>,
    ends: Ends,
    keeps: bool,
    lists: bool,
    /// The id of what it can be taught into.
    holder: Option<u32>,
    /// It is taken only once the request has been accepted.
    lesson: Option<Lesson>,
    /// The request went on to the application.
    has_passed: bool,
}

/// The answer that the response is to carry.
#[derive(Debug)]
enum Owed {
    Terms,
    Receipt,
    Other(String),
}

impl IngressExchange {
    /// The changes to the request's headers, or the reply to send in its place.
    pub fn on_request(
        &mut self,
        ingress: &Ingress,
        mut store: Option<&mut Store>,
        headers: &[Header<'_>],
        host: &impl IngressHost,
    ) -> Result<Vec<Edit>, Rejection> {
        self.keeps = store.is_some() && ingress.config.references;
        self.lists = ingress.lists && host.repeats_headers();
        let reach = ingress.reach(|| host.now());
        // Workers may share it, so its id is read as a dictionary is looked up, if one is.
        let holder = Cell::new(None);
        let visit = || host.taught().inspect(|taught| holder.set(Some(taught.id())));
        let taught = |name| visit()?.get(name, || host.now());
        let rejoined = Rejoined::new(
            &ingress.config,
            reach,
            headers,
            host.repeats_headers(),
            &taught,
            |name, out: &mut Vec<u8>| {
                let found = store.as_deref_mut().zip(host.downstream_connection());
                let (store, connection) = found.ok_or(JoinError::UnknownName)?;
                store.append_token(connection, name, host.now(), out)
            },
        );
        if rejoined.has_marker || rejoined.offer.is_some() {
            self.ends = host.ends();
            if ingress.config.learn {
                self.holder = holder.get().or_else(|| Some(visit()?.id()));
            }
        }
        let outcome = rejoined.outcome();
        host.count(Counter::Ingress(outcome), 1);
        if ingress.config.filter_state {
            let bytes = if rejoined.edits.is_ok() { rejoined.bytes } else { TokenBytes::default() };
            filter_state::INGRESS.set(outcome.label(), bytes.split, bytes.whole, host);
        }

        self.owed = match (rejoined.offer, rejoined.has_marker) {
            (Some(Offer::Keep) | None, true) => {
                let store = store.filter(|_| self.keeps);
                let keeping = store.and_then(|store| keep(ingress, &rejoined, store, host));
                Some(keeping.map_or(Owed::Receipt, |keeping| self.receipt_with(ingress, keeping)))
            }
            (Some(Offer::Lesson), true) => {
                self.lesson = Lesson::find(headers).filter(|_| self.holder.is_some());
                Some(Owed::Receipt)
            }
            (Some(_), true) => Some(Owed::Terms),
            (Some(_), false) if has_token(ingress, self.lists, headers) => Some(Owed::Terms),
            // Something on the way took the token, and would have met the wire form in its place.
            (Some(_), false) => Some(Owed::Other(format!("{}{}", Terms::NONE, self.ends))),
            (None, false) => owed_before_redirect(headers, host),
        };
        let edits = rejoined.edits.map_err(|error| self.reject(ingress, error, headers, host))?;
        self.has_passed = true;
        if rejoined.bytes.whole > 0 {
            host.count(Counter::Total(Total::BytesBefore), rejoined.bytes.split as u64);
            host.count(Counter::Total(Total::BytesAfter), rejoined.bytes.whole as u64);
        }
        Ok(edits)
    }

    /// The changes to the response's headers.
    pub fn on_response_headers(&mut self, ingress: &Ingress, host: &impl IngressHost) -> Vec<Edit> {
        let response = Response(|name: &str| host.outgoing_header(name));
        let mut edits = if self.has_passed { response.disarm(host) } else { Vec::new() };
        if let Some(lesson) =
            self.lesson.take().filter(|_| self.has_passed && response.is_success())
            && let Some(progress) = taught::take(lesson, host)
        {
            self.owed = Some(self.receipt_with(ingress, progress));
        }
        // An answer that came from the application must not pass for this filter's.
        edits.extend(self.take_answer(ingress).map(|answer| match has_room_for_answer(host) {
            true => Edit::set(wire::ANSWER, answer),
            false => Edit::remove(wire::ANSWER),
        }));
        edits
    }

    /// Call it as the request ends, however it ends. An internal redirect ends it with no
    /// response, and starts it again with no trace of its offer or wire form.
    pub fn on_end(&mut self, ingress: &Ingress, host: &impl IngressHost) {
        if let Some(answer) = self.take_answer(ingress) {
            host.leave_note(answer.into_bytes());
        }
    }

    #[cold]
    fn reject(
        &mut self,
        ingress: &Ingress,
        error: JoinError,
        request: &[Header<'_>],
        host: &impl IngressHost,
    ) -> Rejection {
        let throttle = ingress.warnings.get(IngressOutcome::from(error) as usize);
        if throttle.is_some_and(|throttle| throttle.lets_pass(host.now())) {
            host.warn(&format!("jwt-split ingress refused a request: {error}"));
        }
        let missed = |keeping| self.receipt_with(ingress, format_args!("{keeping}{}", self.ends));
        let owed = match error {
            JoinError::UnknownName => missed(Keeping::Missed),
            JoinError::Untaught => missed(Keeping::Untaught),
            _ => Owed::Other(Terms::refusal(&self.terms(ingress).full(self.ends))),
        };
        self.owed = self.owed.take().and(Some(owed));
        Rejection::new(error, self.take_answer(ingress), status::is_grpc(request))
    }

    fn receipt_with(&self, ingress: &Ingress, words: impl Display) -> Owed {
        Owed::Other(format!("{} {words}", self.terms(ingress).receipt(self.ends, self.holder)))
    }

    fn terms<'a>(&self, ingress: &'a Ingress) -> &'a Terms {
        ingress.terms(Abilities {
            keeps: self.keeps,
            learns: self.holder.is_some(),
            lists: self.lists,
        })
    }

    fn take_answer(&mut self, ingress: &Ingress) -> Option<String> {
        Some(match self.owed.take()? {
            Owed::Terms => self.terms(ingress).full(self.ends),
            Owed::Receipt => self.terms(ingress).receipt(self.ends, self.holder),
            Owed::Other(text) => text,
        })
    }
}

fn has_room_for_answer(host: &impl IngressHost) -> bool {
    let (count, bytes) = host.response_size();
    wire::has_room(count, bytes)
}

/// One promise covers all the tokens that the request asks to be kept, or there is none.
fn keep(
    ingress: &Ingress,
    rejoined: &Rejoined,
    store: &mut Store,
    host: &impl IngressHost,
) -> Option<Keeping> {
    let credential = rejoined.token().filter(|_| rejoined.offer == Some(Offer::Keep));
    let credential = credential.map(|token| (Name::of(token), token));
    let listed = rejoined.listed_to_keep.iter().map(|(name, token)| (*name, &token[..]));
    let mut promise = None;
    for token in credential.into_iter().chain(listed) {
        promise = store.keep(&ingress.config, host.downstream_connection()?, token, host.now());
        host.count(Counter::Total(if promise.is_some() { Total::Kept } else { Total::NotKept }), 1);
        promise?;
    }
    promise
}

fn has_token(ingress: &Ingress, lists: bool, headers: &[Header<'_>]) -> bool {
    Location::credentials(headers, &ingress.config.headers)
        .any(|location| Segments::parse(location.text()).is_ok())
        || lists && !Search::All.find(headers).is_empty()
}

fn owed_before_redirect(headers: &[Header<'_>], host: &impl IngressHost) -> Option<Owed> {
    let note = has(headers, wire::REDIRECTED).then(|| host.note())??;
    Some(Owed::Other(String::from_utf8(note.into_owned()).ok()?))
}
