-- Times are RFC 3339, in UTC.
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    started_at  TEXT NOT NULL,
    name        TEXT,
    request     TEXT,
    proposed_by TEXT NOT NULL,
    approved_by TEXT NOT NULL,
    approved_at TEXT NOT NULL,
    digest      TEXT NOT NULL,
    cell        TEXT NOT NULL,
    link        TEXT NOT NULL,
    total       INTEGER NOT NULL,
    completed   INTEGER NOT NULL DEFAULT 0,
    outcome     TEXT, -- null while the run lasts
    error       TEXT,
    ended_at    TEXT, -- stays null if the app died during the run
    unseen      INTEGER NOT NULL DEFAULT 0, -- it did, and the operator has not been told
    notes       TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE INDEX open_runs ON runs (id) WHERE outcome IS NULL;
CREATE INDEX unseen_runs ON runs (id) WHERE unseen;

-- Apart from `runs`, so that listing runs does not read it.
CREATE TABLE plans (
    run      INTEGER PRIMARY KEY REFERENCES runs,
    queue    TEXT NOT NULL, -- the queue file
    steps    TEXT NOT NULL, -- a JSON list of [number, wording], one for each expanded step
    warnings TEXT NOT NULL  -- a JSON list of the warnings that the approval acknowledged
) STRICT;

CREATE TABLE journal (
    id    INTEGER PRIMARY KEY,
    run   INTEGER REFERENCES runs,
    at    TEXT NOT NULL,
    entry TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX journal_by_run ON journal (run);

CREATE TRIGGER journal_keeps_entries BEFORE UPDATE ON journal
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;

CREATE TRIGGER journal_keeps_rows BEFORE DELETE ON journal
BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END;

CREATE TABLE drafts (
    cell  TEXT PRIMARY KEY, -- the cell file's path
    queue TEXT NOT NULL
) STRICT;
