-- Format 2: what it takes to carry a sweep on after a restart, and more of how each result came about.

ALTER TABLE sweeps ADD origin TEXT;                         -- As in the JSON report's provenance.
ALTER TABLE sweeps ADD is_served INTEGER NOT NULL DEFAULT 0; -- `serve` carries on with it when it starts.
ALTER TABLE sweeps ADD placement TEXT;                      -- The devices that it asked for.
ALTER TABLE sweeps ADD lanes TEXT;                          -- [[model, device or null]], once it has started.
ALTER TABLE sweeps ADD counts TEXT NOT NULL DEFAULT '{}';   -- {status: cases}
ALTER TABLE sweeps ADD waits_for TEXT;
ALTER TABLE sweeps ADD stops_early INTEGER NOT NULL DEFAULT 0;

CREATE INDEX unfinished_sweeps ON sweeps (number) WHERE state IN ('queued', 'running');

UPDATE sweeps SET
    counts = (
        SELECT json_group_object(status, cases) FROM (
            SELECT coalesce(status, 'pending') AS status, count(*) AS cases
            FROM cases LEFT JOIN results USING (sweep, number) WHERE sweep = sweeps.number GROUP BY 1)),
    lanes = (
        SELECT json_group_array(json_array(model, NULL) ORDER BY first) FROM (
            SELECT model, min(number) AS first FROM cases WHERE sweep = sweeps.number GROUP BY model));

ALTER TABLE devices ADD firmware_version TEXT NOT NULL DEFAULT '';
ALTER TABLE devices ADD compiler_version TEXT NOT NULL DEFAULT '';
ALTER TABLE devices ADD copy_gbps REAL;
ALTER TABLE devices ADD fp32_tflops REAL;
ALTER TABLE devices ADD set_aside TEXT;

ALTER TABLE results ADD clock_mhz INTEGER;
ALTER TABLE results ADD memory_clock_mhz INTEGER;
ALTER TABLE results ADD temperature_c REAL;
ALTER TABLE results ADD power_w REAL;
ALTER TABLE results ADD throttled INTEGER;
ALTER TABLE results ADD shared INTEGER;
ALTER TABLE results ADD second_opinion TEXT;
ALTER TABLE results ADD command TEXT;
ALTER TABLE results ADD output TEXT;
ALTER TABLE results ADD tags TEXT;
ALTER TABLE results ADD parts BLOB;                         -- A hipsweep.v1.CaseResult that has only parts.
ALTER TABLE results ADD stopped_early INTEGER NOT NULL DEFAULT 0;

-- The entrants of each contest's current round of races.
CREATE TABLE racers (
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    race INTEGER NOT NULL,
    stage TEXT NOT NULL,            -- waiting, qualified or fell
    PRIMARY KEY (sweep, number)
) STRICT, WITHOUT ROWID;

-- How many agents have died while they held a case.
CREATE TABLE strikes (
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    strikes INTEGER NOT NULL,
    PRIMARY KEY (sweep, number)
) STRICT, WITHOUT ROWID;

-- Devices that have failed what others pass, by the agent's process that they came with.
CREATE TABLE set_aside (instance TEXT NOT NULL, device_index INTEGER NOT NULL, reason TEXT NOT NULL) STRICT;

-- What a sweep's submitter was told while it ran.
CREATE TABLE notes (number INTEGER PRIMARY KEY, sweep INTEGER NOT NULL REFERENCES sweeps, text TEXT NOT NULL) STRICT;
CREATE INDEX notes_of_sweep ON notes (sweep);

CREATE TABLE gates (
    sweep INTEGER PRIMARY KEY REFERENCES sweeps,
    rules TEXT NOT NULL,
    baseline TEXT,                  -- As it was named.
    is_unfinished INTEGER NOT NULL,
    source INTEGER REFERENCES sweeps -- The baseline, unless that was a file.
) STRICT;

-- A copy of what the gate needs of each of a baseline's cases.
CREATE TABLE formers (
    sweep INTEGER NOT NULL REFERENCES gates,
    number INTEGER NOT NULL,
    former TEXT NOT NULL,
    PRIMARY KEY (sweep, number)
) STRICT;

-- Each time that a suspect took turns with its equal.
CREATE TABLE reruns (
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    basis TEXT NOT NULL,            -- rerun with the baseline, or base
    device TEXT NOT NULL,
    outcome TEXT NOT NULL,
    FOREIGN KEY (sweep, number) REFERENCES cases
) STRICT;
CREATE INDEX reruns_of_sweep ON reruns (sweep);
