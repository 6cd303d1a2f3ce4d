-- From here on every run has a job, and not only those of the list. This says how that job came to be run. It is null for
-- an earlier run.
ALTER TABLE runs ADD COLUMN source TEXT;

-- Whether the cell's results can hold a detected pose. A record has fields for one only if they can.
ALTER TABLE runs ADD COLUMN has_detections INTEGER NOT NULL DEFAULT 1;
