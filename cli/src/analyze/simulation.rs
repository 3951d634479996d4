//! Streams requests through the model in batches. The first batch also trains a dictionary.

use std::collections::HashMap;

use jwt_split_core::{Config, Trainer};
use jwt_split_traffic::Request;

use super::clock::Clock;
use super::model::{Connection, Model};
use super::outgoing::{Forwarder, Outgoing};
use super::report::Cost;
use crate::jwt::Jwt;
use crate::output::count;
use crate::place::Place;
use crate::samples::Samples;

pub(super) struct Simulation {
    forwarder: Forwarder,
    config: Config,
    place: Place,
    samples: Samples,
    batch: Vec<Outgoing>,
    batch_bytes: usize,
    /// Made at the end of the first batch.
    model: Option<Model>,
    connections: HashMap<u64, Connection>,
    caveats: Vec<String>,
}

pub(super) struct Prediction {
    pub(super) costs: Vec<Cost>,
    /// With the dictionaries of the trained form.
    pub(super) config: Config,
    pub(super) has_guessed_times: bool,
    pub(super) caveats: Vec<String>,
}

impl Simulation {
    pub(super) fn new(config: Config, min_subjects: usize, istio: bool, place: Place) -> Self {
        let credential_header = config.headers.concat();
        Self {
            forwarder: Forwarder { credential_header, istio, requests: 0, clock: Clock::default() },
            config,
            place,
            samples: Samples::new(min_subjects, Trainer::DEFAULT_MAX_BYTES),
            batch: Vec::new(),
            batch_bytes: 0,
            model: None,
            connections: HashMap::new(),
            caveats: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, request: &Request, jwt: Option<&Jwt<'_>>) {
        if self.batch_bytes > MAX_BATCH_BYTES {
            if self.trains() {
                let requests = count(self.forwarder.requests, "request");
                self.caveats.push(format!(
                    "Only the first {requests} were trained on; `jwt-split train` samples them all."
                ));
            }
            self.model = Some(self.run_batch());
        }
        if let Some(jwt) = jwt.filter(|_| self.trains()) {
            self.samples.add(jwt);
        }
        let outgoing = self.forwarder.forward(request, jwt);
        self.batch_bytes += outgoing.memory();
        self.batch.push(outgoing);
    }

    pub(super) fn finish(mut self) -> Prediction {
        let costs = self.run_batch().costs();
        let has_guessed_times = self.forwarder.clock.has_guessed;
        Prediction { costs, config: self.config, has_guessed_times, caveats: self.caveats }
    }

    fn trains(&self) -> bool {
        self.model.is_none() && self.config.dictionaries.is_empty()
    }

    /// Runs one connection at a time, so that only a few need to be held.
    fn run_batch(&mut self) -> Model {
        if self.trains() {
            self.train();
        }
        let mut model = self.model.take().unwrap_or_else(|| Model::new(&self.config, self.place));
        let mut batch: Vec<_> = self.batch.iter().map(|one| (one, model.refer(one))).collect();
        batch.sort_by_key(|(request, _)| request.departure.connection);
        let mut earlier = std::mem::take(&mut self.connections);
        for requests in batch.chunk_by(|a, b| a.0.departure.connection == b.0.departure.connection)
        {
            let key = requests[0].0.departure.connection;
            let mut connection = earlier.remove(&key).unwrap_or_else(|| model.connect());
            requests
                .iter()
                .for_each(|(request, referred)| model.send(request, referred, &mut connection));
            if self.connections.len() < MAX_HELD_CONNECTIONS {
                self.connections.insert(key, connection);
            }
        }
        self.batch.clear();
        self.batch_bytes = 0;
        model
    }

    fn train(&mut self) {
        let dictionary = match self.samples.train() {
            Ok(dictionary) => dictionary,
            Err(error) => {
                let remedy = "Add tokens of more users, or lower --min-subjects";
                return self.caveats.push(format!("No dictionary was trained: {error}. {remedy}."));
            }
        };
        self.caveats.extend(match self.samples.optimism(&dictionary) {
            Some(..3.0) => None,
            Some(bytes) => Some(format!(
                "The dictionary was trained on these users. A new user's token packs about \
                 {bytes:.0} bytes larger."
            )),
            None => Some(
                "The dictionary was trained on these few users. Expect less of it for new ones."
                    .to_owned(),
            ),
        });
        self.config.dictionaries.push(dictionary);
    }
}

const MAX_BATCH_BYTES: usize = 32 << 20;
/// The others start the next batch with empty tables.
const MAX_HELD_CONNECTIONS: usize = 16;
