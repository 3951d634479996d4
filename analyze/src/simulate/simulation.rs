//! Streams requests through the filters and the model. The first ones also train a dictionary,
//! and let the filters learn theirs.

use jwt_split_core::{Config, Trainer};
use jwt_split_traffic::{HopBytes, Request, Summary};

use super::clock::{Clock, Rate};
use super::destination;
use super::filters::Filters;
use super::form::Form;
use super::mesh::Mesh;
use super::model::{Cost, Model};
use super::outgoing::{Forwarder, Outgoing};
use super::samples::Samples;
use super::usage::Usage;
use crate::read::tally::Tally;
use crate::read::tokens::Found;
use crate::read::words::count;

pub(crate) struct Simulation {
    forwarder: Forwarder,
    config: Config,
    mesh: Mesh,
    /// `None` if a dictionary was given, and once one is trained.
    samples: Option<Samples>,
    /// The requests that wait for the dictionary.
    held: Vec<Outgoing>,
    held_bytes: usize,
    running: Option<(Filters, Model)>,
    destinations: Tally<Usage>,
    training_caveats: Vec<String>,
}

pub(crate) struct Prediction {
    pub(crate) forms: Vec<Form>,
    pub(crate) costs: Vec<Cost>,
    pub(crate) destinations: Vec<(Option<String>, Usage)>,
    /// With the dictionaries of the trained form.
    pub(crate) config: Config,
    pub(crate) rate: Rate,
    pub(crate) callers: u64,
    pub(crate) caveats: Vec<String>,
    /// These bear only on the trained forms.
    pub(crate) training_caveats: Vec<String>,
}

impl Simulation {
    pub(crate) fn new(config: Config, min_subjects: usize, mesh: Mesh, clock: Clock) -> Self {
        let trains = config.dictionaries.is_empty();
        Self {
            forwarder: Forwarder::new(mesh, clock),
            config,
            mesh,
            samples: trains.then(|| Samples::new(min_subjects, Trainer::DEFAULT_MAX_BYTES, &[])),
            held: Vec::new(),
            held_bytes: 0,
            running: None,
            destinations: Tally::new(min_subjects, &[""]),
            training_caveats: Vec::new(),
        }
    }

    /// `headers` are those that the filters are to compress. They may grow.
    pub(crate) fn add(&mut self, request: &Request, found: &Found<'_>, headers: &[String]) {
        if self.config.headers != headers {
            self.config.headers = headers.to_vec();
            if let Some((filters, _)) = &mut self.running {
                filters.reconfigure(&self.config);
            }
        }
        if self.running.is_none() && self.held_bytes > MAX_HELD_BYTES {
            if self.samples.is_some() {
                let requests = count(self.forwarder.requests, "request");
                self.training_caveats.push(format!(
                    "Only the first {requests} were trained on; `jwt-split train` samples them all."
                ));
            }
            self.running = Some(self.start());
        }

        let outgoing = self.forwarder.forward(request, found);
        if let Some((filters, model)) = &mut self.running {
            return model.add(filters.run(outgoing), &mut self.destinations);
        }
        if let Some(samples) = &mut self.samples {
            found.jwts().for_each(|jwt| _ = samples.add(jwt));
        }
        self.held_bytes += outgoing.memory();
        self.held.push(outgoing);
    }

    pub(crate) fn finish(mut self, summary: &Summary) -> Prediction {
        let (filters, model) = self.running.take().unwrap_or_else(|| self.start());
        let Self { forwarder, config, mut destinations, training_caveats, .. } = self;
        let costs = model.finish(&mut destinations);

        let both_ways = |bytes: &HopBytes| bytes.sent + bytes.received;
        for (name, bytes) in &summary.destinations {
            destinations.entry(&destination::host(name), &[]).captured_bytes += both_ways(bytes);
        }
        if let bytes @ 1.. = both_ways(&summary.other_destinations) {
            destinations.unnamed().captured_bytes += bytes;
        }
        destinations.forget(Usage::is_uncounted);
        Prediction {
            forms: filters.forms().flatten().collect(),
            costs,
            destinations: destinations.into_rows(),
            config,
            rate: forwarder.clock.rate(),
            callers: forwarder.callers.count(),
            caveats: forwarder.caveats(),
            training_caveats,
        }
    }

    fn start(&mut self) -> (Filters, Model) {
        if let Some(samples) = self.samples.take().filter(|samples| samples.subjects() > 0) {
            self.train(&samples);
        }
        let mut filters = Filters::new(&self.config, self.mesh);
        filters.rehearse(&self.held, MAX_HELD_BYTES.div_ceil(self.held_bytes.max(1)));
        let mut model = Model::new(filters.forms());
        for request in std::mem::take(&mut self.held) {
            model.add(filters.run(request), &mut self.destinations);
        }
        (filters, model)
    }

    fn train(&mut self, samples: &Samples) {
        let dictionary = match samples.train() {
            Ok(dictionary) => dictionary,
            Err(error) => {
                let remedy = "Add tokens of more users, or lower --min-subjects";
                return self
                    .training_caveats
                    .push(format!("No dictionary was trained: {error}. {remedy}."));
            }
        };
        self.training_caveats.extend(match samples.optimism(&dictionary) {
            Some(..3.0) => None,
            Some(bytes) => Some(format!(
                "The dictionary was trained on these users. A new user's token takes about \
                 {bytes:.0} bytes more."
            )),
            None => Some(
                "The dictionary was trained on these few users. Expect less of it for new ones."
                    .to_owned(),
            ),
        });
        self.config.dictionaries.push(dictionary);
    }
}

const MAX_HELD_BYTES: usize = 32 << 20;
