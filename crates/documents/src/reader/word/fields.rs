//! Word's form fields and content controls, and the fields that draw their own code.

use roxmltree::Node;

use crate::reader::model::{AsideKind, Field, Inline, Look};
use crate::reader::source::{Part, child, children, elements, name, number, switch, value};
use crate::reader::symbols::{Font, check_box};

/// The fields that have begun and not ended, outermost first. A field is a mark, its code, and another mark; most have
/// a third mark after the code, and then their result as ordinary text.
#[derive(Default)]
pub struct OpenFields(Vec<OpenField>);

struct OpenField {
    code: String,
    is_form_field: bool,
    has_result: bool,
}

impl OpenFields {
    pub fn take_mark(&mut self, part: &Part<'_>, mark: Node<'_, '_>, content: &mut Vec<Inline>) {
        match mark.attribute("fldCharType") {
            Some("begin") => {
                let form = child(mark, &["ffData"]);
                if let Some(form) = form {
                    let field = Field::named(value(form, &["name"]).unwrap_or_default());
                    content.push(Inline::FieldStart(Field { place: Some(part.place(form)), ..field }));
                    content.extend(choice(form).map(|text| part.character(form, text, Look::default())));
                }
                self.0.push(OpenField { code: String::new(), is_form_field: form.is_some(), has_result: false });
            }
            Some("separate") => {
                if let Some(field) = self.0.last_mut() {
                    field.has_result = true;
                }
            }
            _ => match self.0.pop() {
                Some(field) if field.is_form_field => content.push(Inline::FieldEnd),
                Some(field) if !field.has_result => content.extend(drawn_by(&field.code)),
                _ => {}
            },
        }
    }

    pub fn take_code(&mut self, code: &str) {
        if let Some(field) = self.0.last_mut() {
            field.code += code;
        }
    }
}

/// What a check box or a drop-down list shows. Neither has it as text.
fn choice<'a>(form: Node<'a, '_>) -> Option<&'a str> {
    if let Some(state) = child(form, &["checkBox"]) {
        return Some(check_box(switch(state, "checked").or(switch(state, "default")).unwrap_or_default()));
    }
    let list = child(form, &["ddList"])?;
    let chosen = number(value(list, &["result"]).or(value(list, &["default"]))).unwrap_or_default();
    children(list, "listEntry").nth(chosen)?.attribute("val")
}

fn drawn_by(code: &str) -> Option<Inline> {
    let (kind, rest) = code.trim().split_once(' ')?;
    let (first, after_first) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
    match kind.to_ascii_uppercase().as_str() {
        "MACROBUTTON" | "GOTOBUTTON" => Some(Inline::plain(after_first)),
        // Korean Word makes enclosed letters such as ㉮ with this, too.
        "EQ" => Some(Inline::short_aside(AsideKind::Equation, vec![Inline::plain(rest)])),
        "SYMBOL" => {
            let code = first.strip_prefix("0x").map_or(first.parse(), |digits| u32::from_str_radix(digits, 16));
            let font = after_first.split_once("\\f").and_then(|(_, switches)| switches.split('\\').next());
            let font = Font::named(font.unwrap_or_default().trim().trim_matches('"'));
            Some(Inline::plain(font.decode(&char::from_u32(code.ok()?)?.to_string())))
        }
        _ => None,
    }
}

/// The field that a content control is, if it is there to be filled in. Word also wraps them around a cover page, a
/// table of contents or a citation, and Google Docs around any text that has had a suggestion.
pub fn content_control(part: &Part<'_>, control: Node<'_, '_>) -> Option<Field> {
    let properties = child(control, &["sdtPr"])?;
    let has_any = |kinds: &[&str]| elements(properties).any(|node| kinds.contains(&name(node)));
    if has_any(&["docPartObj", "docPartList", "citation", "bibliography", "group", "picture"])
        || has_any(&["repeatingSection", "repeatingSectionItem"])
    {
        return None;
    }
    let names = [value(properties, &["alias"]), value(properties, &["tag"])];
    let field_name = names.into_iter().flatten().find(|name| !name.is_empty() && !name.starts_with("goog_rdk"));
    let shows_prompt = switch(properties, "showingPlcHdr").unwrap_or_default();
    // One that has a placeholder stays a field when it has been filled in.
    let is_field =
        field_name.is_some() || shows_prompt || has_any(&["placeholder", "text", "date", "dropDownList", "comboBox"]);
    is_field.then(|| Field {
        name: field_name.unwrap_or_default().to_owned(),
        shows_prompt,
        place: Some(part.place(control)),
    })
}
