//! Takes each request through the three layers.

use jwt_split_core::{Config, Dictionary};
use jwt_split_traffic::{Request, Summary};

use crate::present::recommend::Case;
use crate::present::report::{Hop, Report};
use crate::read::carriers::Carriers;
use crate::read::census::Census;
use crate::read::tokens::Found;
use crate::simulate::clock::Clock;
use crate::simulate::form::Form;
use crate::simulate::mesh::Mesh;
use crate::simulate::money::{Money, Prices};
use crate::simulate::plan::Plan;
use crate::simulate::simulation::{Prediction, Simulation};
use crate::simulate::usage::Usage;

/// What the user says of their mesh and their traffic.
pub struct Options {
    /// To pack with. If there are none, one is trained on the first requests.
    pub dictionaries: Vec<Dictionary>,
    /// Whether the requests were read for the tokens of some headers only.
    pub are_headers_chosen: bool,
    /// A value is kept or shown only if this many subjects share it.
    pub min_subjects: usize,
    pub mesh: Mesh,
    /// Requests a second, in place of the input's.
    pub rate: Option<f64>,
    pub prices: Prices,
}

/// Streams requests in bounded memory.
pub struct Analysis {
    census: Census,
    carriers: Carriers,
    simulation: Simulation,
    mesh: Mesh,
    prices: Prices,
}

impl Analysis {
    pub fn new(options: Options) -> Self {
        let Options { dictionaries, are_headers_chosen, min_subjects, mesh, rate, prices } =
            options;
        let mut config = Config::default();
        config.dictionaries = dictionaries;
        Self {
            census: Census::new(min_subjects),
            carriers: Carriers::new(are_headers_chosen),
            simulation: Simulation::new(config, min_subjects, mesh, Clock::new(rate)),
            mesh,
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
        let Self { census, carriers, simulation, mesh, prices } = self;
        if !census.has_tokens() {
            return None;
        }
        let Prediction { mut costs, destinations, mut config, rate, caveats } =
            simulation.finish(summary);
        config.headers = carriers.list();
        let needs_authorization =
            |form| form == Form::Parts || form == Form::References && !carriers.has_embedded();
        costs.retain(|cost| carriers.has_authorization() || !needs_authorization(cost.format));
        let mut forms: Vec<_> = costs.iter().map(|cost| cost.format).collect();
        forms.dedup();

        let all: Usage = destinations.iter().map(|(_, usage)| usage).sum();
        let plan = Plan::new(&forms, &all, &destinations);
        let money = Money::new(&plan, &all, rate, prices);
        let has_responses = census.has_responses(summary);
        let case = Case {
            plan: &plan,
            all: &all,
            costs: &costs,
            money: &money,
            config: &config,
            has_responses,
        };
        let mut notes = [census.caveats(summary), carriers.caveats()].concat();
        notes.extend(caveats.into_iter().filter(|_| all.with_token > 0));
        Some(Report {
            recommendation: case.recommend(),
            traffic: census.finish(&carriers, summary),
            mesh,
            costs,
            hop: Hop::new(&forms, &all, has_responses),
            destinations: plan.ranking,
            money,
            notes,
        })
    }
}
