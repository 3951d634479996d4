//! The caller's filter: host calls around `jwt_split_core::EgressExchange`.

use std::{cell::RefCell, rc::Rc, time::Duration};

use jwt_split_core::host::{EgressHost, Host};
use jwt_split_core::{Config, ConfigError, Edit, Header, Side};
use jwt_split_core::{Egress, EgressExchange, Learner, Training};
use jwt_split_filter_host::{Decision, Filter, Pace, Proxy, Shared, register};

proxy_wasm::main! {{ register::<Plugin>() }}

struct Plugin {
    egress: RefCell<Egress>,
    proxy: Proxy,
    training: RefCell<Option<Training>>,
}

impl Filter for Plugin {
    const SIDE: Side = Side::Egress;
    type Exchange = EgressExchange;

    fn new(config: Result<Config, ConfigError>) -> Rc<Self> {
        let mut proxy = Proxy::new(Self::SIDE);
        proxy.learner =
            config.as_ref().ok().and_then(|it| Learner::sharing(it, Shared)).map(RefCell::new);
        let egress = config.map_or_else(|_| Egress::idle(), Egress::new).into();
        Rc::new(Self { egress, proxy, training: RefCell::default() })
    }

    fn on_tick(&self) {
        self.proxy.on_tick(self.train().unwrap_or(Pace::Stopped));
    }

    fn on_request(&self, exchange: &mut EgressExchange, headers: &[Header<'_>]) -> Decision {
        let Ok(mut egress) = self.egress.try_borrow_mut() else { return Ok(Vec::new()) };
        Ok(exchange.on_request(&mut egress, headers, &self.proxy))
    }

    fn on_response(&self, exchange: &mut EgressExchange, _: usize) -> Vec<Edit> {
        let Ok(mut egress) = self.egress.try_borrow_mut() else { return Vec::new() };
        exchange.on_response(&mut egress, &self.proxy)
    }
}

impl Plugin {
    /// Trains for one slice, since a Wasm filter has no thread. Tells how soon it needs the next.
    fn train(&self) -> Option<Pace> {
        let (mut learner, mut slot) = (self.proxy.learner()?, self.training.try_borrow_mut().ok()?);
        let start = self.proxy.now();
        for _ in (0..MAX_STEPS).take_while(|_| self.proxy.now().abs_diff(start) < SLICE) {
            let Some(mut training) = slot.take().or_else(|| learner.next_training(start)) else {
                return (!learner.is_idle()).then_some(Pace::Slow);
            };
            match training.step() {
                Some(trained) => learner.adopt(trained),
                None => *slot = Some(training),
            }
        }
        Some(Pace::Fast)
    }
}

const SLICE: Duration = Duration::from_millis(1);
/// Ends a slice even if the clock stands still.
const MAX_STEPS: usize = 1024;
