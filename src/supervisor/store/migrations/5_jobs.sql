-- The list of jobs of each cell on each link. Approvals are not stored, so a restart runs nothing.
CREATE TABLE job_lists (
    cell    TEXT NOT NULL,
    link    TEXT NOT NULL,
    list    TEXT NOT NULL,    -- JSON
    last_id INTEGER NOT NULL, -- the highest id that had been given to a job
    PRIMARY KEY (cell, link)
) STRICT;

-- The job of the list that a run is an attempt at. It is written as the run begins, so a job that has begun can never
-- come back as waiting.
ALTER TABLE runs ADD COLUMN job INTEGER;

CREATE INDEX runs_by_job ON runs (job) WHERE job IS NOT NULL;
