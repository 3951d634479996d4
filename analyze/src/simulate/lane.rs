//! One way to send tokens, with both table sizes.

use std::time::Duration;

use jwt_split_core::{Config, EgressOutcome, Header};
use jwt_split_traffic::hpack::DEFAULT_TABLE_BYTES;

use super::block::Changes;
use super::form::Form;
use super::mesh::Mesh;
use super::outgoing::Outgoing;
use super::place::Place;
use super::sender::{Departure, Receiver, Sender, Sent};

pub(super) struct Lane {
    /// `None` is the baseline: the same requests without their tokens.
    pub(super) form: Option<Form>,
    /// `None` if the form needs no filter.
    ends: Option<Ends>,
    /// How long it has run before the input's first request.
    head_start: Duration,
}

struct Ends {
    default_table: Sender,
    /// `None` if the form is the same whatever the table, or is not weighed with this one.
    large_table: Option<Sender>,
    /// It serves both, since they supply the same tokens at the same times.
    receiver: Receiver,
}

impl Lane {
    pub(super) fn all(config: &Config, mesh: Mesh) -> Vec<Self> {
        let forms = Form::ALL.into_iter().filter(|form| match form {
            Form::Plain | Form::Parts | Form::Packed => true,
            Form::Trained => !config.dictionaries.is_empty(),
            // Each of the others takes an EnvoyFilter.
            _ => mesh.place == Place::Upstream,
        });
        let lanes = forms.map(|form| Self::new(Some(form), config, mesh));
        [Self::new(None, config, mesh)].into_iter().chain(lanes).collect()
    }

    pub(super) fn new(form: Option<Form>, config: &Config, mesh: Mesh) -> Self {
        let ends = form.and_then(|form| {
            let config = form.configure(config).filter(|_| !mesh.leaves_tokens_whole())?;
            let sender = |table_bytes: usize| {
                let mut config = config.clone();
                config.hpack_table_size = table_bytes as u32;
                Sender::new(config, mesh.place)
            };
            let has_both = form != Form::Parts && !form.learns();
            Some(Ends {
                default_table: sender(DEFAULT_TABLE_BYTES),
                large_table: has_both.then(|| sender(LARGE_TABLE_BYTES)),
                receiver: Receiver::new(config),
            })
        });
        Self { form, ends, head_start: Duration::ZERO }
    }

    pub(super) fn learns(&self) -> bool {
        self.form.is_some_and(Form::learns)
    }

    pub(super) fn wait(&mut self, time: Duration) {
        self.head_start = self.head_start.saturating_add(time);
    }

    /// Shows a request to the learner, on a connection that no other takes.
    pub(super) fn sample(&mut self, request: &Outgoing) {
        let Some(Ends { default_table, receiver, .. }) = &mut self.ends else { return };
        let Departure { service, time, .. } = request.call.departure(false);
        let aside = Departure { service, pool: service, time, ..Departure::default() };
        default_table.send(&request.borrowed(), aside, receiver);
    }

    /// `headers` are those of `request`.
    pub(super) fn send(&mut self, request: &Outgoing, headers: &[Header<'_>]) -> LaneChanges {
        let Some(form) = self.form else {
            let default_table = Changes::removing_tokens(headers, request);
            return LaneChanges { default_table, ..LaneChanges::default() };
        };
        let Some(ends) = self.ends.as_mut().filter(|_| request.has_tokens()) else {
            return LaneChanges::default();
        };
        let mut departure = request.call.departure(form.is_hashed());
        departure.time = departure.time.saturating_add(self.head_start);
        let mut send = |sender: &mut Sender| sender.send(headers, departure, &mut ends.receiver);
        let sent = send(&mut ends.default_table);
        let differs = |other: &Sent| other.edits != sent.edits;
        let other = ends.large_table.as_mut().map(send).filter(differs);
        LaneChanges {
            default_table: Changes::by_filter(headers, &sent),
            large_table: other.map(|other| Changes::by_filter(headers, &other)),
            warm_up: sent.warm_up,
            is_reference: sent.outcome == EgressOutcome::Reference,
        }
    }
}

/// What a lane does to one request.
#[derive(Default)]
pub(super) struct LaneChanges {
    pub(super) default_table: Changes,
    /// `None` if they are the same, as they mostly are.
    pub(super) large_table: Option<Changes>,
    /// How many requests had to travel whole first, to negotiate.
    pub(super) warm_up: u32,
    pub(super) is_reference: bool,
}

impl LaneChanges {
    pub(super) fn memory(&self) -> usize {
        let large_table = self.large_table.as_ref().map_or(0, Changes::memory);
        size_of::<Self>() + self.default_table.memory() + large_table
    }
}

pub(crate) const LARGE_TABLE_BYTES: usize = 65536;
