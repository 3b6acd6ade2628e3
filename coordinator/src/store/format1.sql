-- Format 1. Words and JSON here are spelled as in the JSON report.

CREATE TABLE sweeps (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    label TEXT,
    state TEXT NOT NULL,
    started TEXT NOT NULL,
    elapsed_seconds REAL,
    hipsweep_version TEXT NOT NULL,
    timeout_seconds REAL,
    samples INTEGER,
    cache TEXT,
    gated INTEGER NOT NULL
) STRICT;

-- Shipped files, by their BLAKE3 hash.
CREATE TABLE blobs (hash TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT;

CREATE TABLE benches (
    sweep INTEGER NOT NULL REFERENCES sweeps,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    group_name TEXT NOT NULL,
    kernel TEXT NOT NULL,
    is_base INTEGER NOT NULL,
    manifest TEXT NOT NULL,
    files TEXT NOT NULL,            -- {path: hash}
    reference_params TEXT NOT NULL,
    shapes TEXT NOT NULL,           -- [[shape, tags]]
    variants TEXT NOT NULL,         -- [[name, params, is it a yardstick]]
    library TEXT,
    PRIMARY KEY (sweep, number)
) STRICT;

CREATE TABLE devices (
    sweep INTEGER NOT NULL REFERENCES sweeps,
    id TEXT NOT NULL,
    host TEXT NOT NULL,
    device_index INTEGER NOT NULL,
    runtime TEXT NOT NULL,
    name TEXT NOT NULL,
    target TEXT NOT NULL,
    compute_units INTEGER NOT NULL,
    warp_size INTEGER NOT NULL,
    max_block_threads INTEGER NOT NULL,
    shared_memory_bytes INTEGER NOT NULL,
    memory_bytes INTEGER NOT NULL,
    last_level_cache_bytes INTEGER NOT NULL,
    pci_address TEXT NOT NULL,
    uuid TEXT NOT NULL,
    driver_version TEXT NOT NULL,
    runtime_version TEXT NOT NULL,
    PRIMARY KEY (sweep, id)
) STRICT;

CREATE TABLE cases (
    sweep INTEGER NOT NULL REFERENCES sweeps,
    number INTEGER NOT NULL,
    contest INTEGER NOT NULL,
    bench INTEGER NOT NULL,
    shape INTEGER NOT NULL,
    variant INTEGER NOT NULL,
    model TEXT NOT NULL,
    base INTEGER,                   -- The number of the case that it is paired with.
    PRIMARY KEY (sweep, number)
) STRICT, WITHOUT ROWID;

-- A case's last round. One with no row here is pending.
CREATE TABLE results (
    sweep INTEGER NOT NULL,
    number INTEGER NOT NULL,
    device TEXT NOT NULL,
    round TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT,                    -- Of a failure, or of a pass that is not checked.
    best INTEGER NOT NULL,
    samples_us TEXT,
    launches_per_sample INTEGER,
    method TEXT,
    cache TEXT,
    noisy INTEGER,
    max_error REAL,
    flops REAL,
    bytes REAL,
    resources TEXT NOT NULL,
    fingerprint TEXT,
    speedup TEXT,                   -- [low, median, high]
    share REAL,
    PRIMARY KEY (sweep, number),
    FOREIGN KEY (sweep, number) REFERENCES cases
) STRICT;
