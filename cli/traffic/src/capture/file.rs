//! The pcap and pcapng containers.

use std::io::{self, Read};
use std::time::Duration;

use pcap_parser::{Block, Linktype, PcapError, PcapHeader, nom};

use crate::Problem;
use crate::unpack::is_cut_off;

pub(super) struct Frame<'a> {
    pub(super) time: Duration,
    pub(super) link_type: Linktype,
    pub(super) data: &'a [u8],
    /// Whether the packet was longer than `data`.
    pub(super) snapped: bool,
}

pub(crate) fn is_capture(start: &[u8]) -> bool {
    // A text may begin with pcapng's first four bytes, which are line ends.
    is_pcap(start) || (start.starts_with(PCAPNG) && has_magic(start, 8, &[PCAPNG_MAGIC]))
}

/// Whether a capture begins after a few lines, such as tcpdump's own messages.
pub(crate) fn follows_text(start: &[u8]) -> bool {
    // A terminal adds to pcapng's first four bytes, so the magic is not where it belongs.
    memchr::memchr_iter(b'\n', start)
        .any(|end| is_pcap(&start[end + 1..]) || has_magic(start, end + 5, &[PCAPNG_MAGIC]))
}

fn is_pcap(start: &[u8]) -> bool {
    has_magic(start, 0, &[0xa1b2_c3d4, 0xa1b2_3c4d])
}

fn has_magic(start: &[u8], offset: usize, magics: &[u32]) -> bool {
    let word = start.get(offset..).and_then(<[u8]>::first_chunk);
    word.is_some_and(|&word| {
        magics.contains(&u32::from_be_bytes(word)) || magics.contains(&u32::from_le_bytes(word))
    })
}

pub(crate) fn first_time(input: &mut dyn Read) -> Option<Duration> {
    let mut first = None;
    // Whatever is wrong with the file is reported when it is read in full.
    let _ = read(&mut input.take(8 * CHUNK_BYTES), |frame| first = first.or(Some(frame.time)));
    first
}

/// Calls `each` with every packet. Returns the problem that ended the file early, if any.
pub(super) fn read(
    input: &mut dyn Read,
    mut each: impl FnMut(Frame<'_>),
) -> io::Result<Option<Problem>> {
    let mut buffer = Vec::new();
    let mut format = Format::Unknown;
    loop {
        let is_cut_off = match (&mut *input).take(CHUNK_BYTES).read_to_end(&mut buffer) {
            Ok(0) => return Ok((!buffer.is_empty()).then_some(Problem::CutOff)),
            Ok(_) => false,
            Err(error) if is_cut_off(&error) => true,
            Err(error) => return Err(error),
        };
        let mut rest = buffer.as_slice();
        loop {
            match format.parse(rest, &mut each) {
                Ok(after) => rest = after,
                Err(nom::Err::Incomplete(nom::Needed::Size(more)))
                    if rest.len().saturating_add(more.get()) <= MAX_BLOCK_BYTES =>
                {
                    break;
                }
                Err(_) => return Ok(Some(Problem::Damaged)),
            }
        }
        if is_cut_off {
            return Ok(Some(Problem::CutOff));
        }
        buffer.drain(..buffer.len() - rest.len());
    }
}

/// Its link type, and how many ticks its clock makes in a second.
type Interface = (Linktype, u64);

enum Format {
    Unknown,
    Pcap(PcapHeader),
    Pcapng { big_endian: bool, interfaces: Vec<Interface> },
}

impl Format {
    /// Parses one header, packet or block, and returns what follows it.
    fn parse<'a>(
        &mut self,
        input: &'a [u8],
        each: &mut impl FnMut(Frame<'_>),
    ) -> Result<&'a [u8], nom::Err<PcapError<&'a [u8]>>> {
        match self {
            Self::Unknown if input.starts_with(PCAPNG) => {
                *self = Self::Pcapng { big_endian: false, interfaces: Vec::new() };
                Ok(input)
            }
            Self::Unknown => {
                let (rest, header) = pcap_parser::parse_pcap_header(input)?;
                *self = Self::Pcap(header);
                Ok(rest)
            }
            // The pieces of a rotated capture may come through one pipe.
            Self::Pcap(_) if is_pcap(input) => {
                *self = Self::Unknown;
                Ok(input)
            }
            Self::Pcap(header) => {
                let (rest, packet) = match header.is_bigendian() {
                    true => pcap_parser::parse_pcap_frame_be(input)?,
                    false => pcap_parser::parse_pcap_frame(input)?,
                };
                let unit = if header.is_nanosecond_precision() { 1 } else { 1000 };
                each(Frame {
                    time: Duration::from_secs(packet.ts_sec.into())
                        + Duration::from_nanos(u64::from(packet.ts_usec) * unit),
                    // The upper bits describe a frame check sequence.
                    link_type: Linktype(header.network.0 & 0xffff),
                    data: packet.data,
                    snapped: packet.caplen < packet.origlen,
                });
                Ok(rest)
            }
            Self::Pcapng { big_endian, interfaces } => {
                let (rest, block) = match big_endian {
                    true => pcap_parser::parse_block_be(input)?,
                    false => pcap_parser::parse_block_le(input)?,
                };
                let (interface, ticks, data, stored, sent) = match block {
                    Block::EnhancedPacket(p) => {
                        let ticks = u64::from(p.ts_high) << 32 | u64::from(p.ts_low);
                        (p.if_id, ticks, p.data, p.caplen, p.origlen)
                    }
                    Block::SimplePacket(p) => (0, 0, p.data, p.origlen, p.origlen),
                    Block::SectionHeader(section) => {
                        *big_endian = section.big_endian();
                        interfaces.clear();
                        return Ok(rest);
                    }
                    Block::InterfaceDescription(new) if interfaces.len() < MAX_INTERFACES => {
                        interfaces.push((new.linktype, new.ts_resolution().unwrap_or(1_000_000)));
                        return Ok(rest);
                    }
                    _ => return Ok(rest),
                };
                let unknown = nom::Err::Error(PcapError::HeaderNotRecognized);
                let &(link_type, rate) = interfaces.get(interface as usize).ok_or(unknown)?;
                let data = data.get(..stored as usize).unwrap_or(data);
                let nanos = u128::from(ticks % rate) * 1_000_000_000 / u128::from(rate);
                let time = Duration::new(ticks / rate, nanos as u32);
                each(Frame { time, link_type, data, snapped: data.len() < sent as usize });
                Ok(rest)
            }
        }
    }
}

const PCAPNG: &[u8] = b"\n\r\r\n";
const PCAPNG_MAGIC: u32 = 0x1a2b_3c4d;
const CHUNK_BYTES: u64 = 64 << 10;
/// Far above the 256 KiB that tcpdump and Wireshark keep of a packet.
const MAX_BLOCK_BYTES: usize = 4 << 20;
const MAX_INTERFACES: usize = 1 << 16;
