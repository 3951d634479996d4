//! The bytes of some requests on the hop.

use derive_more::{Add, AddAssign, Sum};
use serde::Serialize;

/// One build of the filters.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Runtime {
    Wasm,
    Native,
}

/// Which of the steps have been taken.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Setup {
    pub(crate) http2: bool,
    pub(crate) runtime: Option<Runtime>,
    /// With a hash on the token for the hosts where that pays.
    pub(crate) references: bool,
}

#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub(crate) struct Usage {
    pub(crate) requests: f64,
    pub(crate) with_token: f64,
    /// Requests that HTTP/2 would change.
    pub(crate) upgradable: f64,
    /// Requests with a token that no filter would compress.
    pub(crate) out_of_reach: f64,
    /// Those of them that only their host's name suggests are.
    pub(crate) doubtful: f64,
    /// Requests to pods that make calls of their own.
    pub(crate) going_on: f64,
    pub(crate) token_length: f64,
    /// All that captures held, and of that the request headers, which are modelled instead.
    pub(crate) captured_bytes: f64,
    pub(crate) captured_heads: f64,
    /// Bodies, responses and framing that no capture held.
    pub(crate) other_bytes: f64,
    /// With the tokens taken out.
    pub(crate) bare: Heads,
    pub(crate) whole: Heads,
    pub(crate) wasm: Filtered,
    pub(crate) native: Filtered,
}

/// What one runtime does.
#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub(crate) struct Filtered {
    /// How many requests it compresses.
    pub(crate) requests: f64,
    pub(crate) compressed: Heads,
    pub(crate) references: Heads,
    /// References, with endpoints chosen by a hash of the token.
    pub(crate) hashed: Heads,
}

/// Request headers, and the part of the responses' that a step can change.
#[derive(Clone, Copy, Default, Add, AddAssign, Sum)]
pub(crate) struct Heads {
    pub(crate) today: f64,
    pub(crate) upgraded: f64,
}

impl Heads {
    fn under(self, setup: Setup) -> f64 {
        if setup.http2 { self.upgraded } else { self.today }
    }
}

impl Usage {
    /// Everything on the hop, both ways.
    pub(crate) fn bytes(&self, setup: Setup) -> f64 {
        let heads = match setup.runtime.map(|runtime| self.filtered(runtime)) {
            None => self.whole,
            Some(filtered) if !setup.references => filtered.compressed,
            Some(filtered) if self.is_hashed(setup) => filtered.hashed,
            Some(filtered) => filtered.references,
        };
        self.beside_heads() + heads.under(setup)
    }

    pub(crate) fn saved_bytes(&self, setup: Setup) -> f64 {
        self.bytes(Setup::default()) - self.bytes(setup)
    }

    pub(crate) fn token_bytes(&self, setup: Setup) -> f64 {
        self.bytes(setup) - self.beside_heads() - self.bare.under(setup)
    }

    /// Whether the saving is worth a change: a tenth, and more than a few bytes a request.
    pub(crate) fn pays(&self, setup: Setup) -> bool {
        self.saved_bytes(setup) > (0.1 * self.bytes(Setup::default())).max(10.0 * self.requests)
    }

    /// A hash changes load balancing, so it must take a twentieth off what references leave. Where
    /// the next hops count on it, a twentieth off the headers will do.
    pub(crate) fn is_hashed(&self, setup: Setup) -> bool {
        let Some(runtime) = setup.runtime.filter(|_| setup.references) else { return false };
        let (Filtered { hashed, references, .. }, rest) = match self.going_on > 0.0 {
            true => (self.native, 0.0),
            false => (self.filtered(runtime), self.beside_heads()),
        };
        rest + hashed.under(setup) < 0.95 * (rest + references.under(setup))
    }

    /// Whether it has captured requests, but the reader had no room to count their other bytes.
    pub(crate) fn is_uncounted(&self) -> bool {
        self.captured_heads > 0.0 && self.captured_bytes == 0.0
    }

    pub(crate) fn filtered(&self, runtime: Runtime) -> Filtered {
        if runtime == Runtime::Wasm { self.wasm } else { self.native }
    }

    fn beside_heads(&self) -> f64 {
        (self.captured_bytes - self.captured_heads).max(0.0) + self.other_bytes
    }
}
