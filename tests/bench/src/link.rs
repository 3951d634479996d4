//! A relay that acts as a link of limited speed in each direction.
//!
//! It runs on threads of its own, because tokio's timers are a millisecond coarse.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

/// Carries one connection, which is all that one Envoy worker opens for HTTP/2.
pub(crate) struct Link {
    address: SocketAddr,
    bits_per_second: Arc<AtomicU64>,
}

impl Link {
    pub(crate) fn start(server: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let link =
            Self { address: listener.local_addr()?, bits_per_second: Arc::new(u64::MAX.into()) };
        let speed = Arc::clone(&link.bits_per_second);
        thread::spawn(move || {
            let (near, mut far) = (listener.accept()?.0, TcpStream::connect(server)?);
            // Otherwise the filters would take the link for a proxy, and leave tokens whole.
            let (from, to) = (near.peer_addr()?, near.local_addr()?);
            let line =
                format!("PROXY TCP4 {} {} {} {}\r\n", from.ip(), to.ip(), from.port(), to.port());
            far.write_all(line.as_bytes())?;
            thread::scope(|scope| {
                scope.spawn(|| carry(&far, &near, &speed));
                carry(&near, &far, &speed)
            })
        });
        Ok(link)
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// Counts TCP payload only. An infinite speed is no limit.
    pub(crate) fn set_speed(&self, bits_per_second: f64) {
        self.bits_per_second.store(bits_per_second as u64, Relaxed);
    }
}

/// Holds each packet for as long as the link would take to send it. The socket is the queue.
fn carry(mut from: &TcpStream, mut to: &TcpStream, bits_per_second: &AtomicU64) -> io::Result<()> {
    wake_on_time()?;
    to.set_nodelay(true)?;
    let (mut packet, mut free_at) = ([0; 1448], Instant::now());
    loop {
        let asked_at = Instant::now();
        let len = from.read(&mut packet)?;
        if len == 0 {
            return to.shutdown(Shutdown::Write);
        }
        // Queued bytes follow the last ones at once, or late wake-ups would slow the link.
        if asked_at.elapsed() > READ_WITHOUT_WAITING {
            free_at = free_at.max(Instant::now());
        }
        free_at += Duration::from_nanos(len as u64 * 8_000_000_000 / bits_per_second.load(Relaxed));
        thread::sleep(free_at.saturating_duration_since(Instant::now()));
        to.write_all(&packet[..len])?;
    }
}

/// By default Linux may wake a sleeping thread 50 µs late.
pub(crate) fn wake_on_time() -> io::Result<()> {
    Ok(rustix::thread::set_current_timer_slack(NonZero::new(1))?)
}

const READ_WITHOUT_WAITING: Duration = Duration::from_micros(10);
