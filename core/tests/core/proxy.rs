//! A host in memory: what a proxy knows of one request.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell, RefMut},
    collections::BTreeMap,
    iter,
    ops::DerefMut,
    rc::Rc,
    time::Duration,
};

use jwt_split_core::host::{EgressHost, Host, IngressHost};
use jwt_split_core::{
    ConnectionIds, Counter, Edit, EgressOutcome, Endpoint, Ends, Header, Identities, Learner,
    Taught, Total,
};

pub type Headers = Vec<(Vec<u8>, Vec<u8>)>;

/// Clones share the note and all that is reported, as the attempts of one request do.
#[derive(Clone, Default)]
pub struct Proxy {
    pub now: Duration,
    pub cluster: Option<String>,
    pub may_be_stale: bool,
    pub endpoint: Option<u64>,
    pub connection: Option<u64>,
    pub ids: Option<ConnectionIds>,
    pub is_mirror: bool,
    /// The caller's and the receiver's, under mutual TLS.
    pub identities: Option<[&'static str; 2]>,
    pub learner: Rc<RefCell<Option<Learner>>>,
    /// How often it has been handed samples.
    pub wakes: Rc<Cell<usize>>,
    pub taught: Option<Rc<RefCell<Taught>>>,
    pub response: Headers,
    pub is_local_reply: bool,
    pub note: Rc<RefCell<Option<Vec<u8>>>>,
    pub counts: Rc<RefCell<Vec<(Counter, u64)>>>,
    pub warnings: Rc<RefCell<Vec<String>>>,
    pub filter_state: Rc<RefCell<BTreeMap<String, String>>>,
}

pub const CART: &str = "outbound|80||cart.shop.svc.cluster.local";

impl Proxy {
    pub fn has_counted(&self, counter: Counter) -> bool {
        self.counts.borrow().iter().any(|&(counted, _)| counted == counter)
    }

    pub fn total(&self, total: Total) -> u64 {
        let counts = self.counts.borrow();
        counts.iter().filter(|(it, _)| *it == Counter::Total(total)).map(|(_, sum)| sum).sum()
    }

    /// Does all the training that is due.
    pub fn train(&self) {
        let Some(mut learner) = self.learner() else { return };
        while let Some(mut training) = learner.next_training(self.now) {
            learner.adopt(iter::repeat_with(|| training.step()).flatten().next().unwrap());
        }
    }

    pub fn outcome(&self) -> EgressOutcome {
        let is_counted = |outcome: &&_| self.has_counted(Counter::Egress(**outcome));
        *EgressOutcome::ALL.iter().find(is_counted).unwrap()
    }
}

impl Host for Proxy {
    fn now(&self) -> Duration {
        self.now
    }

    fn downstream_connection(&self) -> Option<u64> {
        self.connection.or(Some(0)).filter(|_| !self.is_mirror)
    }

    fn response_header(&self, name: &str) -> Option<Cow<'_, [u8]>> {
        value(&self.response, name).map(Cow::Borrowed)
    }

    fn count(&self, counter: Counter, amount: u64) {
        self.counts.borrow_mut().push((counter, amount));
    }

    fn warn(&self, message: &str) {
        self.warnings.borrow_mut().push(message.into());
    }

    fn set_filter_state(&self, key: &str, value: &str) {
        self.filter_state.borrow_mut().insert(key.into(), value.into());
    }

    fn leave_note(&self, note: Vec<u8>) {
        self.note.replace(Some(note));
    }

    fn note(&self) -> Option<Cow<'_, [u8]>> {
        self.note.borrow().clone().map(Cow::Owned)
    }
}

impl EgressHost for Proxy {
    fn cluster(&self) -> Option<Cow<'_, [u8]>> {
        Some(self.cluster.as_deref().unwrap_or(CART).as_bytes().into())
    }

    fn cluster_may_be_stale(&self) -> bool {
        self.may_be_stale
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Some(Endpoint::new(
            &self.endpoint?.to_be_bytes(),
            self.ids.unwrap_or(ConnectionIds::Reused),
        ))
    }

    fn connection(&self) -> Option<u64> {
        self.connection
    }

    fn identities(&self) -> Option<Identities<'_>> {
        let [caller, receiver] = self.identities?.map(|name| name.as_bytes().into());
        Some(Identities { caller, receiver })
    }

    fn learner(&self) -> Option<impl DerefMut<Target = Learner>> {
        RefMut::filter_map(self.learner.borrow_mut(), Option::as_mut).ok()
    }

    fn wake_trainer(&self) {
        self.wakes.update(|wakes| wakes + 1);
    }

    fn is_local_reply(&self) -> bool {
        self.is_local_reply
    }
}

impl IngressHost for Proxy {
    fn ends(&self) -> Ends {
        Ends::new(self.endpoint.map(u64::to_be_bytes).as_ref().map(|it| &it[..]), self.identities())
    }

    fn taught(&self) -> Option<impl DerefMut<Target = Taught>> {
        self.taught.as_deref().map(RefCell::borrow_mut)
    }

    fn response_size(&self) -> (usize, usize) {
        (self.response.len(), self.response.iter().map(|(_, value)| value.len()).sum())
    }
}

pub fn header(name: &str, value: impl AsRef<[u8]>) -> (Vec<u8>, Vec<u8>) {
    (name.into(), value.as_ref().into())
}

pub fn headers<const N: usize>(pairs: [(&str, &str); N]) -> Headers {
    pairs.map(|(name, value)| header(name, value)).into()
}

pub fn value<'a>(headers: &'a Headers, name: &str) -> Option<&'a [u8]> {
    headers.iter().find(|(other, _)| other == name.as_bytes()).map(|(_, value)| &value[..])
}

pub fn list(headers: &Headers) -> Vec<Header<'_>> {
    headers.iter().map(|(name, value)| (name.as_slice(), value.as_slice())).collect()
}

/// As Envoy does it: a header that is set moves to the end.
fn edited_by_envoy(headers: &Headers, edits: Vec<Edit>) -> Headers {
    let mut headers = headers.clone();
    for (Edit { name, value }, adds) in Edit::steps(&edits) {
        headers.retain(|(other, _)| adds || other != name.as_bytes());
        headers.extend(value.iter().map(|value| header(name, value)));
    }
    headers
}

/// The same, but for the usual few edits each header stays in its place, which is easier to assert.
pub fn edited(headers: &Headers, edits: Vec<Edit>) -> Headers {
    let is_list = |value: &[u8]| value.starts_with(b"3 ");
    if value(headers, "x-jwt-packed")
        .or(edits.first().and_then(|it| it.value.as_deref()))
        .is_some_and(is_list)
    {
        return edited_by_envoy(headers, edits);
    }
    let mut headers = headers.clone();
    for Edit { name, value } in edits {
        let position =
            headers.iter().position(|(other, _)| other == name.as_bytes()).unwrap_or(headers.len());
        headers.retain(|(other, _)| other != name.as_bytes());
        headers.splice(position..position, value.map(|value| header(&name, value)));
    }
    headers
}
