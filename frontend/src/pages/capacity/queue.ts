/**
 * Response times of one host as an M/G/k queue: Poisson arrivals, k workers, first come first served.
 *
 * With one worker this is the Pollaczek-Khinchine waiting time, solved numerically. With more, a request waits with
 * Erlang's C probability, and then as long as it would for one worker that is k times as fast. Both steps are exact
 * for exponential service times. docs/measurements.md gives the agreement with a simulation.
 */

export interface Pool {
  workers: number;
  /** Equally likely service times in milliseconds, with all workers busy. */
  serviceMs: number[];
}

const GRID_POINTS = 1000;

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/** The rate, per second, at which every worker is always busy. */
export function saturationRate(pool: Pool): number {
  return (1000 * pool.workers) / mean(pool.serviceMs);
}

/** The response time, waiting included, that 99% of requests stay within. Infinite once the host is saturated. */
export function responseP99(pool: Pool, ratePerSecond: number): number {
  const load = ratePerSecond / saturationRate(pool);
  if (load >= 1) return Number.POSITIVE_INFINITY;
  const waits = erlangC(pool.workers, load);
  const waitsLonger = waitingTail(pool.serviceMs, load);
  const late = (ms: number) =>
    mean(pool.serviceMs.map((service) => (service > ms ? 1 : waits * waitsLonger((ms - service) * pool.workers))));

  let [low, high] = [0, mean(pool.serviceMs)];
  while (late(high) > 0.01) [low, high] = [high, high * 2];
  for (let step = 0; step < 30; step++) {
    const middle = (low + high) / 2;
    if (late(middle) > 0.01) low = middle;
    else high = middle;
  }
  return high;
}

/** The probability that a request finds every worker busy. */
function erlangC(workers: number, load: number): number {
  let blocked = 1;
  for (let k = 1; k <= workers; k++) blocked = (workers * load * blocked) / (k + workers * load * blocked);
  return blocked / (1 - load * (1 - blocked));
}

/**
 * P(wait > x | wait > 0) for one worker. It satisfies T(x) = R(x) + load * integral of T(x - y) r(y) dy, where r is the
 * density of the residual service time and R its tail. The integral is taken by the trapezoid rule.
 */
function waitingTail(serviceMs: number[], load: number): (ms: number) => number {
  const average = mean(serviceMs);
  const longest = serviceMs.reduce((a, b) => Math.max(a, b));
  const step = Math.max(average / 25, longest / 250);
  const cells = Math.ceil(longest / step);
  const residual = Array.from(
    { length: cells + 1 },
    (_, i) => mean(serviceMs.map((s) => Math.max(0, s - i * step))) / average,
  );
  const weights = residual.map((value, i) => (load * (value - (residual[i + 1] ?? 0))) / 2);

  const tail = new Float64Array(GRID_POINTS + 1);
  const at = (i: number) => tail[i] ?? 0;
  tail[0] = 1;
  for (let i = 1; i <= GRID_POINTS; i++) {
    let sum = residual[i] ?? 0;
    // tail[i] is still zero here; its own share of the integral is the divisor below.
    for (let j = 0; j < Math.min(i, cells); j++) sum += (weights[j] ?? 0) * (at(i - j) + at(i - j - 1));
    tail[i] = sum / (1 - (weights[0] ?? 0));
  }

  // Far out the tail is exponential, so its last stretch gives the decay beyond the grid.
  const decay = at(GRID_POINTS) > 0 ? (at(GRID_POINTS) / at(GRID_POINTS - cells)) ** (1 / cells) : 0;
  return (ms) => {
    const position = ms / step;
    if (position >= GRID_POINTS) return at(GRID_POINTS) * decay ** (position - GRID_POINTS);
    const i = Math.floor(position);
    return at(i) + (at(i + 1) - at(i)) * (position - i);
  };
}
