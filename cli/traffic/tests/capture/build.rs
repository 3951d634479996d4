//! Builds captures from the inside out: header blocks, frames, segments, packets, files.

pub(crate) const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
pub(crate) const FIN: u8 = 0x01;
pub(crate) const SYN: u8 = 0x02;
pub(crate) const ACK: u8 = 0x10;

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
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags, 0, 0, 0, 1], payload].concat()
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
    /// A file with a packet each millisecond.
    pub(crate) fn file(self, segments: &[Segment]) -> Vec<u8> {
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
        for (segment, micros) in segments.iter().zip((0..).step_by(1000)) {
            let packet = self.packet(segment);
            let stored = &packet[..packet.len().min(self.snapshot)];
            let header = self.words(&[0, micros, stored.len() as u32, packet.len() as u32]);
            file.extend(match self.pcapng {
                false => [&header, stored].concat(),
                true => self.block(6, [&[0; 4], &header[..], stored].concat()),
            });
        }
        file
    }

    fn packet(self, segment: &Segment) -> Vec<u8> {
        let (from, to) = (segment.ports.0.to_be_bytes(), segment.ports.1.to_be_bytes());
        let rest = [0, 0, 0, 0, 0x50, segment.flags, 0xff, 0xff, 0, 0, 0, 0];
        let tcp =
            [&from[..], &to, &segment.sequence.to_be_bytes(), &rest, &segment.payload].concat();
        let length = |header: usize| ((header + tcp.len()) as u16).to_be_bytes();
        let (ether_type, ip): (&[u8], _) = match self.ipv6 {
            true => (b"\x86\xdd", [&[0x60, 0, 0, 0], &length(0)[..], &[6, 64], &[1; 32]].concat()),
            false => {
                (b"\x08\0", [b"\x45\0", &length(20)[..], b"\0\0\0\0@\x06\0\0", &[1; 8]].concat())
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
