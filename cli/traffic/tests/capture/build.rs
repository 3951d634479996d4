//! Builds captures from the inside out: header blocks, frames, segments, packets, files.

use std::collections::HashMap;

pub(crate) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
pub(crate) const FIN: u8 = 0x01;
pub(crate) const SYN: u8 = 0x02;
pub(crate) const ACK: u8 = 0x10;
/// It and the next few ports are at a loopback address.
pub(crate) const SIDECAR: u16 = 15001;

/// A header as an HPACK literal that enters the table.
pub(crate) fn literal(name: &str, value: &str) -> Vec<u8> {
    let string = |text: &str| {
        let length = match text.len().checked_sub(127) {
            None => vec![text.len() as u8],
            Some(rest) => vec![127, rest as u8 | 0x80, (rest >> 7) as u8],
        };
        [&length, text.as_bytes()].concat()
    };
    [vec![0x40], string(name), string(value)].concat()
}

pub(crate) fn frame(kind: u8, flags: u8, payload: &[u8]) -> Vec<u8> {
    frame_on(1, kind, flags, payload)
}

pub(crate) fn frame_on(stream: u32, kind: u8, flags: u8, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// A POST with these HPACK fields.
pub(crate) fn request(fields: &[u8]) -> Vec<u8> {
    frame(1, 0x04, &[&[0x83, 0x86, 0x84], fields].concat())
}

#[derive(Clone)]
pub(crate) struct Segment {
    pub(crate) ports: (u16, u16),
    pub(crate) sequence: u32,
    pub(crate) flags: u8,
    pub(crate) payload: Vec<u8>,
}

/// A SYN, `bytes` in segments of `size`, and a FIN. The sequence numbers wrap on the way.
pub(crate) fn connection(port: u16, bytes: &[u8], size: usize) -> Vec<Segment> {
    let at = |offset: usize, flags, payload: &[u8]| Segment {
        ports: (port, 7070),
        sequence: (u32::MAX - 60).wrapping_add(offset as u32),
        flags,
        payload: payload.to_vec(),
    };
    let data = bytes.chunks(size).enumerate().map(|(i, chunk)| at(1 + i * size, ACK, chunk));
    [at(0, SYN, &[])].into_iter().chain(data).chain([at(1 + bytes.len(), ACK | FIN, &[])]).collect()
}

pub(crate) enum Turn<T> {
    Client(T),
    Server(T),
}

/// A handshake, and then each turn in segments of up to `size`.
pub(crate) fn dialogue(port: u16, turns: &[Turn<impl AsRef<[u8]>>], size: usize) -> Vec<Segment> {
    let mut next = [u32::MAX - 60, 1 << 30];
    let mut send = |side: usize, flags, payload: &[u8]| {
        let (ports, sequence) = ([(port, 7070), (7070, port)][side], next[side]);
        next[side] = sequence.wrapping_add(payload.len() as u32 + u32::from(flags & SYN != 0));
        Segment { ports, sequence, flags, payload: payload.to_vec() }
    };
    let mut segments = vec![send(0, SYN, &[]), send(1, SYN | ACK, &[])];
    for turn in turns {
        let (side, bytes) = match turn {
            Turn::Client(bytes) => (0, bytes),
            Turn::Server(bytes) => (1, bytes),
        };
        segments.extend(bytes.as_ref().chunks(size).map(|chunk| send(side, ACK, chunk)));
    }
    segments
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Link {
    Loopback,
    Ethernet,
    Vlan,
    Raw,
    CookedV1,
    CookedV2,
    Wifi,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) link: Link,
    pub(crate) ipv6: bool,
    pub(crate) pcapng: bool,
    pub(crate) big_endian: bool,
    pub(crate) snapshot: usize,
}

pub(crate) const USUAL: Layout =
    Layout { link: Link::Ethernet, ipv6: false, pcapng: false, big_endian: false, snapshot: 65535 };

impl Layout {
    /// A file with a packet each millisecond. Each acknowledges the latest from its peer.
    pub(crate) fn file(self, segments: &[Segment]) -> Vec<u8> {
        self.file_from(0, segments)
    }

    pub(crate) fn file_from(self, millisecond: u32, segments: &[Segment]) -> Vec<u8> {
        let link_type = match self.link {
            Link::Loopback => 0,
            Link::Ethernet | Link::Vlan => 1,
            Link::Raw => 101,
            Link::Wifi => 105,
            Link::CookedV1 => 113,
            Link::CookedV2 => 276,
        };
        let mut file = match self.pcapng {
            false => self.words(&[0xa1b2_c3d4, self.halves(2, 4), 0, 0, 65535, link_type]),
            true => [
                self.block(0x0a0d_0d0a, self.words(&[0x1a2b_3c4d, self.halves(1, 0), !0, !0])),
                self.block(1, self.words(&[self.halves(link_type, 0), 65535])),
            ]
            .concat(),
        };
        let mut sent = HashMap::new();
        for (segment, micros) in segments.iter().zip((millisecond * 1000..).step_by(1000)) {
            let (from, to) = segment.ports;
            let (client, is_reply) = if from == 7070 { (to, true) } else { (from, false) };
            let length = segment.payload.len() as u32 + u32::from(segment.flags & SYN != 0);
            sent.insert((client, is_reply), segment.sequence.wrapping_add(length));
            let packet = self.packet(segment, *sent.get(&(client, !is_reply)).unwrap_or(&0));
            let stored = &packet[..packet.len().min(self.snapshot)];
            let header = self.words(&[0, micros, stored.len() as u32, packet.len() as u32]);
            file.extend(match self.pcapng {
                false => [&header, stored].concat(),
                true => self.block(6, [&[0; 4], &header[..], stored].concat()),
            });
        }
        file
    }

    fn packet(self, segment: &Segment, acknowledged: u32) -> Vec<u8> {
        let ports = [segment.ports.0, segment.ports.1];
        let tcp = [
            ports.map(u16::to_be_bytes).as_flattened(),
            [segment.sequence, acknowledged].map(u32::to_be_bytes).as_flattened(),
            &[0x50, segment.flags, 0xff, 0xff, 0, 0, 0, 0],
            &segment.payload,
        ]
        .concat();
        let is_sidecar = |port| (SIDECAR..SIDECAR + 8).contains(&port);
        let hosts =
            ports.map(|port| if is_sidecar(port) { [127, 0, 0, 1] } else { [1; 4] }).concat();
        let length = |header: usize| ((header + tcp.len()) as u16).to_be_bytes();
        let (ether_type, ip): (&[u8], _) = match self.ipv6 {
            true => (b"\x86\xdd", [&[0x60, 0, 0, 0], &length(0)[..], &[6, 64], &[1; 32]].concat()),
            false => {
                (b"\x08\0", [b"\x45\0", &length(20)[..], b"\0\0\0\0@\x06\0\0", &hosts].concat())
            }
        };
        let link = match self.link {
            Link::Loopback => vec![2, 0, 0, 0],
            Link::Ethernet => [&[0; 12], ether_type].concat(),
            Link::Vlan => [&[0; 12][..], &[0x81, 0, 0, 7], ether_type].concat(),
            Link::Raw | Link::Wifi => vec![],
            Link::CookedV1 => [&[0; 14], ether_type].concat(),
            Link::CookedV2 => [ether_type, &[0; 18]].concat(),
        };
        [link, ip, tcp].concat()
    }

    fn block(self, kind: u32, mut body: Vec<u8>) -> Vec<u8> {
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as u32 + 12;
        [self.words(&[kind, length]), body, self.words(&[length])].concat()
    }

    /// The word that is written as these two 16-bit numbers.
    fn halves(self, first: u32, second: u32) -> u32 {
        if self.big_endian { first << 16 | second } else { second << 16 | first }
    }

    fn words(self, words: &[u32]) -> Vec<u8> {
        let order = if self.big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        words.iter().copied().flat_map(order).collect()
    }
}
