/** Every fixed time for which a run waits, in milliseconds. Tests pass shorter ones. */
export const TIMINGS = {
  /** Between two reads of the objects that a step waits for: the usual pause, and the shortest. */
  poll: 1000,
  shortestPoll: 50,
  /** Between two diagnoses during a wait: the first interval, and the longest. */
  firstReview: 2500,
  slowestReview: 8000,
  /** Before a plan that only waits is run again. */
  repeatPause: 500,
  /** Before a write is tried again. It doubles with each attempt. */
  retryPause: 25,
  /** Before a failed restore is tried again. It grows with each attempt. */
  restorePause: 1000,
  /** Between two dry runs that check whether a webhook bypass is in effect, and the limit for all of them. */
  bypassPoll: 100,
  bypassTimeout: 45_000,
  /** After a teardown, to see whether objects are re-created. It is longer if a GitOps tool tracks them. */
  watchAfterTeardown: 2000,
  watchIfTracked: 10_000,
  /** After a drain, to see whether a pod that ignores the cordon is scheduled on the node again. */
  watchAfterDrain: 5000,
  /** How long a pod must stay Ready. Without a probe it is Ready at once, even if it crashes a second later. */
  stayReady: 5000,
};

export type Timings = Readonly<typeof TIMINGS>;
