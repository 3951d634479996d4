//! Tells header bytes from the rest in what a client sends on one connection.

const HTTP2_PREFACE_HEAD: &[u8] = b"PRI * HTTP/2.0\r\n\r\n";
const HTTP2_PREFACE_BODY: &[u8] = b"SM\r\n\r\n";
const TLS_HANDSHAKE: u8 = 0x16;
const FRAME_HEADER_BYTES: usize = 9;
const HEADERS: u8 = 0x1;
const CONTINUATION: u8 = 0x9;

#[derive(Default)]
pub(super) struct HeaderMeter {
    expected: Piece,
    /// The start of the expected piece.
    partial: Vec<u8>,
    /// Bytes to pass over before that piece.
    skip: usize,
}

#[derive(Clone, Copy, Default)]
enum Piece {
    /// An HTTP/1.1 request head. HTTP/2's preface is made to look like one.
    #[default]
    Head,
    ChunkSize,
    FrameHeader,
}

impl HeaderMeter {
    /// Takes the next bytes of the connection, and returns the header bytes that they add.
    pub(super) fn feed(&mut self, mut bytes: &[u8]) -> usize {
        let mut header_bytes = 0;
        loop {
            let skipped = self.skip.min(bytes.len());
            self.skip -= skipped;
            let Some((byte, rest)) = bytes[skipped..].split_first() else { return header_bytes };
            bytes = rest;
            self.partial.push(*byte);
            if let Some(added) = self.finish_piece() {
                header_bytes += added;
                self.partial.clear();
            }
        }
    }

    fn finish_piece(&mut self) -> Option<usize> {
        let piece = self.partial.as_slice();
        match self.expected {
            Piece::Head if piece == [TLS_HANDSHAKE] => {
                self.skip = usize::MAX;
                Some(0)
            }
            Piece::Head if piece == HTTP2_PREFACE_HEAD => {
                (self.expected, self.skip) = (Piece::FrameHeader, HTTP2_PREFACE_BODY.len());
                Some(0)
            }
            Piece::Head if piece.ends_with(b"\r\n\r\n") => {
                let head = String::from_utf8_lossy(piece).to_ascii_lowercase();
                let field = |name| head.lines().find_map(|line| line.strip_prefix(name));
                if field("transfer-encoding:").is_some() {
                    self.expected = Piece::ChunkSize;
                } else if field("upgrade:").is_some() {
                    self.skip = usize::MAX;
                } else if let Some(length) = field("content-length:") {
                    self.skip = length.trim().parse().unwrap_or(0);
                }
                Some(piece.len())
            }
            Piece::ChunkSize if piece.ends_with(b"\r\n") => {
                let size = usize::from_str_radix(String::from_utf8_lossy(piece).trim(), 16);
                let size = size.unwrap_or(0);
                self.skip = size.saturating_add(b"\r\n".len());
                if size == 0 {
                    self.expected = Piece::Head;
                }
                Some(0)
            }
            Piece::FrameHeader if piece.len() == FRAME_HEADER_BYTES => {
                self.skip = u32::from_be_bytes([0, piece[0], piece[1], piece[2]]) as usize;
                Some(if matches!(piece[3], HEADERS | CONTINUATION) { self.skip } else { 0 })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_counts(connection: &[u8], expected: usize) {
        for read_size in 1..=connection.len() {
            let mut meter = HeaderMeter::default();
            let counted: usize = connection.chunks(read_size).map(|read| meter.feed(read)).sum();
            assert_eq!(counted, expected, "in reads of {read_size} bytes");
        }
    }

    #[test]
    fn counts_only_header_frames() {
        let frame = |kind, length: u16| {
            let [high, low] = length.to_be_bytes();
            [vec![0, high, low, kind, 0, 0, 0, 0, 1], vec![HEADERS; length.into()]].concat()
        };
        let (data, settings) = (0, 4);
        let frames =
            [frame(settings, 0), frame(HEADERS, 300), frame(CONTINUATION, 7), frame(data, 40)];
        assert_counts(&[HTTP2_PREFACE_HEAD, HTTP2_PREFACE_BODY, &frames.concat()].concat(), 307);
    }

    #[test]
    fn finds_no_headers_in_tls() {
        assert_counts(b"\x16\x03\x01 by chance\r\n\r\n", 0);
    }

    #[test]
    fn counts_only_request_heads() {
        let requests = [
            ("POST / HTTP/1.1\r\nContent-Length: 6\r\n\r\n", "a\r\n\r\nb"),
            ("POST / HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n", "4\r\n\r\n\r\n\r\n0\r\n\r\n"),
            ("GET / HTTP/1.1\r\n\r\n", ""),
            ("GET / HTTP/1.1\r\nupgrade: websocket\r\n\r\n", "not HTTP\r\n\r\n"),
        ];
        let connection = requests.map(|(head, body)| [head, body].concat()).concat();
        assert_counts(connection.as_bytes(), requests.iter().map(|(head, _)| head.len()).sum());
    }
}
