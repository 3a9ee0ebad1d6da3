//! A full-screen list with search and a live preview. It draws on stderr, so stdout stays data.

use std::io::{self, IsTerminal, Stderr};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::crossterm::{cursor, execute, terminal};
use ratatui::layout::{Constraint, Layout};
use ratatui::prelude::{Color, CrosstermBackend, Frame, Line, Style, Terminal};
use ratatui::widgets::{Block, Borders, List, ListState, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::output::Paint;
use crate::base::platform::Uninterrupted;
use crate::base::{Fault, printable};

const POLL: Duration = Duration::from_millis(25);
const SCROLL_LINES: usize = 10;
const SIDE_BY_SIDE_FROM: u16 = 150;
pub const MAX_PREVIEW_LINES: usize = 5000;

pub struct Row {
    pub label: String,
    /// Searched along with the label.
    pub keywords: String,
    pub stands_out: bool,
}

/// The row that the user chose. `preview` runs on another thread and may return a diff.
pub fn pick(action: &str, rows: &[Row], preview: impl Fn(usize) -> Result<String> + Sync) -> Result<Option<usize>> {
    if !io::stdin().is_terminal() || !super::output::is_capable(&io::stderr()) {
        return Err(Fault::Conflict
            .error("the picker needs a terminal", "name what you want on the command line instead; -h shows how"));
    }
    super::progress_bar::stop();
    std::thread::scope(|scope| {
        let ((request, requests), (deliver, previews)) = (mpsc::channel(), mpsc::channel());
        let preview = &preview;
        scope.spawn(move || {
            while let Ok(first) = requests.recv() {
                // Only the latest selection is worth the work.
                let row = requests.try_iter().last().unwrap_or(first);
                let _ = deliver.send((row, preview(row).unwrap_or_else(|error| format!("{error:#}"))));
            }
        });
        let mut screen = Screen::enter()?;
        let mut picker = Picker::new(action, rows);
        let (mut requested, mut is_stale) = (None, true);
        while !screen.uninterrupted.is_signal_waiting() {
            if picker.selected() != requested {
                (requested, picker.preview, picker.scroll) = (picker.selected(), Vec::new(), 0);
                requested.map(|row| request.send(row)).transpose()?;
            }
            for (_, text) in previews.try_iter().filter(|(row, _)| Some(*row) == requested) {
                (picker.preview, is_stale) = (text.lines().take(MAX_PREVIEW_LINES).map(diff_line).collect(), true);
            }
            if std::mem::take(&mut is_stale) {
                screen.terminal.draw(|frame| picker.draw(frame))?;
            }
            if event::poll(POLL)? {
                is_stale = true;
                if let Event::Key(key) = event::read()?
                    && let Some(choice) = picker.press(key)
                {
                    return Ok(choice);
                }
            }
        }
        Ok(None)
    })
}

/// Gives the terminal back as it was, however the picker ends.
struct Screen {
    terminal: Terminal<CrosstermBackend<Stderr>>,
    uninterrupted: Uninterrupted,
}

impl Screen {
    fn enter() -> Result<Screen> {
        let screen = Screen {
            terminal: Terminal::new(CrosstermBackend::new(io::stderr()))?,
            uninterrupted: Uninterrupted::begin(),
        };
        terminal::enable_raw_mode()?;
        execute!(io::stderr(), terminal::EnterAlternateScreen)?;
        Ok(screen)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = execute!(io::stderr(), terminal::LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

struct Picker<'a> {
    action: &'a str,
    rows: &'a [Row],
    query: String,
    matching: Vec<usize>,
    cursor: usize,
    preview: Vec<Line<'static>>,
    scroll: usize,
}

impl<'a> Picker<'a> {
    fn new(action: &'a str, rows: &'a [Row]) -> Self {
        Picker {
            action,
            rows,
            query: String::new(),
            matching: (0..rows.len()).collect(),
            cursor: 0,
            preview: Vec::new(),
            scroll: 0,
        }
    }

    fn selected(&self) -> Option<usize> {
        self.matching.get(self.cursor).copied()
    }

    /// `Some` ends the picker.
    fn press(&mut self, key: KeyEvent) -> Option<Option<usize>> {
        let last = self.matching.len().saturating_sub(1);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            _ if key.kind == KeyEventKind::Release => {}
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd' | 'g'), true) => return Some(None),
            (KeyCode::Enter, _) => return self.selected().map(Some),
            (KeyCode::Up, _) | (KeyCode::Char('p' | 'k'), true) => self.cursor = self.cursor.saturating_sub(1),
            (KeyCode::Down, _) | (KeyCode::Char('n' | 'j'), true) => self.cursor = (self.cursor + 1).min(last),
            (KeyCode::Home, _) => self.cursor = 0,
            (KeyCode::End, _) => self.cursor = last,
            (KeyCode::PageUp, _) => self.scroll = self.scroll.saturating_sub(SCROLL_LINES),
            (KeyCode::PageDown, _) => {
                self.scroll = (self.scroll + SCROLL_LINES).min(self.preview.len().saturating_sub(1))
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => self.search(|query| _ = query.pop()),
            (KeyCode::Char('u'), true) => self.search(String::clear),
            (KeyCode::Char(typed), false) => self.search(|query| query.push(typed)),
            _ => {}
        }
        None
    }

    fn search(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.query);
        let query = self.query.to_lowercase();
        let matches = |row: &Row| {
            let text = format!("{} {}", row.label, row.keywords).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        (self.matching, self.cursor) = ((0..self.rows.len()).filter(|&row| matches(&self.rows[row])).collect(), 0);
    }

    fn draw(&self, frame: &mut Frame<'_>) {
        let [search, body, help] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
        let list_height = u16::try_from(self.rows.len()).unwrap_or(u16::MAX).min(body.height * 2 / 5).max(1);
        let ([list, preview], border) = match body.width {
            SIDE_BY_SIDE_FROM.. => (Layout::horizontal([Constraint::Fill(1); 2]).areas(body), Borders::LEFT),
            _ => (Layout::vertical([Constraint::Length(list_height), Constraint::Fill(1)]).areas(body), Borders::TOP),
        };

        let prompt = format!("Search: {}", printable(&self.query));
        frame.set_cursor_position((search.x + (prompt.width().min(usize::from(search.width)) as u16), search.y));
        frame.render_widget(Line::from(prompt), search);
        let first = self.cursor.saturating_sub(usize::from(list.height.saturating_sub(1)));
        let visible = self.matching.iter().skip(first).take(list.height.into()).map(|&row| {
            let Row { label, stands_out, .. } = &self.rows[row];
            Line::styled(label.as_str(), if *stands_out { colored(Color::Magenta).bold() } else { Style::new() })
        });
        let rows = List::new(visible).highlight_symbol("> ").highlight_style(Style::new().reversed());
        frame.render_stateful_widget(rows, list, &mut ListState::default().with_selected(Some(self.cursor - first)));
        let lines: Vec<_> = self.preview.iter().skip(self.scroll).take(preview.height.into()).cloned().collect();
        frame.render_widget(Paragraph::new(lines).block(Block::new().borders(border)), preview);
        let keys = format!(
            "{}/{}  ↑↓ move  PgUp/PgDn scroll  Enter {}  Esc cancel",
            self.matching.len(),
            self.rows.len(),
            self.action
        );
        frame.render_widget(Line::styled(keys, Style::new().dim()), help);
    }
}

fn colored(color: Color) -> Style {
    if Paint::stderr().is_on() { Style::new().fg(color) } else { Style::new() }
}

fn diff_line(line: &str) -> Line<'static> {
    let style = match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'd', b'i', b'f', b'f', ..] => Style::new().bold(),
        [b'+', ..] => colored(Color::Green),
        [b'-', ..] => colored(Color::Red),
        [b'@', b'@', ..] => colored(Color::Cyan),
        _ => Style::new(),
    };
    Line::styled(printable(&line.replace('\t', "    ")).into_owned(), style)
}
