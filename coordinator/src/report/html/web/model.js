// Unpacks the embedded data.

/**
 * @param {Data} data
 * @returns {Results}
 */
export function unpack(data) {
  /** @type {any[]} */
  const pool = data.pool;
  const cases = data.contests.flatMap((contest) =>
    contest.cases.map(([variant, standing, build, extra, time, gbps, tflops, error, count, samples]) => {
      const { status, round, device, best, marks, judgement, footing, reason, cause } = pool[standing];
      return /** @type {Case} */ ({
        contest,
        panel: data.panels[contest.panel],
        variant: pool[variant],
        build: pool[build],
        launch: pool[extra.launch ?? -1],
        status,
        round,
        device,
        best,
        marks,
        judgement,
        footing,
        reason,
        cause,
        extra,
        time,
        gbps,
        tflops,
        error,
        count,
        samples,
      });
    }),
  );
  return { ...data, cases };
}

/** @type {(one: Case) => string} */
export const causeOf = ({ reason }) => reason?.split("\n", 1)[0] ?? "";

/** @type {(contest: Contest) => string} */
export const shapeName = ({ name, shape }) => (name ? `${name}: ${shape}` : shape);

/** @type {(one: Case) => string} */
export const variantName = ({ variant, panel }) =>
  variant.bench === panel.group ? variant.name : `${variant.bench} ${variant.name}`;
