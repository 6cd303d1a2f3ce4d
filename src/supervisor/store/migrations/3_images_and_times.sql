-- The camera's picture as a confirm step ended.
CREATE TABLE images (
    run  INTEGER NOT NULL REFERENCES runs,
    step INTEGER NOT NULL, -- from 1
    png  BLOB NOT NULL,
    PRIMARY KEY (run, step)
) STRICT;

-- How long a step last took.
CREATE TABLE step_times (
    cell    TEXT NOT NULL,
    link    TEXT NOT NULL,
    step    INTEGER NOT NULL, -- a hash of the step, the one before it and their poses
    seconds REAL NOT NULL,
    PRIMARY KEY (cell, link, step)
) STRICT;
