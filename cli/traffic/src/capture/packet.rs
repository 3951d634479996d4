//! From a link-layer frame to the TCP segment inside.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use etherparse::LaxNetSlice::{Arp, Ipv4, Ipv6};
use etherparse::{EtherType, LaxSlicedPacket, TransportSlice};
use pcap_parser::Linktype;

use super::file::Frame;
use crate::Problem;

pub(super) struct Segment<'a> {
    pub(super) time: Duration,
    pub(super) from: SocketAddr,
    pub(super) to: SocketAddr,
    /// That of its payload, which in a SYN is one past its own.
    pub(super) sequence: u32,
    pub(super) acknowledged: Option<u32>,
    pub(super) syn: bool,
    pub(super) fin: bool,
    pub(super) reset: bool,
    pub(super) payload: &'a [u8],
}

impl Segment<'_> {
    /// Whether it opens a stream or adds to one.
    pub(super) fn has_content(&self) -> bool {
        self.syn || !self.payload.is_empty()
    }
}

/// The TCP segment in `frame`, or `None` for other traffic.
pub(super) fn segment<'a>(frame: &Frame<'a>) -> Result<Option<Segment<'a>>, Problem> {
    let Frame { time, link_type, data: frame, .. } = *frame;
    let cooked = |type_offset: usize, header_bytes: usize| {
        let ether_type = u16::from_be_bytes(*frame.get(type_offset..)?.first_chunk()?);
        Some(LaxSlicedPacket::from_ether_type(EtherType(ether_type), frame.get(header_bytes..)?))
    };
    let ip = |header_bytes: usize| LaxSlicedPacket::from_ip(frame.get(header_bytes..)?).ok();
    // Lax, because segmentation offload leaves IP lengths at zero and snapshots cut packets short.
    let packet = match link_type {
        Linktype::ETHERNET => LaxSlicedPacket::from_ethernet(frame).ok(),
        Linktype::LINUX_SLL => cooked(14, 16),
        Linktype::LINUX_SLL2 => cooked(0, 20),
        Linktype::NULL | Linktype::LOOP => ip(4),
        Linktype::RAW | Linktype::IPV4 | Linktype::IPV6 => ip(0),
        _ => return Err(Problem::LinkType),
    };
    Ok(packet.and_then(|packet| tcp(packet, time)))
}

fn tcp(packet: LaxSlicedPacket<'_>, time: Duration) -> Option<Segment<'_>> {
    let (from, to): (IpAddr, IpAddr) = match packet.net? {
        Ipv4(ip) => (ip.header().source_addr().into(), ip.header().destination_addr().into()),
        Ipv6(ip) => (ip.header().source_addr().into(), ip.header().destination_addr().into()),
        Arp(_) => return None,
    };
    let TransportSlice::Tcp(tcp) = packet.transport? else { return None };
    Some(Segment {
        time,
        from: SocketAddr::new(from, tcp.source_port()),
        to: SocketAddr::new(to, tcp.destination_port()),
        sequence: tcp.sequence_number().wrapping_add(tcp.syn().into()),
        acknowledged: tcp.ack().then(|| tcp.acknowledgment_number()),
        syn: tcp.syn(),
        fin: tcp.fin(),
        reset: tcp.rst(),
        payload: tcp.payload(),
    })
}
