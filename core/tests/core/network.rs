//! A caller, its pods and whatever stands between them, with a network that delays, reorders and loses what they send.
//!
//! A script of bytes chooses each event, so that seeded tests and the fuzzer can both drive it. It
//! panics as soon as a promise is broken.

use std::{cell::RefCell, rc::Rc, sync::LazyLock, time::Duration};

use jwt_split_core::{
    Config, Counter, Dictionary, Egress, EgressExchange, EgressOutcome, Format, Index, Learner,
    Total,
};

use super::{
    pod::{Pod, Served},
    proxy::{Headers, Proxy, edited, header, list, value},
    samples::{HEADER, claims, token_of, trained_on},
};

/// What may go wrong, besides delay, reordering, loss, closed connections and a full store.
#[derive(Clone, Copy, Default)]
pub struct Hazards {
    /// Either filter gets other settings.
    pub reloads: bool,
    /// Pods get another module or lose the filter, and clocks jump.
    pub upheaval: bool,
    /// Some connections end at a proxy or an application with no filter, which forwards, strips or
    /// echoes headers. Pods come and go, with and without the filter.
    pub middlemen: bool,
    /// Every destination is in `covered_destinations`, so any answer counts.
    pub covered: bool,
    /// The application refuses some calls after its work, and an error page replaces its reply.
    pub error_pages: bool,
    /// `learn` is on, with enough users for it.
    pub learning: bool,
}

#[derive(Debug, Default)]
pub struct Totals {
    pub succeeded: usize,
    pub references: usize,
    pub learned: usize,
    pub misses: usize,
    pub retried: usize,
    /// Compressed tokens that a middleman read.
    pub strays: usize,
}

pub fn run(script: &[u8], hazards: Hazards) -> Totals {
    let Some((&settings, script)) = script.split_first() else { return Totals::default() };
    let mut network = Network::new(settings, hazards);
    script.as_chunks().0.iter().for_each(|&[event, a, b]| network.step(event, a.into(), b.into()));
    while !network.under_way.is_empty() {
        network.deliver(0, 0);
    }
    network.totals
}

struct Network {
    hazards: Hazards,
    config: Config,
    egress: Egress,
    learner: Rc<RefCell<Option<Learner>>>,
    now: Duration,
    /// The first never has the filter.
    pods: [Pod; 3],
    /// Those of the caller, the pods and the middlemen, if there is mutual TLS.
    identities: Option<[&'static str; 3]>,
    connections: Vec<Connection>,
    opened: u64,
    calls: Vec<Call>,
    under_way: Vec<Attempt>,
    /// The names that have crossed the hop, as a log there would have them.
    leaked: Vec<Vec<u8>>,
    /// The terms last given at each endpoint, which anyone could have asked for.
    known_terms: [Option<Vec<u8>>; 2],
    totals: Totals,
}

/// An address is used again, or is a TCP proxy's, so each connection may lead anywhere.
#[derive(Clone, Copy)]
struct Connection {
    endpoint: u64,
    /// From a range so small that ports soon come round again.
    port: u64,
    id: u64,
    /// `None` for a middleman.
    pod: Option<usize>,
}

struct Call {
    sent: Headers,
    /// As the latest attempt left them.
    headers: Headers,
    /// Describes the latest attempt, as Envoy's properties do.
    proxy: Proxy,
    is_over: bool,
}

struct Attempt {
    call: usize,
    is_first: bool,
    exchange: EgressExchange,
    connection: Connection,
    request: Headers,
    response: Option<Headers>,
    has_run: bool,
}

impl Network {
    fn new(settings: u8, hazards: Hazards) -> Self {
        let mut config = receiver_config(0);
        config.index = [Index::Auto, Index::Always, Index::Never][usize::from(settings) % 3];
        config.format = if settings % 16 == 15 { Format::Parts } else { Format::Packed };
        config.learn = hazards.learning;
        config.covered_destinations.extend(hazards.covered.then(|| "*".into()));
        let mut pods =
            [Pod::default(), Pod::with(receiver_config(0)), Pod::with(receiver_config(0))];
        if hazards.learning {
            // It would leave nothing to learn.
            config.dictionaries.clear();
            config.references = settings.is_multiple_of(4);
            // Its memory gets an id of its own, as a real pod's does.
            pods[2].replace(receiver_config(0));
        }
        let identities = IDENTITIES[usize::from(settings) % IDENTITIES.len()];
        Self {
            hazards,
            learner: Rc::new(Learner::new(&config).into()),
            egress: Egress::new(config.clone()),
            config,
            now: Duration::from_secs(1000),
            pods,
            identities,
            connections: Vec::new(),
            opened: 0,
            calls: Vec::new(),
            under_way: Vec::new(),
            leaked: Vec::new(),
            known_terms: [None, None],
            totals: Totals::default(),
        }
    }

