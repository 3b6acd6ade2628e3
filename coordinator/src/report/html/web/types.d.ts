// The data that `html/data.rs` writes, and what `model.js` unpacks it into.

type Child = Node | string | number | false | null | undefined | Child[];
/** Low, median and high. */
type Estimate = [number, number, number];
/** A median between the ends of its interval. A program that ran in too few processes has no interval. */
type Time = Estimate | [null, number, null];
type Tone = "good" | "bad" | "warn" | "info" | "plain";

interface Sweep {
  id: string | null;
  name: string;
  label: string | null;
  state: string;
  started: string | null;
}

interface Device {
  id: string;
  model: string;
  pci_address: string | null;
  set_aside: string | null;
  copy_gbps: number | null;
  fp32_tflops: number | null;
  launch_gap_us: number | null;
  facts: Record<string, unknown>;
}

interface Variant {
  bench: string;
  name: string;
  params: string;
  /** The bench and the name, quoted for a shell. */
  words: string;
}

interface Standing {
  status: string;
  round: string | null;
  device: string | null;
  best: boolean;
  marks: string[];
  judgement: string | null;
  /** What a judgement rests on, where a reader needs to know. */
  footing: string | null;
  reason: string | null;
  /** Failures and skips with one cause have one number. */
  cause: number | null;
}

interface Extra {
  /** An index into the pool. */
  launch?: number;
  twin?: string;
  share?: number;
  base?: string;
  speedup?: Estimate;
  baseline?: number;
  /** The baseline's time and the case's, in a rerun. */
  turns?: [number, number];
  basis?: string;
  note?: string;
  command?: string;
  output?: string;
  tags?: string;
  conditions?: string;
  warnings?: string;
  audit?: string;
}

/**
 * A packed case. Its first three items index the pool. Each sample is its distance from the median, in units of
 * the median's fourth digit.
 */
type PackedCase = [
  variant: number,
  standing: number,
  build: number,
  extra: Extra,
  time?: Time,
  gbps?: number | null,
  tflops?: number | null,
  error?: number | null,
  count?: number,
  samples?: number[],
];

interface Contest {
  panel: number;
  shape: string;
  name: string | null;
  /** The shape, quoted for a shell, with any flag that picks the model. */
  words: string;
  /** The cases, in order of rank. */
  cases: PackedCase[];
}

interface Overall {
  variant: string;
  summary: string;
  marks: string[];
}

interface Panel {
  group: string;
  model: string | null;
  /** The model, preceded by the device under `--each-device`. */
  target: string | null;
  overall: Overall | null;
}

interface Plot {
  /** The panel's index, or null for a plot of several panels. */
  panel: number | null;
  kind: string;
  wide: boolean;
  name: string;
  caption: string;
  full: Drawing;
  narrow: Drawing;
}

interface Drawing {
  svg: string;
  spots: [x: number, y: number, reachAcross: number, index: number][];
}

interface Baseline {
  name: string;
  threshold: number;
  mean: number | null;
  missing: string[];
  notes: string[];
}

interface Provenance {
  benches: { name: string; library: string | null; files: Record<string, string> }[];
  spec: Record<string, string>;
  [fact: string]: unknown;
}

interface Data {
  sweep: Sweep;
  summary: string;
  notices: string[];
  devices: Device[];
  provenance: Provenance | null;
  command: string | null;
  baseline: Baseline | null;
  rerun: string | null;
  contests: Contest[];
  pool: unknown[];
  panels: Panel[];
  plots: Plot[];
  /** The formats that the sweep can be written in. */
  formats: string[];
}

interface Case extends Standing {
  contest: Contest;
  panel: Panel;
  variant: Variant;
  build: Record<string, unknown>;
  launch?: Record<string, string | null>;
  extra: Extra;
  time?: Time;
  gbps?: number | null;
  tflops?: number | null;
  error?: number | null;
  count?: number;
  samples?: number[];
}

interface Results extends Data {
  cases: Case[];
  /** Returns extra content for a case's dialog. */
  more?: (one: Case) => Child;
}

interface Column<T> {
  title: string;
  /** The value to sort and filter by. A column with no value in any row is left out. */
  value: (row: T) => string | number | null | undefined;
  show?: (row: T) => Child;
  /** The text that a filter searches, if that is not the value. */
  search?: (row: T) => string;
  kind?: "number" | "code";
  /** Whether to leave the column out where every row has the same value. */
  ifVaries?: boolean;
}
