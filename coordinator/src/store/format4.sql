-- Format 4: every run is kept, and a case's result points to two of them.

-- A row never changes, and goes only with its sweep.
CREATE TABLE trials (
    id INTEGER PRIMARY KEY,
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    purpose TEXT NOT NULL,          -- heat, semifinal, final, triage, self_test, rerun, rerun_of_equal or calibration
    device TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,                    -- Why it failed, or why a pass is not checked.
    never_ran INTEGER NOT NULL,
    samples_us TEXT,
    process_medians_us TEXT,
    launches_per_sample INTEGER,
    method TEXT,
    cache TEXT,
    noisy INTEGER,
    stopped_early INTEGER,
    probe_us REAL,
    max_error REAL,
    clock_mhz INTEGER,
    memory_clock_mhz INTEGER,
    temperature_c REAL,
    power_w REAL,
    throttled INTEGER,
    shared INTEGER,
    flops REAL,
    bytes REAL,
    resources TEXT NOT NULL,
    fingerprint TEXT,
    command TEXT,
    output TEXT,
    tags TEXT,
    parts BLOB,                     -- A hipsweep.v1.CaseResult that has only parts.
    library TEXT,
    warnings TEXT,
    audit TEXT,                     -- {seed, launches}, of an audit that the run passed.
    on_new_data INTEGER,
    failed_audit_seed INTEGER,
    checksum INTEGER                -- Of `device` and all that follows it.
) STRICT;

INSERT INTO trials
SELECT rowid, sweep, number, round, device, status, reason, status = 'compile_error', samples_us, NULL,
    launches_per_sample, method, cache, noisy, stopped_early, probe_us, max_error, clock_mhz, memory_clock_mhz,
    temperature_c, power_w, throttled, shared, flops, bytes, resources, fingerprint, command, output, tags, parts,
    NULL, NULL, NULL, NULL, NULL, NULL
FROM results;

UPDATE trials SET checksum = checksum(device, status, reason, never_ran, samples_us, process_medians_us,
    launches_per_sample, method, cache, noisy, stopped_early, probe_us, max_error, clock_mhz, memory_clock_mhz,
    temperature_c, power_w, throttled, shared, flops, bytes, resources, fingerprint, command, output, tags, parts,
    library, warnings, audit, on_new_data, failed_audit_seed);

CREATE TRIGGER trials_never_change BEFORE UPDATE ON trials BEGIN SELECT raise(ABORT, 'a trial cannot be changed'); END;
CREATE INDEX trials_of_sweep ON trials (sweep);

ALTER TABLE results RENAME TO results_of_format_3;

-- Where each case stands. One with no row here is pending.
CREATE TABLE results (
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    trial INTEGER NOT NULL,         -- The trial that reports show.
    heat INTEGER NOT NULL,          -- The trial by which a resumed sweep picks its contenders.
    round TEXT NOT NULL,
    best INTEGER NOT NULL,
    speedup TEXT,                   -- [low, median, high]
    share REAL,
    opinion TEXT,                   -- What a failure's triage has shown.
    second_opinion TEXT,            -- The same, in the words that reports show.
    seconds REAL,                   -- How long the sweep had run when the case's first result came.
    PRIMARY KEY (sweep, number),
    FOREIGN KEY (sweep, number) REFERENCES cases
) STRICT, WITHOUT ROWID;

-- Earlier formats kept an opinion only as words, of which there were four kinds.
INSERT INTO results
SELECT sweep, number, rowid, rowid, round, best, speedup, share,
    CASE substr(second_opinion, 1, 5)
        WHEN 'passe' THEN 'passed_elsewhere'
        WHEN 'faile' THEN 'failed_elsewhere'
        WHEN 'flaky' THEN 'flaky'
        WHEN 'not r' THEN 'fatal'
    END,
    second_opinion, NULL
FROM results_of_format_3;

DROP TABLE results_of_format_3;

-- In older sweeps only a finalist can be tied with the winner.
ALTER TABLE sweeps ADD ties_any_round INTEGER NOT NULL DEFAULT 0;

ALTER TABLE devices ADD launch_gap_us REAL;

ALTER TABLE sweeps ADD audit TEXT NOT NULL DEFAULT 'winners';
ALTER TABLE sweeps ADD audit_seed INTEGER;

ALTER TABLE sweeps ADD search TEXT;  -- As in the JSON report.
ALTER TABLE benches ADD space TEXT;  -- The params that a search chooses from.

-- A search's cases are added as they are chosen, with gaps between their numbers.
CREATE TABLE searches (
    sweep INTEGER PRIMARY KEY REFERENCES sweeps,
    terms TEXT NOT NULL,
    stage TEXT NOT NULL,            -- open, closed or out_of_time
    numbers_a_lane INTEGER NOT NULL
) STRICT;

-- These follow the variants in `benches`.
CREATE TABLE chosen_variants (
    sweep INTEGER NOT NULL REFERENCES searches,
    bench INTEGER NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    params TEXT NOT NULL,
    PRIMARY KEY (sweep, bench, number)
) STRICT, WITHOUT ROWID;

CREATE INDEX calibrations ON trials (sweep) WHERE purpose = 'calibration';

ALTER TABLE sweeps ADD seal INTEGER;  -- A checksum of its rows, once it has ended.
ALTER TABLE gates ADD is_source_deleted INTEGER NOT NULL DEFAULT 0;

-- A deleted sweep's number is not given again, since an agent or a reader may still hold it.
CREATE TABLE last_sweep (number INTEGER NOT NULL) STRICT;
INSERT INTO last_sweep SELECT coalesce(max(number), 0) FROM sweeps;

CREATE TABLE drained (device TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
