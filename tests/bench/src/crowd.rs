//! Users who take turns at random, and get a new token after so many calls.

use anyhow::Result;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jwt_split_harness::{Protocol, Request};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::inputs::calls;

pub(crate) struct Crowd {
    /// Each user's token, and how many more calls it makes.
    users: Vec<(String, usize)>,
    calls_a_token: usize,
    random: StdRng,
}

impl Crowd {
    /// Users start at different points in their tokens' lives, as in a crowd that was always there.
    pub(crate) fn new(tokens: &[String], calls_a_token: usize) -> Self {
        let users = tokens.iter().cloned().zip((0..calls_a_token).cycle()).collect();
        Self { users, calls_a_token, random: StdRng::seed_from_u64(0) }
    }

    /// Users who never get a new token, so that their signatures stay valid.
    pub(crate) fn keeping(tokens: &[String]) -> Self {
        let users = tokens.iter().map(|token| (token.clone(), usize::MAX)).collect();
        Self { users, ..Self::new(&[], usize::MAX) }
    }

    pub(crate) fn calls(&mut self, count: usize) -> Result<Vec<Request>> {
        let tokens: Vec<_> = (0..count).map(|_| self.next_token()).collect();
        calls(Protocol::Grpc, &tokens)
    }

    fn next_token(&mut self) -> String {
        let user = self.random.random_range(0..self.users.len());
        let (token, calls_left) = &mut self.users[user];
        if *calls_left == 0 {
            (*token, *calls_left) = (reissued(token, &mut self.random), self.calls_a_token);
        }
        *calls_left -= 1;
        token.clone()
    }
}

/// The same claims with random bytes for a signature, which nothing here verifies.
pub(crate) fn reissued(token: &str, random: &mut StdRng) -> String {
    let (signed, signature) = token.rsplit_once('.').unwrap_or((token, ""));
    let bytes: Vec<u8> = (0..signature.len() * 3 / 4).map(|_| random.random()).collect();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
}
