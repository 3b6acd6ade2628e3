//! Sweeps on one machine: checking, timing, faults, the cache, agents and reports.
