//! Attending to the user while the program runs: its progress and output, its input, and interruption.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use isakit_debugger::Host;
use isakit_simulator::stepper::Stepper;

use crate::Interface;
use crate::keys::is_control;
use crate::prompt::{Outcome, Prompt};
use crate::screen::{self, Screen};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);

/// With no time at all, the terminal is not looked at.
const GLANCE: Duration = Duration::from_micros(20);

/// Standard input that is not the terminal belongs to the program. A thread reads it, so that waiting can be ended.
pub struct Piped(Receiver<Vec<u8>>);

pub struct Attendant<'a> {
    screen: &'a mut Screen,
    interface: &'a Interface,
    piped: &'a Option<Piped>,
    title: String,
    drawn: Instant,
}

impl Piped {
    pub fn standard_input() -> Option<Piped> {
        (!io::stdin().is_terminal()).then(|| {
            let (sender, receiver) = mpsc::sync_channel(0);
            std::thread::spawn(move || while sender.send(isakit_debugger::read_some(&mut io::stdin())).is_ok() {});
            Piped(receiver)
        })
    }
}

impl<'a> Attendant<'a> {
    pub fn new(
        screen: &'a mut Screen,
        interface: &'a Interface,
        piped: &'a Option<Piped>,
        title: String,
    ) -> Attendant<'a> {
        Attendant { screen, interface, piped, title, drawn: Instant::now() }
    }

    fn draw(&mut self, stepper: &Stepper, prompt: Option<&Prompt>) -> io::Result<()> {
        let last = std::mem::take(&mut self.screen.last);
        self.drawn = Instant::now();
        self.screen.draw(|buffer| {
            if last.area == buffer.area {
                *buffer = last;
            }
            self.interface.draw_running(&self.title, stepper, prompt, buffer)
        })
    }

    /// Keeps other keys for later. `q` is among them, and interrupts too.
    fn wants_to_stop(&mut self) -> io::Result<bool> {
        while let Some(event) = screen::poll(GLANCE)? {
            let key = event.as_key_event();
            if key.is_some_and(|key| key.code == KeyCode::Esc || is_control(key, 'c')) {
                self.screen.waiting.clear();
                return Ok(true);
            }
            let is_typing = self.screen.waiting.iter().filter_map(Event::as_key_event).any(|key| key.code.is_char(':'));
            self.screen.waiting.push_back(event);
            if key.is_some_and(|key| key.code.is_char('q')) && !is_typing {
                return Ok(true);
            }
        }
        Ok(self.screen.must_end())
    }

    fn ask(&mut self, stepper: &Stepper) -> Option<Vec<u8>> {
        let mut prompt = Prompt::new("input> ", "");
        loop {
            self.draw(stepper, Some(&prompt)).ok()?;
            let event = self.screen.next_event().ok()??;
            if event.as_key_event().is_some_and(|key| is_control(key, 'd')) {
                return Some(prompt.text().into());
            }
            match prompt.handle(&event, &[]) {
                Outcome::Entered(line) => return Some((line + "\n").into()),
                Outcome::Cancelled => return None,
                Outcome::Open => {}
            }
        }
    }
}

impl Host for Attendant<'_> {
    /// A terminal that fails interrupts, and is reported when it is next used.
    fn is_interrupted(&mut self, stepper: &Stepper) -> bool {
        stepper.output.take_new();
        let is_due = self.drawn.elapsed() >= REDRAW_INTERVAL;
        is_due && self.draw(stepper, None).is_err() || self.wants_to_stop().unwrap_or(true)
    }

    fn read_input(&mut self, stepper: &Stepper) -> Option<Vec<u8>> {
        let Some(Piped(receiver)) = self.piped else { return self.ask(stepper) };
        loop {
            match receiver.recv_timeout(Duration::from_millis(10)) {
                Err(RecvTimeoutError::Timeout) if self.is_interrupted(stepper) => return None,
                Err(RecvTimeoutError::Timeout) => {}
                piece => return Some(piece.unwrap_or_default()),
            }
        }
    }
}
