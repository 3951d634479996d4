use std::io::Read;
use std::rc::Rc;
use std::time::Duration;

use jwt_split_core::Dictionary;

use crate::capture::{self, Connections};
use crate::expansion::Expansion;
use crate::notice::Place;
use crate::sink::Sink;
use crate::text::Hops;
use crate::unpack::{Unpacked, unpack};
use crate::wanted::Wanted;
use crate::{Error, Request, Summary, text};

/// Reads any supported input. The default looks for tokens in all headers.
#[derive(Default)]
pub struct Reader {
    wanted: Wanted,
    dictionaries: Vec<Dictionary>,
}

impl Reader {
    /// Looks for tokens in `headers`, or in all if there are none, and restores packed ones with
    /// `dictionaries`.
    pub fn new(headers: &[String], dictionaries: &[Dictionary]) -> Self {
        Self { wanted: Wanted::new(headers), dictionaries: dictionaries.to_vec() }
    }

    /// Calls `each` with every request of `input`.
    pub fn read(&self, input: impl Read, each: impl FnMut(Request)) -> Result<Summary, Error> {
        let mut reading = self.start(each);
        reading.read(input)?;
        reading.finish()
    }

    /// Begins to read several inputs as one, calling `each` with every request.
    pub fn start<'a>(&'a self, each: impl FnMut(Request) + 'a) -> Reading<'a> {
        let sink = Sink::new(&self.wanted, &self.dictionaries, each);
        Reading { connections: Connections::default(), hops: Hops::default(), sink, inputs: 0 }
    }
}

/// Several inputs read as one. A connection goes on from one capture to a later one.
pub struct Reading<'a> {
    connections: Connections,
    hops: Hops,
    sink: Sink<'a>,
    inputs: usize,
}

impl Reading<'_> {
    /// Reads the next input. Give captures in the order of their [`start_time`].
    pub fn read(&mut self, input: impl Read) -> Result<(), Error> {
        self.sink.place = Place { input: self.inputs, number: 0 };
        self.inputs += 1;
        let expansion = Rc::clone(&self.sink.expansion);
        let Self { connections, hops, sink, .. } = self;
        let result = unpack(input, &expansion).and_then(|Unpacked { start, mut whole }| {
            if capture::is_capture(&start) {
                Ok(capture::read(&mut whole, connections, sink)?)
            } else if capture::follows_text(&start) {
                Err(Error::ThroughTerminal)
            } else {
                text::read(&mut whole, text::encoding(&start)?, hops, sink)
            }
        });
        expansion.check().and(result)
    }

    /// Delivers the requests that were waiting for missing segments, and sums up.
    pub fn finish(mut self) -> Result<Summary, Error> {
        self.connections.finish(&mut self.sink);
        self.sink.expansion.check()?;
        self.sink.summary.notices.sort_by_key(|notice| notice.input);
        Ok(self.sink.summary)
    }
}

/// When the first packet of `input` was captured. `None` if it has none, or is no capture.
pub fn start_time(input: impl Read) -> Option<Duration> {
    let expansion = Expansion::default();
    let Unpacked { start, mut whole } = unpack(input, &expansion).ok()?;
    capture::is_capture(&start).then(|| capture::first_time(&mut whole))?
}
