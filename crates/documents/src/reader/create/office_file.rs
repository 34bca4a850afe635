//! A new Office file: its parts, some of them copied from a template, with their types and relationships.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use super::content::Content;
use super::element::{Element, XML_DECLARATION, transitional};
use super::pictures::Picture;
use crate::reader::package::{CONTENT_TYPES, Package, Relationship, relationships_part, zip_of};
use crate::reader::splice::escaped;

const OFFICE_RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const PACKAGE: &str = "http://schemas.openxmlformats.org/package/2006";

pub struct OfficeFile<'a> {
    template: Option<Template<'a>>,
    /// These are by their names in lower case.
    parts: BTreeMap<String, Part>,
    /// The new relationships of each part that has any.
    relationships: BTreeMap<String, Vec<Element>>,
}

struct Template<'a> {
    package: Package<'a>,
    main_part: String,
    /// Its content types, by a part's name with its leading slash or by an extension, in lower case.
    types: HashMap<String, String>,
}

struct Part {
    name: String,
    /// A list of relationships has none of its own.
    content_type: Option<String>,
    bytes: Vec<u8>,
}

impl<'a> Template<'a> {
    fn open(package: Package<'a>) -> io::Result<Self> {
        let mut types = HashMap::new();
        for entry in Element::read(&package, CONTENT_TYPES)?.elements() {
            if let (Some(key), Some(kind)) =
                (entry.get("PartName").or(entry.get("Extension")), entry.get("ContentType"))
            {
                types.insert(key.to_lowercase(), kind.to_owned());
            }
        }
        Ok(Self { main_part: package.main_part()?, package, types })
    }

    /// The relationships of a part to those that are there.
    fn related(&self, owner: &str) -> io::Result<Vec<Relationship>> {
        let mut related = self.package.relationships(owner)?;
        related.retain(|part| self.package.has(&part.target));
        Ok(related)
    }
}

impl<'a> OfficeFile<'a> {
    pub fn new(template: Option<Package<'a>>) -> io::Result<Self> {
        Ok(Self {
            template: template.map(Template::open).transpose()?,
            parts: BTreeMap::new(),
            relationships: BTreeMap::new(),
        })
    }

    /// The name of the part of a kind, such as `styles`, that belongs to the template's main part.
    fn template_part(&self, kind: &str) -> io::Result<Option<String>> {
        let Some(template) = &self.template else { return Ok(None) };
        Ok(template.related(&template.main_part)?.into_iter().find(|part| part.kind == kind).map(|part| part.target))
    }

    /// The root of the template's part of a kind.
    pub fn template_root(&self, kind: &str) -> io::Result<Option<Element>> {
        match (&self.template, self.template_part(kind)?) {
            (Some(template), Some(name)) => Element::read(&template.package, &name).map(Some),
            _ => Ok(None),
        }
    }

    pub fn main_root(&self) -> io::Result<Option<Element>> {
        self.template.as_ref().map(|template| Element::read(&template.package, &template.main_part)).transpose()
    }

    /// The name and the root of the first sheet that the template shows.
    pub fn first_sheet(&self) -> io::Result<Option<(String, Element)>> {
        let (Some(template), Some(workbook)) = (&self.template, self.main_root()?) else { return Ok(None) };
        let related = template.related(&template.main_part)?;
        let shown = workbook
            .descendants()
            .into_iter()
            .filter(|sheet| sheet.name == "sheet" && sheet.get("state").is_none_or(|state| state == "visible"));
        let mut parts = shown.filter_map(|sheet| related.iter().find(|part| sheet.get("r:id") == Some(&part.id)));
        let Some(first) = parts.find(|part| part.kind == "worksheet") else { return Ok(None) };
        Ok(Some((first.target.clone(), Element::read(&template.package, &first.target)?)))
    }

