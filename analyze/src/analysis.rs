//! Takes each request through the three layers.

use jwt_split_core::{Config, Dictionary};
use jwt_split_traffic::{Request, Summary};

use crate::present::recommend::{Case, Choice};
use crate::present::report::{Hop, Money, Report};
use crate::read::carriers::Carriers;
use crate::read::census::Census;
use crate::read::tokens::Found;
use crate::simulate::clock::Clock;
use crate::simulate::destination;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::money::{Prices, Tariff};
use crate::simulate::plan::Planner;
use crate::simulate::simulation::{Prediction, Simulation};
use crate::simulate::usage::Usage;

/// What the user says of their mesh and their traffic.
pub struct Options {
    /// For the trained forms. If there are none, one is trained on the first requests.
    pub dictionaries: Vec<Dictionary>,
    /// Whether the requests were read for the tokens of some headers only.
    pub are_headers_chosen: bool,
    /// A value is kept or shown only if this many subjects share it.
    pub min_subjects: usize,
    pub mesh: Mesh,
    /// Requests a second, in place of the input's.
    pub rate: Option<f64>,
    /// How many would load the filters, in place of those that the input shows.
    pub proxies: Option<u64>,
    pub prices: Prices,
}

/// Streams requests in bounded memory.
pub struct Analysis {
    census: Census,
    carriers: Carriers,
    simulation: Simulation,
    mesh: Mesh,
    proxies: Option<u64>,
    prices: Prices,
}

impl Analysis {
    pub fn new(options: Options) -> Self {
        let Options { dictionaries, are_headers_chosen, min_subjects, mesh, rate, proxies, prices } =
            options;
        let mut config = Config::default();
        config.dictionaries = dictionaries;
        Self {
            census: Census::new(min_subjects),
            carriers: Carriers::new(are_headers_chosen),
            simulation: Simulation::new(config, min_subjects, mesh, Clock::new(rate)),
            mesh,
            proxies,
            prices,
        }
    }

    /// Give requests in the input's order.
    pub fn add(&mut self, request: &Request) {
        let found = Found::new(request);
        self.census.add(request, &found);
        self.carriers.add(request, &found.tokens);
        self.simulation.add(request, &found, &self.carriers.names);
    }

    pub fn requests(&self) -> u64 {
        self.census.requests
    }

    /// `None` if no request had a JWT.
    pub fn finish(self, summary: &Summary) -> Option<Report> {
        let Self { census, carriers, simulation, mesh, proxies, prices } = self;
        if !census.has_tokens() {
            return None;
        }
        let Prediction {
            mut forms,
            mut costs,
            destinations,
            mut config,
            rate,
            callers,
            caveats,
            training_caveats,
        } = simulation.finish(summary);
        config.headers = carriers.list();
        let needs_authorization =
            |form| form == Form::Parts || form == Form::References && !carriers.has_embedded();
        forms.retain(|&form| carriers.has_authorization() || !needs_authorization(form));
        costs.retain(|cost| forms.contains(&cost.format));

        let all: Usage = destinations.iter().map(|(_, usage)| usage).sum();
        let receivers = destinations.len() as u64 * u64::from(mesh.endpoints);
        let tariff = Tariff { rate, prices, proxies: proxies.unwrap_or(callers + receivers) };
        let plans =
            Planner { all: &all, destinations: &destinations, mesh, tariff: &tariff }.plans();
        let choice = Choice::among(&plans)?;
        let ranking = destination::rank(&destinations, choice.with_filters.setup.form());
        let has_responses = census.has_responses(summary);
        let case = Case {
            choice: &choice,
            all: &all,
            costs: &costs,
            destinations: &ranking,
            mesh,
            tariff: &tariff,
            config: &config,
            has_responses,
            doubts: census.doubts(summary),
        };
        let mut notes = [census.caveats(summary), carriers.caveats(), caveats].concat();
        let main_notes = notes.len();
        notes.extend(carriers.list_caveat().into_iter().chain(training_caveats));
        Some(Report {
            recommendation: case.recommend(),
            money: Money::new(choice.with_filters, &all, tariff),
            plans,
            traffic: census.finish(&carriers, summary),
            mesh,
            callers,
            costs,
            hop: Hop::new(&forms, &all, has_responses),
            destinations: ranking,
            dictionaries: config.dictionaries,
            notes,
            main_notes,
        })
    }
}
