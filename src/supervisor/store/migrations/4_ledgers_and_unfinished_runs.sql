-- What is believed of each cell on each link, and what is in doubt.
CREATE TABLE ledgers (
    cell   TEXT NOT NULL,
    link   TEXT NOT NULL,
    ledger TEXT NOT NULL, -- JSON
    PRIMARY KEY (cell, link)
) STRICT;

-- A run is here from its start until it has completed every step, another has taken it over, or it has been given up.
CREATE TABLE unfinished (
    run     INTEGER PRIMARY KEY REFERENCES runs,
    outline TEXT NOT NULL -- JSON
) STRICT;

-- How many steps had been begun when the run broke off.
ALTER TABLE runs ADD COLUMN begun INTEGER NOT NULL DEFAULT 0;

CREATE INDEX runs_by_cell ON runs (cell, link, id);

-- A cell whose last run has an unknown outcome is in doubt. The ledger takes over from `unseen`.
INSERT INTO ledgers
SELECT cell, link, json_object('doubts', json_array('Run ' || id || ' has an unknown outcome. ' || coalesce(error, '')))
FROM runs
WHERE outcome = 'unknown' AND id IN (SELECT max(id) FROM runs GROUP BY cell, link);

DROP INDEX unseen_runs;
ALTER TABLE runs DROP COLUMN unseen;