    fn step(&mut self, event: u8, a: usize, b: usize) {
        let pod = &mut self.pods[1 + a % 2];
        let user = if self.hazards.learning { a } else { a % USERS };
        match event {
            0..4 if self.hazards.middlemen => self.forge_an_answer(credential(user), b),
            4..12 if self.hazards.middlemen => self.call(cookie(user), b),
            0..64 => self.call(credential(user), b),
            64..67 => self.replay_a_name(a, b),
            67..70 => self.call(Vec::new(), b),
            70..232 => self.deliver(a, b),
            232..235 => self.lose(a, b),
            235..238 => self.hedge(a, b),
            238..240 => self.close(a, b),
            240 if self.hazards.middlemen => self.reschedule(1 + a % 2, b),
            241 if self.hazards.reloads && !self.config.references => {
                pod.upgrade(receiver_config(0))
            }
            240..250 => self.wait(Duration::from_millis(a as u64 * 8)),
            250 if self.hazards.reloads => pod.load(receiver_config(b)),
            255 if self.hazards.reloads => self.egress_reloads(),
            _ if !self.hazards.upheaval => {}
            251 => pod.replace(receiver_config(b)),
            252 => pod.filter = None,
            253 => pod.now = Duration::from_secs(b as u64),
            254 => self.now = Duration::from_secs(900 + b as u64),
            _ => {}
        }
    }

    fn call(&mut self, sent: Headers, choice: usize) {
        let proxy = Proxy { learner: Rc::clone(&self.learner), ..Proxy::default() };
        let call = Call { headers: sent.clone(), sent, proxy, is_over: false };
        self.calls.push(call);
        self.attempt(self.calls.len() - 1, true, choice);
    }

    fn replay_a_name(&mut self, which: usize, choice: usize) {
        if let Some(name) = self.leaked.iter().rev().nth(which % 4) {
            self.call(vec![header("authorization", name)], choice);
        }
    }

    /// A client sends the very answer that an ingress filter would give, in case it is echoed.
    fn forge_an_answer(&mut self, mut sent: Headers, choice: usize) {
        sent.extend(self.known_terms[choice % 2].iter().map(|terms| header(ANSWER, terms)));
        self.call(sent, choice);
    }

    /// A pod goes, and with it its connections. The one that comes may have no filter.
    fn reschedule(&mut self, pod: usize, choice: usize) {
        self.pods[pod].replace(receiver_config(0));
        self.pods[pod].filter.take_if(|_| choice.is_multiple_of(4));
        while let Some(open) = self.connections.iter().position(|it| it.pod == Some(pod)) {
            self.close(open, choice);
        }
    }

    fn attempt(&mut self, call: usize, is_first: bool, choice: usize) {
        let (connection, is_open) = self.connect(choice);
        let Call { headers, proxy, .. } = &mut self.calls[call];
        (proxy.now, proxy.endpoint) = (self.now, Some(connection.endpoint));
        let identities = self.identities.map(|[caller, pods, middlemen]| {
            [caller, if connection.pod.is_some() { pods } else { middlemen }]
        });
        (proxy.connection, proxy.identities) =
            (is_open.then_some(connection.port), identities.filter(|_| is_open));
        let mut exchange = EgressExchange::default();
        *headers = edited(headers, exchange.on_request(&mut self.egress, &list(headers), proxy));
        (proxy.connection, proxy.identities) = (Some(connection.port), identities);

        let request = headers.clone();
        let name = value(&request, "authorization").filter(|value| value.starts_with(NAMED));
        self.leaked.extend(name.map(Vec::from));
        self.under_way.push(Attempt {
            call,
            is_first,
            exchange,
            connection,
            request,
            response: None,
            has_run: false,
        });
    }

    fn connect(&mut self, choice: usize) -> (Connection, bool) {
        let (endpoint, port) = (choice as u64 % 2, choice as u64 / 2 % 2);
        let is_it = |open: &&Connection| (open.endpoint, open.port) == (endpoint, port);
        if let Some(&open) = self.connections.iter().find(is_it) {
            return (open, true);
        }
        self.opened += 1;
        let is_middleman = self.hazards.middlemen && (choice / 20).is_multiple_of(3);
        let pod = (!is_middleman).then_some([1, 2, 1, 2, 0][choice / 4 % 5]);
        let connection = Connection { endpoint, port, id: self.opened, pod };
        self.connections.push(connection);
        (connection, false)
    }

