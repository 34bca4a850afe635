//! What an HWPX has when it has no template, and the small parts that every one has. The elements and their order are
//! those of the files that Hancom writes, since it is stricter than the format's description.

use crate::reader::create::element::{XML_DECLARATION, root};
use crate::reader::create::theme::font_name;

pub const PAGE_NUMBER: &str = r#"<hp:ctrl><hp:pageNum pos="BOTTOM_CENTER" formatType="DIGIT" sideChar="-"/></hp:ctrl>"#;
pub const ONE_COLUMN: &str =
    r#"<hp:ctrl><hp:colPr id="" type="NEWSPAPER" layout="LEFT" colCount="1" sameSz="1" sameGap="0"/></hp:ctrl>"#;
/// A font is chosen for each of these.
pub const SCRIPTS: [&str; 7] = ["hangul", "latin", "hanja", "japanese", "other", "symbol", "user"];
pub const NO_LINE: &str = r##"type="NONE" width="0.1 mm" color="#000000""##;

/// The sides are left, right, top and bottom.
pub fn border_fill(sides: [&str; 4], fill: Option<&str>) -> String {
    let [left, right, top, bottom] = sides;
    let brush = fill.map(|color| {
        format!(r##"<hc:fillBrush><hc:winBrush faceColor="#{color}" hatchColor="#999999" alpha="0"/></hc:fillBrush>"##)
    });
    format!(
        r##"<hh:slash type="NONE" Crooked="0" isCounter="0"/><hh:backSlash type="NONE" Crooked="0" isCounter="0"/><hh:leftBorder {left}/><hh:rightBorder {right}/><hh:topBorder {top}/><hh:bottomBorder {bottom}/><hh:diagonal type="SOLID" width="0.1 mm" color="#000000"/>{}"##,
        brush.unwrap_or_default()
    )
}

/// It has only the default style. The others are added as they are for a template that lacks them.
pub fn header() -> String {
    let font = font_name(true);
    let fonts = SCRIPTS.map(|script| {
        let script = script.to_uppercase();
        format!(r#"<hh:fontface lang="{script}" fontCnt="1"><hh:font id="0" face="{font}" type="TTF" isEmbedded="0"/></hh:fontface>"#)
    });
    let fonts = fonts.concat();
    let sizes = [("fontRef", 0), ("ratio", 100), ("spacing", 0), ("relSz", 100), ("offset", 0)]
        .map(|(name, value)| {
            format!("<hh:{name}{}/>", SCRIPTS.map(|script| format!(r#" {script}="{value}""#)).concat())
        })
        .concat();
    let margins =
        ["intent", "left", "right", "prev", "next"].map(|side| format!(r#"<hc:{side} value="0" unit="HWPUNIT"/>"#));
    let spacing = format!(
        r#"<hh:margin>{}</hh:margin><hh:lineSpacing type="PERCENT" value="160" unit="HWPUNIT"/>"#,
        margins.concat()
    );
    let no_border = border_fill([NO_LINE; 4], None);
    let content = format!(
        r##"<hh:beginNum page="1" footnote="1" endnote="1" pic="1" tbl="1" equation="1"/><hh:refList>
        <hh:fontfaces itemCnt="7">{fonts}</hh:fontfaces>
        <hh:borderFills itemCnt="1"><hh:borderFill id="1" threeD="0" shadow="0" centerLine="NONE" breakCellSeparateLine="0">{no_border}</hh:borderFill></hh:borderFills>
        <hh:charProperties itemCnt="1">
        <hh:charPr id="0" height="1050" textColor="#000000" shadeColor="none" useFontSpace="0" useKerning="0" symMark="NONE" borderFillIDRef="1">
        {sizes}<hh:underline type="NONE" shape="SOLID" color="#000000"/><hh:strikeout shape="NONE" color="#000000"/>
        <hh:outline type="NONE"/><hh:shadow type="NONE" color="#C0C0C0" offsetX="10" offsetY="10"/></hh:charPr></hh:charProperties>
        <hh:tabProperties itemCnt="1"><hh:tabPr id="0" autoTabLeft="0" autoTabRight="0"/></hh:tabProperties>
        <hh:paraProperties itemCnt="1">
        <hh:paraPr id="0" tabPrIDRef="0" condense="0" fontLineHeight="0" snapToGrid="1" suppressLineNumbers="0" checked="0">
        <hh:align horizontal="LEFT" vertical="BASELINE"/><hh:heading type="NONE" idRef="0" level="0"/>
        <hh:breakSetting breakLatinWord="KEEP_WORD" breakNonLatinWord="BREAK_WORD" widowOrphan="1" keepWithNext="0" keepLines="0" pageBreakBefore="0" lineWrap="BREAK"/>
        <hh:autoSpacing eAsianEng="0" eAsianNum="0"/>
        <hp:switch><hp:case hp:required-namespace="http://www.hancom.co.kr/hwpml/2016/HwpUnitChar">{spacing}</hp:case><hp:default>{spacing}</hp:default></hp:switch>
        <hh:border borderFillIDRef="1" offsetLeft="0" offsetRight="0" offsetTop="0" offsetBottom="0" connect="0" ignoreMargin="0"/>
        </hh:paraPr></hh:paraProperties>
        <hh:styles itemCnt="1"><hh:style id="0" type="PARA" name="바탕글" engName="Normal" paraPrIDRef="0" charPrIDRef="0" nextStyleIDRef="0" langID="1042" lockForm="0"/></hh:styles>
        </hh:refList><hh:compatibleDocument targetProgram="HWP201X"><hh:layoutCompatibility/></hh:compatibleDocument>
        <hh:docOption><hh:linkinfo path="" pageInherit="0" footnoteInherit="0"/></hh:docOption><hh:trackchageConfig flags="56"/>"##
    );
    root("hh:head", &["hh", "hp", "hc"]).with("version", "1.4").with_xml(content).to_string()
}

/// A4 with margins of 20 mm. Hancom calls an upright page `WIDELY`.
pub fn page() -> String {
    let notes = [("foot", -1, "EACH_COLUMN"), ("end", 14_692_344, "END_OF_DOCUMENT")].map(|(kind, length, place)| {
        format!(
            r##"<hp:{kind}NotePr><hp:autoNumFormat type="DIGIT" userChar="" prefixChar="" suffixChar=")" supscript="0"/>
            <hp:noteLine length="{length}" type="SOLID" width="0.12 mm" color="#000000"/>
            <hp:noteSpacing betweenNotes="283" belowLine="567" aboveLine="850"/><hp:numbering type="CONTINUOUS" newNum="1"/>
            <hp:placement place="{place}" beneathText="0"/></hp:{kind}NotePr>"##
        )
    });
    let borders = ["BOTH", "EVEN", "ODD"].map(|pages| {
        format!(
            r#"<hp:pageBorderFill type="{pages}" borderFillIDRef="1" textBorder="PAPER" headerInside="0" footerInside="0" fillArea="PAPER">
            <hp:offset left="1417" right="1417" top="1417" bottom="1417"/></hp:pageBorderFill>"#
        )
    });
    let page = format!(
        r#"<hp:secPr id="" textDirection="HORIZONTAL" spaceColumns="1134" tabStop="8000" tabStopVal="4000" tabStopUnit="HWPUNIT" outlineShapeIDRef="1" memoShapeIDRef="0" textVerticalWidthHead="0" masterPageCnt="0">
        <hp:grid lineGrid="0" charGrid="0" wonggojiFormat="0"/><hp:startNum pageStartsOn="BOTH" page="0" pic="0" tbl="0" equation="0"/>
        <hp:visibility hideFirstHeader="0" hideFirstFooter="0" hideFirstMasterPage="0" border="SHOW_ALL" fill="SHOW_ALL" hideFirstPageNum="0" hideFirstEmptyLine="0" showLineNumber="0"/>
        <hp:lineNumberShape restartType="0" countBy="0" distance="0" startNumber="0"/>
        <hp:pagePr landscape="WIDELY" width="59528" height="84186" gutterType="LEFT_ONLY">
        <hp:margin header="2835" footer="2835" gutter="0" left="5669" right="5669" top="4252" bottom="4252"/></hp:pagePr>
        {}{}</hp:secPr>{ONE_COLUMN}{PAGE_NUMBER}"#,
        notes.concat(),
        borders.concat()
    );
    root("hs:sec", &["hs", "hp", "hc"]).with_xml(page).to_string()
}

/// `xml_version` is that of the header. `tagetApplication` is Hancom's spelling.
pub fn small_parts(xml_version: &str) -> [(&'static str, String); 5] {
    let describe = |(part, kind): (&str, &str)| {
        format!(
            r#"<rdf:Description rdf:about=""><ns0:hasPart xmlns:ns0="{PACKAGE_TERMS}" rdf:resource="Contents/{part}.xml"/></rdf:Description><rdf:Description rdf:about="Contents/{part}.xml"><rdf:type rdf:resource="{PACKAGE_TERMS}{kind}"/></rdf:Description>"#
        )
    };
    const PACKAGE_TERMS: &str = "http://www.hancom.co.kr/hwpml/2016/meta/pkg#";
    let descriptions = [("header", "HeaderFile"), ("section0", "SectionFile")].map(describe).concat();
    [
        ("version.xml", format!(r#"<hv:HCFVersion xmlns:hv="http://www.hancom.co.kr/hwpml/2011/version" tagetApplication="WORDPROCESSOR" major="5" minor="1" micro="1" buildNumber="0" os="1" xmlVersion="{xml_version}" application="onputer" appVersion="{}"/>"#, env!("CARGO_PKG_VERSION"))),
        ("settings.xml", r#"<ha:HWPApplicationSetting xmlns:ha="http://www.hancom.co.kr/hwpml/2011/app"><ha:CaretPosition listIDRef="0" paraIDRef="0" pos="0"/></ha:HWPApplicationSetting>"#.to_owned()),
        ("META-INF/container.rdf", format!(r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{descriptions}<rdf:Description rdf:about=""><rdf:type rdf:resource="{PACKAGE_TERMS}Document"/></rdf:Description></rdf:RDF>"#)),
        ("META-INF/container.xml", r#"<ocf:container xmlns:ocf="urn:oasis:names:tc:opendocument:xmlns:container" xmlns:hpf="http://www.hancom.co.kr/schema/2011/hpf"><ocf:rootfiles><ocf:rootfile full-path="Contents/content.hpf" media-type="application/hwpml-package+xml"/><ocf:rootfile full-path="Preview/PrvText.txt" media-type="text/plain"/><ocf:rootfile full-path="META-INF/container.rdf" media-type="application/rdf+xml"/></ocf:rootfiles></ocf:container>"#.to_owned()),
        ("META-INF/manifest.xml", r#"<odf:manifest xmlns:odf="urn:oasis:names:tc:opendocument:xmlns:manifest:1.0"/>"#.to_owned()),
    ]
    .map(|(name, xml)| (name, format!("{XML_DECLARATION}{xml}")))
}
