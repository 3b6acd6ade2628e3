// What `/data/overview`, `/data/summaries` and `/data/history` answer.

interface Summary extends Sweep {
  elapsed_seconds: number | null;
  counts: Record<string, number>;
  waits_for: string | null;
  user: string | null;
}

interface FleetDevice extends Device {
  state: string;
  work: { sweep: string; case: string }[];
  slow: string | null;
  note: string | null;
}

interface Overview {
  devices: FleetDevice[];
  /** The newest first. */
  sweeps: Summary[];
}

interface Past {
  sweep: Sweep;
  model: string | null;
  device: string | null;
  round: string | null;
  status: string;
  median: number | null;
  /** Its cache mode and timing method. */
  timing: string | null;
  marks: string[];
}
