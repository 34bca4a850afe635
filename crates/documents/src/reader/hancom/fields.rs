//! Hancom's click-here fields (누름틀) and form controls.

use crate::reader::model::{Field, Inline};
use crate::reader::symbols::check_box;

/// The fields that have begun and not ended, outermost first. Links, dates and memos are fields too, but only a
/// click-here field is marked. Such a field has its prompt here.
#[derive(Default)]
pub struct OpenFields(Vec<Option<String>>);

impl OpenFields {
    pub fn begin_unmarked(&mut self) {
        self.0.push(None);
    }

    /// `command` holds the field's settings.
    pub fn begin_click_here(&mut self, name: &str, command: &str, content: &mut Vec<Inline>) {
        self.0.push(Some(text_setting(command, "Direction").unwrap_or_default()));
        content.push(Inline::FieldStart(Field::named(name)));
    }

    /// A field has a flag that says whether it was filled in, but programs that fill in forms do not set it. So a field
    /// counts as empty if its text is its prompt.
    pub fn end(&mut self, content: &mut Vec<Inline>) {
        let Some(Some(prompt)) = self.0.pop() else { return };
        let mut text = String::new();
        for inline in content.iter_mut().rev() {
            match inline {
                Inline::Text(piece) => text.insert_str(0, &piece.text),
                Inline::FieldStart(field) => {
                    field.shows_prompt = text == prompt;
                    break;
                }
                _ => break,
            }
        }
        content.push(Inline::FieldEnd);
    }
}

pub enum Control {
    CheckBox { is_checked: bool },
    RadioButton { is_checked: bool },
    Other,
}

/// Adds a form control as a field. `text` is its caption, or what was typed or chosen in it.
pub fn add_control(name: &str, control: Control, text: Vec<Inline>, content: &mut Vec<Inline>) {
    content.push(Inline::FieldStart(Field::named(name)));
    match control {
        Control::CheckBox { is_checked } => content.push(Inline::plain(format!("{} ", check_box(is_checked)))),
        Control::RadioButton { is_checked } => content.push(Inline::plain(if is_checked { "◉ " } else { "○ " })),
        Control::Other => {}
    }
    content.extend(text);
    content.push(Inline::FieldEnd);
}

/// One of the settings in a list such as `Name:wstring:2:성명 Value:int:1`. Each text has its length before it.
pub fn text_setting(settings: &str, key: &str) -> Option<String> {
    let (length, rest) = after_key(settings, &format!("{key}:wstring:"))?.split_once(':')?;
    Some(String::from_utf16_lossy(&Vec::from_iter(rest.encode_utf16().take(length.parse().ok()?))))
}

pub fn is_set(settings: &str, key: &str) -> bool {
    after_key(settings, &format!("{key}:int:")).is_some_and(|rest| rest.starts_with('1'))
}

/// One key may be the end of another, as `Name` is of `GroupName`.
fn after_key<'a>(settings: &'a str, key: &str) -> Option<&'a str> {
    let mut matches = settings.match_indices(key).map(|(at, _)| at);
    let at = matches.find(|at| !settings[..*at].ends_with(|before: char| before.is_ascii_alphabetic()))?;
    Some(&settings[at + key.len()..])
}