    /// Moves any one request or response to its end of the hop.
    fn deliver(&mut self, which: usize, choice: usize) {
        let Some(mut attempt) = self.take(which) else { return };
        match attempt.response.take() {
            Some(response) => self.finish(attempt, response, choice),
            None => {
                let mut response = self.serve(&attempt, choice);
                attempt.has_run = value(&response, ":status") == Some(b"200");
                if attempt.has_run && self.hazards.error_pages && choice.is_multiple_of(8) {
                    response = vec![header(":status", ["401", "403", "503"][choice % 3])];
                }
                attempt.response = Some(response);
                self.under_way.push(attempt);
            }
        }
    }

    fn serve(&mut self, attempt: &Attempt, choice: usize) -> Headers {
        let Connection { endpoint, id, pod, .. } = attempt.connection;
        let Some(pod) = pod else { return self.meddle(attempt, choice) };
        // Where identities can tell, the endpoint is a TCP proxy, as between two networks.
        let is_relayed = self.identities.is_some_and(|[caller, pods, _]| caller != pods);
        self.pods[pod].address = if is_relayed { own_address(pod) } else { endpoint };
        self.pods[pod].identities = self.identities.map(|[caller, pods, _]| [caller, pods]);

        let Served { passed, response } = self.pass_to(pod, id, attempt);
        let has_lost_filter = self.hazards.upheaval && pod != 0 && self.pods[pod].filter.is_none();
        let is_stray = passed.is_some_and(|passed| self.is_compressed(attempt, &passed));
        assert!(!is_stray || has_lost_filter, "an application read a compressed token");
        if let Some(terms) = value(&response, ANSWER).filter(|it| it.starts_with(b"split1")) {
            self.known_terms[endpoint as usize] = Some(terms.into());
        }
        response
    }

    /// What a middleman does with a request.
    fn meddle(&mut self, attempt: &Attempt, choice: usize) -> Headers {
        self.totals.strays += usize::from(self.is_compressed(attempt, &attempt.request));
        let (pod, id) = (choice % 3, u64::MAX - choice as u64 / 3 % 2);
        self.pods[pod].address = own_address(pod);
        self.pods[pod].identities = self.identities.map(|[_, pods, middlemen]| [middlemen, pods]);
        match choice / 6 % 8 {
            0 => [vec![header(":status", "200")], attempt.request.clone()].concat(),
            1 => {
                let mut stripped = attempt.request.clone();
                stripped.retain(|(name, _)| name != b"authorization" && name != b"cookie");
                self.pods[pod].serve(&stripped, id).response
            }
            _ => self.pass_to(pod, id, attempt).response,
        }
    }

    fn pass_to(&mut self, pod: usize, connection: u64, attempt: &Attempt) -> Served {
        let served = self.pods[pod].serve(&attempt.request, connection);
        assert!(self.pods[pod].store_bytes() <= STORE_BYTES as usize, "the store is over its cap");
        if let Some(passed) = served.passed.as_ref().filter(|it| !self.is_compressed(attempt, it)) {
            for name in ["authorization", "cookie"] {
                let sent = value(&self.calls[attempt.call].sent, name);
                assert_eq!(value(passed, name), sent, "a request arrived with another's token");
            }
        }
        served
    }

    /// A name that the client wrote itself does not count.
    fn is_compressed(&self, attempt: &Attempt, read: &Headers) -> bool {
        let has_marker = |headers: &Headers| {
            let is_marker = |text: &[u8]| [&b" split"[..], b"=split"].contains(&text);
            let credentials = ["authorization", "cookie"].map(|name| value(headers, name));
            credentials.into_iter().flatten().any(|text| text.windows(6).any(is_marker))
        };
        has_marker(read) && !has_marker(&self.calls[attempt.call].sent)
    }

