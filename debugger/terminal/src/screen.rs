//! Owning the terminal, and giving it back however the debugger ends.

use std::collections::VecDeque;
use std::io::{self, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{self, DisableMouseCapture, EnableMouseCapture, Event, MouseEventKind};
use crossterm::{cursor, execute};
use ratatui::DefaultTerminal;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

/// How long a signal to end may go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Screen {
    /// Dropping it writes to the terminal, and panics if that and standard error are both gone.
    terminal: std::mem::ManuallyDrop<DefaultTerminal>,
    must_end: Arc<AtomicBool>,
    /// Events that came while the program was running.
    pub waiting: VecDeque<Event>,
    /// What was last drawn.
    pub last: Buffer,
}

impl Screen {
    pub fn open() -> io::Result<Screen> {
        let must_end = Arc::new(AtomicBool::new(false));
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGHUP, must_end.clone())?;
        for &signal in signal_hook::consts::TERM_SIGNALS {
            signal_hook::flag::register(signal, must_end.clone())?;
        }
        // This also has a panic leave the alternate screen before its message is printed.
        let terminal = std::mem::ManuallyDrop::new(ratatui::try_init().inspect_err(|_| drop(ratatui::try_restore()))?);
        let screen = Screen { terminal, must_end, waiting: VecDeque::new(), last: Buffer::default() };
        execute!(stdout(), EnableMouseCapture).map(|()| screen)
    }

    /// `paint` gives the place of the text cursor, if there is one.
    pub fn draw(&mut self, paint: impl FnOnce(&mut Buffer) -> Option<Position>) -> io::Result<()> {
        let drawn = self.terminal.draw(|frame| {
            if let Some(position) = paint(frame.buffer_mut()) {
                frame.set_cursor_position(position);
            }
        })?;
        self.last.clone_from(drawn.buffer);
        Ok(())
    }

    pub fn must_end(&self) -> bool {
        self.must_end.load(Ordering::Relaxed)
    }

    /// Gives nothing once the process has been told to end.
    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        while !self.must_end() {
            if let Some(event) = self.waiting.pop_front().map_or_else(|| poll(PATIENCE), |event| Ok(Some(event)))? {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}

/// The next event that matters, if one comes in time.
pub fn poll(timeout: Duration) -> io::Result<Option<Event>> {
    while event::poll(timeout)? {
        match event::read()? {
            Event::Key(key) if key.is_release() => {}
            Event::Mouse(mouse) if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Drag(_)) => {}
            event => return Ok(Some(event)),
        }
    }
    Ok(None)
}

impl Drop for Screen {
    fn drop(&mut self) {
        // A terminal that has gone needs no restoring.
        let _ = execute!(stdout(), DisableMouseCapture, cursor::Show);
        let _ = ratatui::try_restore();
    }
}
