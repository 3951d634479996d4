//! Packs tokens with what the receiver holds.

use alloc::{borrow::Cow, sync::Arc, vec::Vec};
use core::cell::OnceCell;

use super::repeats::{Means, Packed, Repeats};
use crate::learn::{Advice, Origin};
use crate::packed::{self, frame::Decoded};
use crate::{dictionary::Dictionary, error::CompressError};

pub(super) struct Packer {
    trained: Vec<Dictionary>,
    pub(super) built_in: Dictionary,
    repeats: Repeats,
}

/// How a token was packed.
pub(super) struct Packing {
    /// Only if the request takes part in learning. Any dictionary that it promises was used.
    pub(super) advice: Option<Advice>,
    pub(super) frame_len: usize,
    /// It has not come by lately.
    pub(super) is_new: bool,
}

impl Packer {
    pub(super) fn new(trained: Vec<Dictionary>) -> Self {
        Self { trained, built_in: Dictionary::built_in(), repeats: Repeats::new() }
    }

    /// The receiver holds the trained dictionaries with these `ids`. If the request takes part in
    /// learning, `advise` asks the learner about such tokens.
    pub(super) fn pack(
        &mut self,
        token: &[u8],
        ids: &Arc<[u32]>,
        advise: Option<impl FnOnce(Origin) -> Option<Advice>>,
    ) -> Result<(Cow<'_, Packed>, Packing), CompressError> {
        let (repeat, decoded) = (self.repeats.get(token), OnceCell::new());
        let decoded = || decoded.get_or_init(|| Decoded::parse(token)).as_ref().map_err(|it| *it);
        let origin = match repeat.as_ref().and_then(|repeat| repeat.origin) {
            None if advise.is_some() => Some(Origin::of(decoded()?.text())),
            known => known,
        };
        let advice = advise.zip(origin).and_then(|(advise, origin)| advise(origin));
        let learned = advice.as_ref().and_then(|advice| advice.promised.as_deref());
        let pack = || {
            let shared = || Vec::from_iter(self.trained.iter().filter(|it| ids.contains(&it.id())));
            // A learned dictionary comes first, since it is taught only if it is better.
            let frame = match learned {
                Some(learned) => decoded()?.to_learned_frame(learned),
                None => packed::best_frame(decoded()?, &self.built_in, &shared()),
            };
            let data = packed::data_of(&frame, token.len())?;
            Ok(Packed { data, name: OnceCell::new(), frame_len: frame.len() })
        };

        let (learned, is_new) = (learned.map(|it| it.name), repeat.is_none());
        let packed = match repeat {
            Some(repeat) => {
                repeat.origin = origin;
                let means = learned.map_or_else(|| Means::Trained(Arc::clone(ids)), Means::Learned);
                Cow::Borrowed(repeat.packed_with(means, pack)?)
            }
            None => Cow::Owned(pack()?),
        };
        let frame_len = packed.frame_len;
        Ok((packed, Packing { advice, frame_len, is_new }))
    }
}

#[cfg(test)]
mod tests {
    use alloc::{format, sync::Arc};
    use core::time::Duration;

    use super::Packer;
    use crate::learn::{Learner, Pupil};
    use crate::{codec::work::UNITS, config::Config, dictionary::Learned, train::Trainer};

    #[test]
    fn a_token_that_goes_to_several_services_is_packed_once_for_each() {
        let token = |claims| format!("eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.{claims}.c2ln");
        let claims = ["eyJzdWIiOiJhZGEifQ", "eyJzdWIiOiJib2IifQ", "eyJzdWIiOiJldmUifQ"];
        let dictionaries = claims.map(|claims| {
            let mut trainer = Trainer::new().min_subjects(1);
            trainer.add(token(claims).as_bytes()).unwrap();
            let dictionary = trainer.train().unwrap();
            Learned::open(dictionary.name(), dictionary.line().as_bytes()).map(Arc::new)
        });
        let (mut packer, token) = (Packer::new([].into()), token(claims[0]).into_bytes());
        let mut learner = Learner::new(&Config::default()).unwrap();
        let mut work_of_a_call_to_each = || {
            let start = UNITS.get();
            for promised in dictionaries.clone() {
                let advise = |origin| {
                    let advice =
                        learner.advise(&token, origin, Pupil::new(0, 0, None), Duration::ZERO);
                    Some(super::Advice { promised, ..advice })
                };
                packer.pack(&token, &[].into(), Some(advise)).unwrap();
            }
            UNITS.get() - start
        };
        assert_eq!([(); 3].map(|()| work_of_a_call_to_each() > 0), [true, true, false]);
    }
}
