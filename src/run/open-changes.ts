import { restore, restoreFrom } from '../execute/temporary-change.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { isOpenChange, mayHideChange, type JournalEntry, type PastRun, type Revert } from '../findings/history.ts';
import { sameCluster } from '../findings/report.ts';
import { journalFolder } from '../journal/format.ts';
import { markRestored, readHistory, RUNNING } from '../journal/history.ts';
import { mayHaveOpenChange } from '../journal/last-line.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import type { Address } from '../k8s/resource.ts';
import { summarize } from '../steps/step.ts';
import { capital } from '../text/words.ts';
import type { Screen } from './screen.ts';
import type { ReadOnlySession, Session } from './session.ts';

export interface OpenChange {
  readonly past: PastRun;
  readonly entry: JournalEntry;
  readonly revert: Revert;
  /** False if that run may have been on another cluster with the same address. */
  readonly isCertain: boolean;
}

export interface Leftovers {
  /** The most recent change comes first. */
  readonly changes: readonly OpenChange[];
  /** The objects that other runs on this machine are changing now. */
  readonly active: readonly Address[];
  /** Damaged journals, which may hide more temporary changes. */
  readonly notices: readonly Notice[];
}

/** The temporary changes that finished or killed runs left in this cluster. */
export async function leftByEarlierRuns(session: ReadOnlySession): Promise<Leftovers> {
  let history: ReturnType<typeof readHistory> = { runs: [], problems: [], damaged: [] };
  try {
    if (session.journal) history = readHistory(mayHaveOpenChange);
  } catch {
    // A diagnosis works without the journal. A write reports this error itself.
  }
  const open = history.runs.filter((past) => past.entries.some(isOpenChange) || mayHideChange(past));
  const cluster = open.length > 0 ? await session.cluster() : undefined;
  const here = open.filter((past) => cluster && sameCluster(past.cluster, cluster) !== false);
  const problems = [
    ...history.problems,
    ...here.filter(mayHideChange).map(({ run }) => `run ${run} was killed, and its journal is damaged`),
  ];
  const changes = here.flatMap((past) => {
    const isCertain = cluster !== undefined && sameCluster(past.cluster, cluster) === true;
    return past.entries
      .filter(isOpenChange)
      .flatMap((entry) => (entry.wayBack ? [{ past, entry, revert: entry.wayBack, isCertain }] : []));
  });
  return {
    changes: changes.filter(({ past }) => past.outcome !== RUNNING).reverse(),
    active: changes.filter(({ past }) => past.outcome === RUNNING).map(({ revert }) => revert.address),
    notices: problems.map((problem) => ({
      code: 'journal-unreadable',
      summary: `${capital(problem)}. If that run left a temporary change, it cannot be found.`,
      advice: [{ text: `Compare its backups with the cluster, then delete its folder in ${journalFolder()}.` }],
    })),
  };
}

/** Any fix closes a bypass at once, because that only makes the cluster stricter. Returns the changes that remain. */
export async function closeBypasses(session: Session, screen: Screen, leftovers: Leftovers): Promise<Leftovers> {
  const closed: OpenChange[] = [];
  for (const change of leftovers.changes) {
    if (change.revert.change.op !== 'unexempt' || !change.isCertain) continue;
    const write = restoreFrom(change.revert);
    const { status, detail } = await restore(session, write);
    screen.done(status, `Left by run ${change.past.run}: ${summarize([write])}${detail ? ` (${detail})` : ''}`);
    if (status !== 'failed') closed.push(change);
  }
  recordAsReverted(closed);
  return { ...leftovers, changes: leftovers.changes.filter((change) => !closed.includes(change)) };
}

export function recordAsReverted(changes: readonly OpenChange[]): void {
  try {
    for (const [past, own] of Map.groupBy(changes, (change) => change.past))
      markRestored(
        past,
        own.map(({ entry }) => entry.n),
      );
  } catch (error) {
    throw new CommandError(
      `cannot record the revert in ${journalFolder()}, so the next fix would repeat it: ${messageOf(error)}`,
      'Free some disk space, or make that folder writable.',
    );
  }
}