    /// Copies a part of the template, and those that it needs.
    fn copy(&mut self, name: &str) -> io::Result<()> {
        let Some(template) = &self.template else { return Ok(()) };
        let mut waiting = vec![name.to_owned()];
        while let Some(name) = waiting.pop() {
            let key = name.to_lowercase();
            if self.parts.contains_key(&key) || name.eq_ignore_ascii_case(&template.main_part) {
                continue;
            }
            let extension = key.rsplit('.').next().unwrap_or_default();
            let kind = template.types.get(&format!("/{key}")).or(template.types.get(extension));
            let content_type = Some(kind.map_or("application/octet-stream", String::as_str).to_owned());
            let bytes = template.package.bytes(&name)?;
            let bytes = match str::from_utf8(&bytes) {
                Ok(xml) if extension == "xml" => transitional(xml).into_bytes(),
                _ => bytes,
            };
            let list = relationships_part(&name);
            if template.package.has(&list) {
                let bytes = Element::read(&template.package, &list)?.to_part();
                self.parts.insert(list.to_lowercase(), Part { name: list, content_type: None, bytes });
                waiting.extend(template.related(&name)?.into_iter().map(|related| related.target));
            }
            self.parts.insert(key, Part { name, content_type, bytes });
        }
        Ok(())
    }

    /// Copies the template's part of a kind as one of `owner`, if there is one.
    pub fn copy_kind(&mut self, owner: &str, kind: &str) -> io::Result<()> {
        if let Some(name) = self.template_part(kind)? {
            self.copy(&name)?;
            self.relate(owner, kind, &name);
        }
        Ok(())
    }

    /// Copies the parts that an element of the template's part `old_owner` refers to, and gives their relationships.
    pub fn copy_needed(&mut self, element: &Element, old_owner: &str) -> io::Result<Vec<Relationship>> {
        let Some(template) = &self.template else { return Ok(Vec::new()) };
        let attributes = element.descendants().into_iter().flat_map(|inner| &inner.attributes);
        let ids =
            HashSet::<&String>::from_iter(attributes.filter(|(name, _)| name.starts_with("r:")).map(|(_, id)| id));
        let mut needed = template.related(old_owner)?;
        needed.retain(|part| ids.contains(&part.id));
        needed.iter().try_for_each(|part| self.copy(&part.target))?;
        Ok(needed)
    }

    /// Readies an element of the template's part `old_owner` for its place in `owner`. A child that refers to a missing
    /// part is dropped.
    pub fn adopt(&mut self, element: &mut Element, old_owner: &str, owner: &str) -> io::Result<()> {
        let needed = self.copy_needed(element, old_owner)?;
        element.change_all(&mut |inner| {
            let is_whole = |child: &Element| child.get("r:id").is_none_or(|id| needed.iter().any(|part| part.id == id));
            if inner.elements().any(|child| !is_whole(child)) {
                inner.retain(is_whole);
            }
            for (_, id) in inner.attributes.iter_mut().filter(|(name, _)| name.starts_with("r:")) {
                if let Some(part) = needed.iter().find(|part| part.id == *id) {
                    *id = self.relate(owner, &part.kind, &part.target);
                }
            }
        });
        Ok(())
    }

    pub fn adopt_from_main(&mut self, element: &mut Element, owner: &str) -> io::Result<()> {
        let Some(main_part) = self.template.as_ref().map(|template| template.main_part.clone()) else { return Ok(()) };
        self.adopt(element, &main_part, owner)
    }

    pub fn adopt_from_kind(&mut self, element: &mut Element, kind: &str, owner: &str) -> io::Result<()> {
        let Some(old_owner) = self.template_part(kind)? else { return Ok(()) };
        self.adopt(element, &old_owner, owner)
    }

    /// Adds a part, or replaces one.
    fn add(&mut self, name: &str, content_type: &str, bytes: Vec<u8>) {
        let part = Part { name: name.to_owned(), content_type: Some(content_type.to_owned()), bytes };
        self.parts.insert(name.to_lowercase(), part);
    }

    /// Adds a part that belongs to another, and gives the id of their relationship. `format` is such as
    /// `wordprocessingml`.
    pub fn add_xml(&mut self, owner: &str, name: &str, format: &str, kind: &str, root: &Element) -> String {
        let content_type = match kind {
            "officeDocument" if format == "spreadsheetml" => format!("{format}.sheet.main"),
            "officeDocument" => format!("{format}.document.main"),
            "drawing" => kind.to_owned(),
            _ => format!("{format}.{kind}"),
        };
        self.add(name, &format!("application/vnd.openxmlformats-officedocument.{content_type}+xml"), root.to_part());
        self.relate(owner, kind, name)
    }

