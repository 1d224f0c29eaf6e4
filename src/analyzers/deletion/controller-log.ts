import { linesAbout, logOf } from '../../controllers/log.ts';
import type { Candidate } from '../../controllers/matching.ts';
import { isTerminating } from '../../k8s/objects.ts';
import { label, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { duration, excerpt } from '../../text/words.ts';

const MOST_OBJECTS = 10;

/** A controller retries within milliseconds at first. An error must last longer than that to count as repeated. */
const REPEATED_FOR = 3000;

/** An error counts as lasting too if the controller has logged nothing about the object for this long after it. */
const UNANSWERED_FOR = 120_000;

/** The controller has recovered if it logs progress this long after its last error. */
export const RECOVERED_AFTER = 10_000;

/** Controllers also return errors to be called again later. These pass by themselves. */
const PASSING =
  /has been modified|conflict|waiting|in progress|not yet|still (being|deleting)|being deleted|is deleting|still attached|dependen(t|cy)|requeu|try again|throttl|rate (limit|exceeded)|unable to create new content/i;

/** What a controller's log says about the objects that it should clean up. */
export interface LogReport {
  /** For each object, the newest error that names it. */
  readonly quotes: readonly string[];
  /** An object whose newest error has lasted, and does not look as if it will pass. */
  readonly keepsFailing?: Item;
  /** Whether an error is the latest news about one of the objects. */
  readonly isFailing?: boolean;
  readonly activeAt: number;
  readonly problem?: string;
}

export const NO_LOG: LogReport = { quotes: [], activeAt: 0 };

export function logReport(read: Reader, controller: Candidate, items: readonly Item[]): LogReport {
  const sample = items.filter(isTerminating).slice(0, MOST_OBJECTS);
  if (sample.length === 0) return NO_LOG;
  const log = logOf(read, controller);
  const found = sample.map((item) => ({ item, lines: linesAbout(log, item) }));
  const failing = found.flatMap(({ item, lines }) => {
    const errors = lines.filter(({ isError }) => isError);
    const newest = errors.at(-1);
    if (!newest) return [];
    const same = errors.filter(({ text }) => withoutIds(text) === withoutIds(newest.text));
    const continuedFor = (lines.at(-1)?.at ?? 0) - newest.at;
    const isLasting =
      continuedFor < RECOVERED_AFTER &&
      (newest.at - (same[0]?.at ?? Infinity) >= REPEATED_FOR ||
        (continuedFor === 0 && read.now - newest.at >= UNANSWERED_FOR));
    const when = `${duration(read.now - newest.at)} ago${same.length > 1 ? ` (${same.length} times)` : ''}`;
    const quote = `pod/${newest.pod}, ${when}, about ${label(item)}: ${excerpt(newest.text)}`;
    return { item, quote, isCurrent: continuedFor < RECOVERED_AFTER, isStuck: isLasting && !PASSING.test(newest.text) };
  });
  return {
    quotes: failing.map(({ quote }) => quote),
    keepsFailing: failing.find(({ isStuck }) => isStuck)?.item,
    isFailing: failing.some(({ isCurrent }) => isCurrent),
    activeAt: Math.max(...found.map(({ lines }) => lines.at(-1)?.at ?? 0)),
    problem: log.problem,
  };
}

/** Times and request IDs differ between two attempts that fail for the same reason. */
const withoutIds = (text: string): string => text.replace(/[\w-]*\d[\w-]*/g, '');
