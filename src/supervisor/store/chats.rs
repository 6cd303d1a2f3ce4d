//! This module stores chats. It treats their content as JSON text, which only the `chat` module interprets.

use crate::chat::{ChatId, ChatSummary, StoredChat};
use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

#[derive(Debug)]
pub enum ChatWrite {
    Save { project: String, chat: StoredChat },
    Rename(ChatId, String),
    Delete(ChatId),
}

pub fn project_key(folder: &Path) -> String {
    std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()).components().as_path().to_string_lossy().into()
}

pub(super) fn write(db: &Connection, write: &ChatWrite, at: Timestamp) -> rusqlite::Result<()> {
    match write {
        ChatWrite::Rename(id, title) => {
            db.execute("UPDATE chats SET title = ? WHERE id = ?", params![title, id]).map(drop)
        }
        ChatWrite::Delete(id) => db.execute("DELETE FROM chats WHERE id = ?", [id]).map(drop),
        ChatWrite::Save { project, chat } => {
            db.execute(
                "INSERT INTO chats VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET updated_at = ?4, state = ?5, title = iif(title = '', ?3, title)",
                params![chat.id, project, chat.title, format!("{at:.6}"), chat.state],
            )?;
            let mut insert = db.prepare_cached("INSERT OR REPLACE INTO chat_items VALUES (?, ?, ?)")?;
            let mut items = chat.items.iter().zip(chat.first_item as i64..);
            items.try_for_each(|(item, position)| insert.execute(params![chat.id, position, item]).map(drop))
        }
    }
}

/// Lists a project's chats, with the most recently used first.
pub(super) fn list(db: &Connection, project: &str) -> rusqlite::Result<Vec<ChatSummary>> {
    db.prepare("SELECT id, title, updated_at FROM chats WHERE project = ? ORDER BY updated_at DESC, id DESC")?
        .query_map([project], |row| Ok(ChatSummary { id: row.get(0)?, title: row.get(1)?, updated_at: row.get(2)? }))?
        .collect()
}

pub(super) fn read(db: &Connection, id: ChatId) -> rusqlite::Result<Option<StoredChat>> {
    let mut items = db.prepare("SELECT item FROM chat_items WHERE chat = ? ORDER BY position")?;
    let items = items.query_map([id], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let chat =
        |row: &rusqlite::Row| Ok(StoredChat { id, title: row.get(0)?, state: row.get(1)?, first_item: 0, items });
    db.query_row("SELECT title, state FROM chats WHERE id = ?", [id], chat).optional()
}
