//! A command in a pseudo-terminal, and the screen that a user would see. `xtask` makes its pictures with this too.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

/// Only a failure waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct PseudoTerminal {
    pub child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    pieces: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    /// All that the command has written.
    pub written: Vec<u8>,
    settings: String,
}

impl PseudoTerminal {
    pub fn start(command: &Command, columns: u16, rows: u16) -> PseudoTerminal {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_remove("NO_COLOR");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap_or_default()));
        let (mut display, (sender, pieces)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        let settings = settings(&*pair.master);
        let child = pair.slave.spawn_command(builder).unwrap();
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(count @ 1..) = display.read(&mut piece)
                && sender.send(piece[..count].to_vec()).is_ok()
            {}
        });
        let (keyboard, parser) = (
            pair.master.take_writer().unwrap(),
            vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
        );
        PseudoTerminal { child, master: pair.master, keyboard, pieces, parser, written: Vec::new(), settings }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    /// Waits until a text is on the screen.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while !self.screen().contents().contains(text) {
            let received = self.receive(deadline.saturating_duration_since(Instant::now()));
            assert!(
                received.is_ok() && Instant::now() < deadline,
                "expected {text:?} on:\n{}",
                self.screen().contents()
            );
        }
        self
    }

    /// Waits until the command has written nothing for a while.
    pub fn settles(&mut self) -> &mut Self {
        while self.receive(Duration::from_millis(300)).is_ok() {}
        self
    }

    /// Waits for the command to end, checks that it has left the terminal as it found it, and gives its status.
    #[track_caller]
    pub fn ends(&mut self) -> u32 {
        while self.receive(PATIENCE).inspect_err(|error| assert_ne!(*error, RecvTimeoutError::Timeout)).is_ok() {}
        let screen = self.screen();
        assert!(!screen.alternate_screen() && !screen.hide_cursor(), "{}", screen.contents());
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(settings(&*self.master), self.settings);
        self.child.wait().unwrap().exit_code()
    }

    fn receive(&mut self, timeout: Duration) -> Result<(), RecvTimeoutError> {
        let piece = self.pieces.recv_timeout(timeout)?;
        self.parser.process(&piece);
        self.written.extend(piece);
        Ok(())
    }
}

impl Drop for PseudoTerminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

/// Whether it echoes, waits for whole lines and so on.
fn settings(master: &dyn MasterPty) -> String {
    format!("{:?}", master.get_termios().map(|termios| termios.local_flags))
}
