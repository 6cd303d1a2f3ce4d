//! These functions read and write users' files. Every failure names the file, the place and the cause.

use std::{
    borrow::Cow,
    fmt,
    fs::{self, File},
    io::{Read, Write},
    path::{Path, PathBuf},
};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{
    Deserialize, Serialize,
    de::{self, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor},
};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize, JsonSchema)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: String,
}

impl FileError {
    pub fn new(path: &Path, cause: impl fmt::Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| FileError::new(path, format!("cannot be read: {error}")))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(FileError::new(path, format!("is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String, FileError> {
    let bytes = read_bytes(path)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(FileError::new(
            path,
            format!("line {line} is not UTF-8 text; save the file as UTF-8 (in Excel, as CSV UTF-8)"),
        ));
    }
    Ok(text.into_owned())
}

/// Replaces the file in one step, so that a crash leaves the old content or the new.
pub fn write_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    let write = || -> std::io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = atomic_write_file::AtomicWriteFile::open(fs::canonicalize(path).as_deref().unwrap_or(path))?;
        file.write_all(content.as_ref())?;
        file.commit()
    };
    write().map_err(|error| FileError::new(path, format!("cannot be written: {error}")))
}

/// Why a text is not the JSON or YAML that was expected. The cause says where.
#[derive(Debug, thiserror::Error)]
pub enum SyntaxError {
    #[error("{cause}")]
    Invalid { cause: String },
    #[error("{cause}: {line}")]
    InvalidLine { cause: String, line: String },
}

pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, SyntaxError> {
    json_keys(text)?;
    parse_json_again(text)
}

/// Checks that the text is JSON in which no object repeats a key. If it is an object, this returns its keys in order.
pub fn json_keys(text: &str) -> Result<Keys<'_>, SyntaxError> {
    let checked = serde_json::from_str(text).map(|UniqueKeys(keys)| keys);
    checked.map_err(|error| SyntaxError::Invalid { cause: error.to_string() })
}

/// Parses without looking for repeated keys, for a text that `parse_json` or `json_keys` reads too.
pub fn parse_json_again<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, SyntaxError> {
    // Keeping track of the path is slow, so that is done only to say where an error is.
    serde_json::from_str(text)
        .or_else(|_| serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)))
        .map_err(|error| SyntaxError::Invalid { cause: error.to_string() })
}

pub fn parse_yaml<T: DeserializeOwned>(text: &str) -> Result<T, SyntaxError> {
    parse_yaml_with(text, serde_saphyr::Options::default())
}

/// Only `true` and `false` are flags in YAML 1.2, so the direction `y` stays text where its type is not known.
pub fn parse_yaml_1_2<T: DeserializeOwned>(text: &str) -> Result<T, SyntaxError> {
    parse_yaml_with(text, serde_saphyr::options! { strict_booleans: true })
}

fn parse_yaml_with<T: DeserializeOwned>(text: &str, options: serde_saphyr::Options) -> Result<T, SyntaxError> {
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        match error.location().and_then(|place| text.lines().nth((place.line() as usize).checked_sub(1)?)) {
            Some(line) => SyntaxError::InvalidLine { cause, line: crate::text::capped(line.trim().to_owned(), 100) },
            None => SyntaxError::Invalid { cause },
        }
    })
}

pub fn read_with<T, E: fmt::Display>(path: &Path, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T, FileError> {
    parse(&read_text(path)?).map_err(|cause| FileError::new(path, cause))
}

/// Any JSON in which no object repeats a key. Parsers silently keep the last of two, which could
/// be the wrong distance.
#[derive(Default)]
struct UniqueKeys<'a>(Keys<'a>);

type Keys<'a> = IndexSet<Cow<'a, str>, foldhash::fast::RandomState>;

/// A key that is borrowed from the text unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for UniqueKeys<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(Key(key)) = entries.next_key()? {
            if let Some(key) = self.0.replace(key) {
                return Err(de::Error::custom(format!("duplicate key \"{key}\"")));
            }
            entries.next_value::<Self>()?;
        }
        Ok(self)
    }
}

/// Where `name` would be under `share`, in each sourced ROS prefix.
pub fn in_ros_shares(name: &str) -> Vec<PathBuf> {
    let prefixes = std::env::var_os("AMENT_PREFIX_PATH").unwrap_or_default();
    std::env::split_paths(&prefixes).map(|prefix| prefix.join("share").join(name)).collect()
}
