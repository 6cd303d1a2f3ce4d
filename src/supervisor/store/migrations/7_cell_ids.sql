-- The `cell` column of every table is now an id, which stays when the cell is renamed. The names so far become the ids.
CREATE TABLE cells (
    id   TEXT PRIMARY KEY,
    name TEXT NOT NULL
) STRICT;
INSERT INTO cells
SELECT cell, cell FROM (SELECT cell FROM runs UNION SELECT cell FROM ledgers UNION SELECT cell FROM job_lists);

CREATE TABLE cell_files (
    file TEXT PRIMARY KEY, -- the cell file's canonical path
    cell TEXT NOT NULL REFERENCES cells
) STRICT;

-- How far this database has followed each mark that a project keeps of a real cell.
CREATE TABLE marks (
    id       TEXT NOT NULL,
    cell     TEXT NOT NULL REFERENCES cells,
    revision INTEGER NOT NULL,
    PRIMARY KEY (id, cell)
) STRICT;

-- The name that the cell had. It is null where that is the id.
ALTER TABLE runs ADD COLUMN cell_name TEXT;

-- Which start of the computer the run was in, and when that start was by the time of day, in milliseconds since 1970.
-- If that time is different later in the same start, the clock has been set.
ALTER TABLE runs ADD COLUMN boot INTEGER;
ALTER TABLE runs ADD COLUMN booted_at INTEGER;
