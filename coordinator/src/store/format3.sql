-- Format 3: how fast a GPU ran in each heat, so that a resumed sweep picks the same contenders.

ALTER TABLE results ADD probe_us REAL;
