-- The steps of the branches that a run did not take: a JSON list of ranges of indices. `completed` and `total` count
-- these steps too.
ALTER TABLE runs ADD COLUMN not_taken TEXT NOT NULL DEFAULT '[]';

-- A picture's size, by which the space that they all take is bounded. It is null for an earlier picture, which was kept
-- with no such limit, and stays.
ALTER TABLE images ADD COLUMN bytes INTEGER;
CREATE INDEX images_by_age ON images (run, step, bytes) WHERE bytes IS NOT NULL;
