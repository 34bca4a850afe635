//! The formats that are read as text.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum Format {
    Pdf,
    Docx,
    Doc,
    Xlsx,
    Xlsb,
    Xls,
    Ods,
    Pptx,
    Ppt,
    Hwpx,
    Hwp,
    Zip,
    Ipynb,
}

impl Format {
    pub fn is_workbook(self) -> bool {
        matches!(self, Self::Xlsx | Self::Xlsb | Self::Xls | Self::Ods)
    }
}
