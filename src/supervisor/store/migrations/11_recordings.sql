-- The joints and the signals while runs were live, in pieces of a few seconds.
CREATE TABLE recordings (
    id           INTEGER PRIMARY KEY,
    bytes_so_far INTEGER NOT NULL, -- the size of this piece and of all before it, by which the oldest are found
    piece        TEXT NOT NULL     -- JSON
) STRICT;
CREATE INDEX recordings_by_age ON recordings (bytes_so_far);

-- Runs that overlap share their pieces.
CREATE TABLE recorded_runs (
    run       INTEGER NOT NULL,
    recording INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    PRIMARY KEY (run, recording)
) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_recording ON recorded_runs (recording);
