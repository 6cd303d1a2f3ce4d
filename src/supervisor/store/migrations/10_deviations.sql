-- How a run, and the runs that it continues, differed from what was approved: a JSON list of sentences.
ALTER TABLE runs ADD COLUMN deviations TEXT NOT NULL DEFAULT '[]';
CREATE INDEX runs_by_sample ON runs (sample) WHERE sample IS NOT NULL;

-- How long the sample was meant to stay at this place. It is null if that is not known.
ALTER TABLE sample_moves ADD COLUMN planned_seconds REAL;

-- Earlier runs get the deviations that their journals show. A wait's planned time is known only from its title, which
-- is "Wait 40 s" or "Wait until 40 s after" a step.
WITH waits AS (
    SELECT journal.run, entry ->> 'seconds' AS seconds, steps -> ((entry ->> 'step') - 1) AS step
    FROM journal JOIN plans USING (run) WHERE entry LIKE '{"event":"waited"%'
), timed AS (
    SELECT *, CAST(replace(substr(step ->> 1, 6), 'until ', '') AS REAL) AS planned FROM waits
), continued AS (
    SELECT journal.run, entry ->> 'skips' AS skips, earlier.id, earlier.begun > earlier.completed AS was_in_step,
        steps -> earlier.completed AS step
    FROM journal JOIN runs AS earlier ON earlier.id = entry ->> 'continues' JOIN plans ON plans.run = earlier.id
    WHERE entry LIKE '{"event":"started"%'
), found (run, what) AS (
    SELECT run, format('It skipped %s.', skips) FROM continued WHERE skips IS NOT NULL
    UNION ALL
    SELECT run, format('Step %s (%s) was done again, after run %d broke off.', step ->> 0, step ->> 1, id)
    FROM continued WHERE skips IS NULL AND was_in_step AND step ->> 1 NOT GLOB 'Wait [0-9]*'
        AND step ->> 1 NOT GLOB 'Wait until [0-9]*'
    UNION ALL
    SELECT run, format('Step %s (%s) lasted %.0f s, against %g s planned.', step ->> 0, step ->> 1, seconds, planned)
    FROM timed WHERE seconds - planned > max(5, 0.1 * planned)
)
UPDATE runs SET deviations = listed.sentences
FROM (SELECT run, json_group_array(what) AS sentences FROM found GROUP BY run) AS listed WHERE listed.run = runs.id;