    fn finish(&mut self, mut attempt: Attempt, response: Headers, choice: usize) {
        let call = &mut self.calls[attempt.call];
        let proxy = Proxy { response: response.clone(), now: self.now, ..call.proxy.clone() };
        let response = edited(&response, attempt.exchange.on_response(&mut self.egress, &proxy));
        proxy.train();
        if call.is_over
            || value(&call.sent, "authorization").is_some_and(|sent| sent.starts_with(NAMED))
        {
            return;
        }
        assert_eq!(value(&response, ANSWER), None);
        if attempt.has_run {
            assert_eq!(value(&response, "grpc-status"), None, "the application would run again");
            assert_eq!(value(&response, ":status"), value(&proxy.response, ":status"));
            call.is_over = true;
            self.totals.succeeded += 1;
            self.totals.references +=
                usize::from(proxy.has_counted(Counter::Egress(EgressOutcome::Reference)));
            self.totals.learned += proxy.total(Total::PackedWithLearned) as usize;
            self.totals.misses += proxy.total(Total::LearnedMissed) as usize;
            self.totals.misses += usize::from(proxy.has_counted(Counter::Total(Total::Missed)));
            return;
        }
        assert_eq!(value(&response, "grpc-status"), Some(&b"14"[..]), "a failure is not retryable");
        assert_eq!(value(&response, ":status"), Some(&b"421"[..]), "a pod looks sick");
        assert!(attempt.is_first, "a retry failed");
        self.totals.retried += 1;
        self.attempt(attempt.call, false, choice);
    }

    fn lose(&mut self, which: usize, choice: usize) {
        if let Some(attempt) = self.take(which) {
            self.reset(attempt, choice);
        }
    }

    fn reset(&mut self, attempt: Attempt, choice: usize) {
        if attempt.is_first {
            self.attempt(attempt.call, false, choice);
        }
    }

    fn hedge(&mut self, which: usize, choice: usize) {
        if let Some(attempt) = self.under_way.get(which % 4) {
            self.attempt(attempt.call, false, choice);
        }
    }

    fn close(&mut self, which: usize, choice: usize) {
        if which % 4 < self.connections.len() {
            let closed = self.connections.remove(which % 4).id;
            let cut = self.under_way.extract_if(.., |attempt| attempt.connection.id == closed);
            for attempt in cut.collect::<Vec<_>>() {
                self.reset(attempt, choice);
            }
        }
    }

    /// Requests take far less time than a token is kept for, so all that are under way arrive.
    fn wait(&mut self, time: Duration) {
        while let Some(request) = self.under_way.iter().position(|one| one.response.is_none()) {
            self.deliver(request, 0);
        }
        self.now += time;
        self.pods.iter_mut().for_each(|pod| pod.now += time);
    }

    /// Attempts that are under way stay with the old filter, which this model lets end first.
    fn egress_reloads(&mut self) {
        for attempt in &self.under_way {
            self.calls[attempt.call].is_over = true;
        }
        self.egress = Egress::new(self.config.clone());
    }

    fn take(&mut self, which: usize) -> Option<Attempt> {
        let which = which.checked_rem(self.under_way.len())?;
        Some(self.under_way.remove(which))
    }
}

fn receiver_config(variety: usize) -> Config {
    static DICTIONARY: LazyLock<Dictionary> = LazyLock::new(|| trained_on(100..130));
    let mut config = Config::default();
    config.dictionaries.extend((variety % 4 != 1).then(|| DICTIONARY.clone()));
    (config.references, config.learn) = (variety % 4 != 2, variety % 5 != 4);
    config.max_token_bytes = if variety % 8 == 3 { 100 } else { 65_536 };
    (config.reference_seconds, config.reference_store_bytes) = (10, STORE_BYTES);
    config
}

/// Users share signatures, as a forger would have them.
fn credential(user: usize) -> Headers {
    let claims = claims(user as u64).replace("Ångström", "Li");
    let token = token_of(HEADER, claims.as_bytes(), &[user as u8 % 6; 64]);
    vec![header("authorization", [b"Bearer ", &token[..]].concat())]
}

fn cookie(user: usize) -> Headers {
    let bearer = credential(user).remove(0).1;
    vec![header("cookie", [b"session=", &bearer[b"Bearer ".len()..]].concat())]
}

fn own_address(pod: usize) -> u64 {
    100 + pod as u64
}

/// Workloads often share a service account.
const IDENTITIES: [Option<[&str; 3]>; 5] = [
    None,
    Some(["frontend", "cart", "proxy"]),
    Some(["frontend", "cart", "cart"]),
    Some(["frontend", "cart", "frontend"]),
    Some(["default", "default", "default"]),
];
const ANSWER: &str = "x-jwt-split-answer";
const NAMED: &[u8] = b"Bearer split2.";
const USERS: usize = 8;
/// Room for about ten tokens, where there are up to 32.
const STORE_BYTES: u32 = 8000;
