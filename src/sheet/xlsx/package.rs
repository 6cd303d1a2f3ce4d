//! A workbook is a zip of XML files, as ECMA-376 lays it out. This file reads from them what calamine does not tell.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    io::{BufReader, Cursor},
};

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};
use zip::ZipArchive;

use crate::sheet::MAX_COLUMNS;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Package<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// The workbook asks Excel to calculate every formula as it opens, so the saved results cannot be trusted.
    pub awaits_calculation: bool,
    /// Each worksheet's file, by the worksheet's name.
    files: HashMap<String, String>,
}

#[derive(Default)]
pub struct Hidden {
    /// These count from 1. A filter hides a row just as a person does.
    pub rows: HashSet<usize>,
    /// These count from 0.
    pub columns: BTreeSet<usize>,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut package =
            Self { zip: ZipArchive::new(Cursor::new(bytes))?, awaits_calculation: false, files: HashMap::new() };
        let (mut targets, mut files, mut awaits_calculation) = (HashMap::new(), HashMap::new(), false);
        package.visit("xl/_rels/workbook.xml.rels", |element| {
            targets.extend(attribute(element, "Id").zip(attribute(element, "Target")));
        })?;
        package.visit("xl/workbook.xml", |element| match element.local_name().as_ref() {
            "calcPr" => awaits_calculation = is_set(element, "fullCalcOnLoad"),
            "sheet" => {
                let target = attribute(element, "id").and_then(|id| targets.get(&id));
                let file = target.map(|it| it.strip_prefix('/').map_or_else(|| format!("xl/{it}"), str::to_owned));
                files.extend(attribute(element, "name").zip(file));
            }
            _ => {}
        })?;
        Ok(Self { awaits_calculation, files, ..package })
    }

    pub fn hidden_in(&mut self, worksheet: &str) -> Result<Hidden> {
        let file = self.files.get(worksheet).ok_or("a worksheet has no file")?.clone();
        let (mut hidden, mut row) = (Hidden::default(), 0_usize);
        let number = |element: &BytesStart, name| attribute(element, name)?.parse::<usize>().ok();
        self.visit(&file, |element| match element.local_name().as_ref() {
            "row" => {
                row = number(element, "r").unwrap_or(row.saturating_add(1));
                let is_flat = attribute(element, "ht").is_some_and(|height| height.parse() == Ok(0.0));
                hidden.rows.extend((is_set(element, "hidden") || is_flat).then_some(row));
            }
            "col" if is_set(element, "hidden") => {
                let (first, last) = (number(element, "min").unwrap_or(1), number(element, "max").unwrap_or(0));
                hidden.columns.extend(first.saturating_sub(1)..last.min(MAX_COLUMNS));
            }
            _ => {}
        })?;
        Ok(hidden)
    }

    /// Passes each element of a file to `see`. The names of a package's files ignore case.
    fn visit(&mut self, file: &str, mut see: impl FnMut(&BytesStart)) -> Result<()> {
        let is_it = |name: &str| name.replace('\\', "/").eq_ignore_ascii_case(file);
        let index = self.zip.file_names().position(|name| name.is_ok_and(|name| is_it(&name)));
        let entry = self.zip.by_index(index.ok_or_else(|| format!("it lacks {file}"))?)?;
        let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(entry)), Vec::new());
        loop {
            match reader.read_event_into(&mut buffer)? {
                Event::Start(element) | Event::Empty(element) => see(&element),
                Event::Eof => return Ok(()),
                _ => {}
            }
            buffer.clear();
        }
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

fn is_set(element: &BytesStart, name: &str) -> bool {
    matches!(attribute(element, name).as_deref(), Some("1" | "true"))
}
