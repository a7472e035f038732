//! Ctrl-C.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::outside::INTERRUPTED;

/// The first asks the work to stop, and a second ends the process at once.
pub fn stop_on_interrupt() {
    let mut first = None;
    _ = ctrlc::set_handler(move || {
        INTERRUPTED.store(true, Ordering::Relaxed);
        // `timeout` signals the process and then its group, which is one interrupt.
        if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(200) {
            std::process::exit(3);
        }
    });
}
