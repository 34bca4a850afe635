//! What a new document is made from, and what is said of it.

use serde::{Deserialize, Serialize};

/// The formats that can be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NewFormat {
    Docx,
    Hwpx,
    Xlsx,
}

impl NewFormat {
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "docx" => Some(Self::Docx),
            "hwpx" => Some(Self::Hwpx),
            "xlsx" => Some(Self::Xlsx),
            _ => None,
        }
    }
}

/// A template or a picture. `name` is only quoted.
pub struct InputFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub struct NewDocument {
    pub format: NewFormat,
    pub markdown: String,
    pub template: Option<InputFile>,
    /// One for each name that `DocumentReader::picture_names` gave, in that order.
    pub pictures: Vec<InputFile>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CreateReport {
    /// What the document holds, such as `2 tables`, or a line for each sheet.
    pub made: Vec<String>,
    pub warnings: Vec<String>,
}

/// A `NewDocument` as a reader is told it. The files follow, the template first, and each has its name and length here.
#[derive(Serialize, Deserialize)]
pub struct CreateRequest {
    pub format: NewFormat,
    pub markdown: String,
    pub has_template: bool,
    pub files: Vec<(String, usize)>,
}

impl NewDocument {
    pub(crate) fn into_input(self) -> serde_json::Result<Vec<u8>> {
        let Self { format, markdown, template, pictures } = self;
        let has_template = template.is_some();
        let files = Vec::from_iter(template.into_iter().chain(pictures));
        let lengths = files.iter().map(|file| (file.name.clone(), file.bytes.len())).collect();
        let request = CreateRequest { format, markdown, has_template, files: lengths };
        let mut input = crate::protocol::join_input(&request, &[])?;
        for file in files {
            input.extend(file.bytes);
        }
        Ok(input)
    }
}
