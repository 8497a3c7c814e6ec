//! A line on the terminal that says how far a long job is, and how long it has left.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// A job that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(500);

/// It is drawn only if standard error is a terminal, and is wiped when it is dropped.
pub struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    pub fn new(plural: &str) -> Progress {
        let template = format!("{{wide_bar}} {{human_pos}} of {{human_len}} {plural}, {{eta}} left");
        let style = ProgressStyle::with_template(&template).expect("the template is well formed");
        Progress { bar: ProgressBar::no_length().with_style(style), start: Instant::now() }
    }

    pub fn show(&self, done: usize, total: usize) {
        if self.start.elapsed() < DELAY {
            return;
        }
        let is_first = self.bar.length().is_none();
        self.bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(state.pos().max(done as u64));
        });
        if is_first {
            // What was done by now is likely to have come from the cache, and says nothing of the pace.
            self.bar.reset_eta();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
