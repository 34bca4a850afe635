//! PDF files.

/// Draws a line in a Korean font that is not embedded.
pub fn pdf_text(text: &str) -> String {
    pdf_line(500, text)
}

/// A `_` is a narrow gap, as TeX leaves between words.
pub fn pdf_line(height: u32, text: &str) -> String {
    let hex = |word: &str| String::from_iter(word.encode_utf16().map(|unit| format!("{unit:04X}")));
    format!("BT /F 12 Tf 72 {height} Td [<{}>] TJ ET\n", Vec::from_iter(text.split('_').map(hex)).join("> -230 <"))
}

/// Draws a line in Helvetica, at 10 points.
pub fn pdf_latin(left: u32, height: u32, text: &str) -> String {
    format!("BT /L 10 Tf {left} {height} Td ({text}) Tj ET\n")
}

pub const PDF_PICTURE: &str = "q 600 0 0 800 0 0 cm /I Do Q";

/// All ASCII. `pages` says which of the contents each page draws.
pub fn pdf_of(contents: &[&str], pages: &[usize], trailer: &str) -> Vec<u8> {
    pdf_with(contents, pages, PdfEntries { trailer, ..PdfEntries::default() })
}

/// What is added to the dictionaries of a PDF.
#[derive(Default)]
pub struct PdfEntries<'a> {
    pub page: &'a str,
    pub fonts: &'a str,
    pub catalog: &'a str,
    pub trailer: &'a str,
}

pub fn pdf_with(contents: &[&str], pages: &[usize], entries: PdfEntries<'_>) -> Vec<u8> {
    let PdfEntries { page, fonts, catalog, trailer } = entries;
    let stream = |entries: &str, data: &str| format!("<<{entries}/Length {}>>\nstream\n{data}\nendstream", data.len());
    let first_page = 5 + contents.len();
    let kids = String::from_iter((0..pages.len()).map(|index| format!("{} 0 R ", first_page + index)));
    let mut objects = vec![
        format!("<</Type/Catalog/Pages 2 0 R{catalog}>>"),
        format!("<</Type/Pages/Count {}/Kids[{kids}]>>", pages.len()),
        "<</Type/Font/Subtype/Type0/BaseFont/HYSMyeongJo-Medium/Encoding/UniKS-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0/BaseFont/HYSMyeongJo-Medium/CIDSystemInfo<</Registry(Adobe)/Ordering(Korea1)/Supplement 1>>>>]>>".to_owned(),
        stream("/Type/XObject/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", "x"),
    ];
    objects.extend(contents.iter().map(|content| stream("", content)));
    objects.extend(pages.iter().map(|content| {
        let latin = "/L<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";
        let resources = format!("/Resources<</Font<</F 3 0 R{latin}{fonts}>>/XObject<</I 4 0 R>>>>");
        format!("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]{resources}{page}/Contents {} 0 R>>", 5 + content)
    }));
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, table_at) = (objects.len() + 1, file.len());
    format!(
        "{file}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{table_at}\n%%EOF\n"
    )
    .into_bytes()
}

pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let contents: Vec<_> = pages.iter().map(|text| pdf_text(text)).collect();
    pdf_of(&Vec::from_iter(contents.iter().map(String::as_str)), &Vec::from_iter(0..pages.len()), "")
}
