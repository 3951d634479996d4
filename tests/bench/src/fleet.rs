//! One caller and several pods, each with an Envoy and a memory of its own.

use anyhow::Result;
use futures_util::future::try_join_all;
use jwt_split_harness::{Client, Envoy, Hop, Request, Server, Tap};

use crate::load::AT_ONCE;

pub(crate) struct Fleet {
    /// One for each of the caller's workers.
    clients: Vec<Client>,
    taps: Vec<Tap>,
    pub(crate) caller: Envoy,
    _pods: Vec<Envoy>,
    _server: Server,
}

impl Fleet {
    /// The caller chooses among `hop.endpoints` by least request, as Istio does. Unless they
    /// `remember` something, one Envoy stands behind them all.
    pub(crate) async fn start(hop: &Hop, remember: bool) -> Result<Self> {
        let server = Server::start().await?;
        let (pods, ports) = if remember { (hop.endpoints, 1) } else { (1, hop.endpoints) };
        let application = [server.address()];
        let envoys = try_join_all((0..pods).map(|_| hop.ingress.start(&application))).await?;
        let taps = envoys.iter().map(|pod| Tap::transparent(pod.address(), ports));
        let taps = try_join_all(taps).await?;

        let mut caller = hop.egress.clone();
        caller.cluster()["lb_policy"] = "LEAST_REQUEST".into();
        let caller = caller.start(&Vec::from_iter(taps.iter().flat_map(Tap::addresses))).await?;
        let clients =
            (0..hop.egress.options.workers).map(|_| Client::new(caller.address())).collect();
        Ok(Self { clients, taps, caller, _pods: envoys, _server: server })
    }

    /// Sends them [`AT_ONCE`] at a time, and gives the mean bytes of a call in both directions.
    pub(crate) async fn bytes(&self, requests: &[Request]) -> Result<f64> {
        let queue = std::cell::RefCell::new(requests.iter());
        let next = || queue.borrow_mut().next();
        let lane = async |client: &Client| {
            while let Some(request) = next() {
                client.send_ok(request).await?;
            }
            anyhow::Ok(())
        };
        try_join_all(self.clients.iter().cycle().take(AT_ONCE).map(lane)).await?;
        let traffic = self.taps.iter().map(Tap::take);
        let bytes: u64 = traffic.map(|it| it.request_bytes + it.response_bytes).sum();
        Ok(bytes as f64 / requests.len() as f64)
    }
}