    /// Adds the pictures to a folder, and gives their names. The template's parts must have been copied by now.
    pub fn add_pictures(&mut self, folder: &str, pictures: &[Picture]) -> Vec<String> {
        let mut names = Vec::new();
        for picture in pictures {
            let mut candidates =
                (names.len() + 1..).map(|number| format!("{folder}/image{number}.{}", picture.extension()));
            let name = candidates.find(|name| !self.parts.contains_key(name)).unwrap_or_default();
            self.add(&name, &picture.mime_type, picture.bytes.clone());
            names.push(name);
        }
        names
    }

    /// Gives the id of the new relationship. The file's own are those of the part named "".
    pub fn relate(&mut self, owner: &str, kind: &str, name: &str) -> String {
        let mut folder = &owner[..owner.rfind('/').map_or(0, |slash| slash + 1)];
        let mut steps_up = String::new();
        while !name.starts_with(folder) {
            folder = &folder[..folder[..folder.len() - 1].rfind('/').map_or(0, |slash| slash + 1)];
            steps_up += "../";
        }
        self.add_relationship(owner, relationship(kind, &(steps_up + &name[folder.len()..])))
    }

    pub fn link(&mut self, owner: &str, url: &str) -> String {
        self.add_relationship(owner, relationship("hyperlink", url).with("TargetMode", "External"))
    }

    fn add_relationship(&mut self, owner: &str, relationship: Element) -> String {
        let list = self.relationships.entry(owner.to_owned()).or_default();
        let id = format!("rId{}", list.len() + 1);
        list.push(relationship.with("Id", &id));
        id
    }

    /// The file has no author and no dates, so that the same call always gives the same bytes.
    pub fn finish(mut self, content: &Content) -> io::Result<Vec<u8>> {
        let properties = format!(
            "{XML_DECLARATION}<cp:coreProperties xmlns:cp=\"{PACKAGE}/metadata/core-properties\" \
             xmlns:dc=\"http://purl.org/dc/elements/1.1/\"><dc:title>{}</dc:title></cp:coreProperties>",
            escaped(&content.title())
        );
        self.add("docProps/core.xml", "application/vnd.openxmlformats-package.core-properties+xml", properties.into());
        let kind = format!("{PACKAGE}/relationships/metadata/core-properties");
        self.add_relationship("", relationship("", "docProps/core.xml").with("Type", kind));

        let mut types = Element::new("Types").with("xmlns", format!("{PACKAGE}/content-types"));
        for (extension, kind) in
            [("rels", "application/vnd.openxmlformats-package.relationships+xml"), ("xml", "application/xml")]
        {
            types.push(Element::new("Default").with("Extension", extension).with("ContentType", kind));
        }
        let mut entries = Vec::new();
        for (owner, relationships) in self.relationships {
            let mut list = Element::new("Relationships").with("xmlns", format!("{PACKAGE}/relationships"));
            relationships.into_iter().for_each(|relationship| list.push(relationship));
            entries.push((relationships_part(&owner), list.to_part()));
        }
        for Part { name, content_type, bytes } in self.parts.into_values() {
            if let Some(kind) = content_type {
                types.push(Element::new("Override").with("PartName", format!("/{name}")).with("ContentType", kind));
            }
            entries.push((name, bytes));
        }
        entries.insert(0, (CONTENT_TYPES.to_owned(), types.to_part()));
        zip_of(&entries)
    }
}

fn relationship(kind: &str, target: &str) -> Element {
    Element::new("Relationship").with("Type", format!("{OFFICE_RELATIONSHIPS}/{kind}")).with("Target", target)
}

/// A picture in a drawing. `prefix` differs between Word and Excel, and `names` and `size` are attributes.
pub fn picture_xml(prefix: &str, names: &str, relationship: &str, size: &str) -> String {
    format!(
        r#"<{prefix}:pic><{prefix}:nvPicPr><{prefix}:cNvPr {names}/><{prefix}:cNvPicPr><a:picLocks noChangeAspect="1"/></{prefix}:cNvPicPr></{prefix}:nvPicPr><{prefix}:blipFill><a:blip r:embed="{relationship}"/><a:stretch><a:fillRect/></a:stretch></{prefix}:blipFill><{prefix}:spPr><a:xfrm><a:off x="0" y="0"/><a:ext {size}/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom></{prefix}:spPr></{prefix}:pic>"#
    )
}
