//! Takes each request through the three layers.

use jwt_split_traffic::{Request, Summary};

use crate::present::report::Report;
use crate::read::census::Census;
use crate::read::tokens::Found;
use crate::simulate::mesh::Mesh;
use crate::simulate::money::{Prices, Tariff};
use crate::simulate::simulation::Simulation;

/// What the user says of their mesh, and of their bill.
#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    #[command(flatten)]
    mesh: Mesh,
    #[command(flatten)]
    prices: Prices,
}

/// Streams requests in bounded memory.
pub struct Analysis {
    census: Census,
    simulation: Simulation,
    options: Options,
}

impl Analysis {
    /// A name is shown only if `min_subjects` subjects share it.
    pub fn new(options: Options, min_subjects: usize) -> Self {
        let simulation = Simulation::new(options.mesh, min_subjects);
        Self { census: Census::new(min_subjects), simulation, options }
    }

    /// Give requests in the input's order.
    pub fn add(&mut self, request: &Request) {
        let found = Found::new(request);
        self.census.add(request, &found);
        self.simulation.add(request, &found);
    }

    pub fn requests(&self) -> u64 {
        self.census.requests
    }

    /// `None` if no request had a JWT.
    pub fn finish(self, summary: &Summary) -> Option<Report> {
        let Options { mesh, prices } = self.options;
        let traffic = self.census.finish(summary)?;
        let prediction = self.simulation.finish(summary);
        let receivers = prediction.hosts.len() as u64 * u64::from(mesh.endpoints);
        let proxies = mesh.proxies.unwrap_or(prediction.callers + receivers);
        let tariff = Tariff { rate: prediction.rate, prices, proxies };
        Some(Report::new(traffic, prediction, mesh, tariff))
    }
}
