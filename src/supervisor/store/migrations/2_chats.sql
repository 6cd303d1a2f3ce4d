CREATE TABLE chats (
    id         INTEGER PRIMARY KEY,
    project    TEXT NOT NULL, -- the project folder's path
    title      TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    state      TEXT NOT NULL  -- JSON: the tool choices, the token counts and the model's history
) STRICT;

CREATE INDEX chats_by_project ON chats (project, updated_at);

CREATE TABLE chat_items (
    chat     INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
    position INTEGER NOT NULL,
    item     TEXT NOT NULL, -- JSON
    PRIMARY KEY (chat, position)
) STRICT;
