//! A line that is being typed.

use crossterm::event::{Event, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::widgets::{Paragraph, Widget};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use crate::keys::is_control;
use crate::theme;

pub struct Prompt {
    label: &'static str,
    input: Input,
    /// How far back in the history the text is from.
    recalled: usize,
}

pub enum Outcome {
    Open,
    Entered(String),
    Cancelled,
}

impl Prompt {
    pub fn new(label: &'static str, text: &str) -> Prompt {
        Prompt { label, input: text.into(), recalled: 0 }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    pub fn handle(&mut self, event: &Event, history: &[String]) -> Outcome {
        let Some(key) = event.as_key_event() else { return Outcome::Open };
        match key.code {
            KeyCode::Enter => return Outcome::Entered(self.text().to_owned()),
            _ if key.code == KeyCode::Esc || is_control(key, 'c') => return Outcome::Cancelled,
            KeyCode::Up | KeyCode::Down => {
                self.recalled =
                    self.recalled.saturating_add_signed(if key.code.is_up() { 1 } else { -1 }).min(history.len());
                self.input = history.get(history.len() - self.recalled).map_or("", String::as_str).into();
            }
            _ => drop(self.input.handle_event(event)),
        }
        Outcome::Open
    }

    /// Gives the place of the cursor.
    pub fn draw(&self, area: Rect, buffer: &mut Buffer) -> Position {
        let (start, _) = buffer.set_stringn(area.x, area.y, self.label, area.width.into(), theme::KEY);
        let field = Rect { x: start, width: area.right() - start, ..area };
        let scroll = self.input.visual_scroll(usize::from(field.width).saturating_sub(1));
        Paragraph::new(self.text()).scroll((0, scroll as u16)).render(field, buffer);
        Position::new(start + self.input.visual_cursor().saturating_sub(scroll) as u16, area.y)
    }
}
