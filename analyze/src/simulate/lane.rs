//! One way to send tokens, with both table sizes.

use jwt_split_core::{Config, EgressOutcome, Header};
use jwt_split_traffic::hpack::DEFAULT_TABLE_BYTES;

use super::block::Changes;
use super::form::Form;
use super::outgoing::Outgoing;
use super::place::Place;
use super::sender::{Receiver, Sender};

pub(super) struct Lane {
    /// `None` is the baseline: the same requests without their tokens.
    pub(super) form: Option<Form>,
    /// `None` if the form needs no filter.
    default_table: Option<Sender>,
    /// `None` also if the form is the same whatever the table.
    large_table: Option<Sender>,
}

impl Lane {
    pub(super) fn all(config: &Config, place: Place) -> Vec<Self> {
        let forms = Form::ALL.into_iter().filter(|form| match form {
            Form::Trained => !config.dictionaries.is_empty(),
            Form::References => place == Place::Upstream,
            _ => true,
        });
        let baseline = Self { form: None, default_table: None, large_table: None };
        [baseline].into_iter().chain(forms.map(|form| Self::new(form, config, place))).collect()
    }

    fn new(form: Form, config: &Config, place: Place) -> Self {
        let sender = |table_bytes: usize| {
            let mut config = form.configure(config)?;
            config.hpack_table_size = table_bytes as u32;
            Some(Sender::new(config, place))
        };
        Self {
            form: Some(form),
            default_table: sender(DEFAULT_TABLE_BYTES),
            large_table: if form == Form::Parts { None } else { sender(LARGE_TABLE_BYTES) },
        }
    }

    /// `headers` are those of `request`.
    pub(super) fn send(
        &mut self,
        request: &Outgoing,
        headers: &[Header<'_>],
        receiver: &mut Receiver,
        events: &mut Events,
    ) -> LaneChanges {
        let for_both = |changes| LaneChanges { default_table: changes, large_table: None };
        if self.form.is_none() {
            return for_both(Changes::removing_tokens(headers, request));
        }
        let Some(sender) = self.default_table.as_mut().filter(|_| request.has_tokens()) else {
            return for_both(Changes::default());
        };
        let mut send = |sender: &mut Sender| {
            let sent = sender.send(headers, request.call.departure, receiver);
            events.warm_up = sent.warm_up;
            events.is_reference |= sent.outcome == EgressOutcome::Reference;
            sent
        };
        let sent = send(sender);
        let other = self.large_table.as_mut().map(send).filter(|other| other.edits != sent.edits);
        LaneChanges {
            default_table: Changes::by_filter(headers, &sent),
            large_table: other.map(|other| Changes::by_filter(headers, &other)),
        }
    }
}

/// What a lane does to one request.
pub(super) struct LaneChanges {
    pub(super) default_table: Changes,
    /// `None` if they are the same, as they mostly are.
    pub(super) large_table: Option<Changes>,
}

impl LaneChanges {
    pub(super) fn memory(&self) -> usize {
        let large_table = self.large_table.as_ref().map_or(0, Changes::memory);
        size_of::<Self>() + self.default_table.memory() + large_table
    }
}

/// What befell one request, in any lane.
#[derive(Default)]
pub(super) struct Events {
    /// How many requests had to travel whole first, to negotiate.
    pub(super) warm_up: u32,
    pub(super) is_reference: bool,
}

pub(crate) const LARGE_TABLE_BYTES: usize = 65536;
