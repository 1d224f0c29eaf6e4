import { causesOf } from '../engine/group.ts';
import { restore, restoreFrom } from '../execute/temporary-change.ts';
import { unstick } from '../findings/commands.ts';
import { gather, singleCause, type Assessment, type Notice } from '../findings/diagnosis.ts';
import { isOpenChange, mayHideChange, type JournalEntry, type PastRun } from '../findings/history.ts';
import { sameCluster } from '../findings/report.ts';
import { journalFolder } from '../journal/format.ts';
import { markRestored, readHistory, RUNNING } from '../journal/history.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { label, referenceTo } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import { summarize } from '../steps/step.ts';
import { capital } from '../text/words.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';

export interface OpenChange {
  readonly past: PastRun;
  readonly entry: JournalEntry;
}

export interface Leftovers {
  /** The most recent change comes first. */
  readonly temporaryChanges: readonly OpenChange[];
  /** Damaged journals, which may hide more temporary changes. */
  readonly notices: readonly Notice[];
}

/** The temporary changes that finished or killed runs left in this cluster. */
export async function leftByEarlierRuns(session: Session): Promise<Leftovers> {
  let history: ReturnType<typeof readHistory> = { runs: [], problems: [] };
  try {
    history = readHistory();
  } catch {
    // A diagnosis works without the journal. A write reports this error itself.
  }
  const open = history.runs.filter(
    (past) => past.outcome !== RUNNING && (past.entries.some(isOpenChange) || mayHideChange(past)),
  );
  const cluster = open.length > 0 ? await session.cluster() : undefined;
  const here = open.filter((past) => cluster && sameCluster(past.cluster, cluster) !== false);
  const problems = [
    ...history.problems,
    ...here.filter(mayHideChange).map(({ run }) => `run ${run} was killed, and its journal is damaged`),
  ];
  const changes = here.flatMap((past) => past.entries.filter(isOpenChange).map((entry) => ({ past, entry })));
  return {
    temporaryChanges: changes.reverse(),
    notices: problems.map((problem) => ({
      code: 'journal-unreadable',
      summary: `${capital(problem)}. If that run left a temporary change, it cannot be found.`,
      advice: [{ text: `Compare its backups with the cluster, then delete its folder in ${journalFolder()}.` }],
    })),
  };
}

/** Reverts the changes, and returns those that remain. The user agreed to each revert together with its change. */
export async function recover(session: Session, screen: Screen, changes: readonly OpenChange[]): Promise<OpenChange[]> {
  const left: OpenChange[] = [];
  let unrecorded: unknown;
  for (const { past, entry } of changes) {
    if (!entry.wayBack || !sameCluster(past.cluster, await session.cluster())) {
      left.push({ past, entry });
      continue;
    }
    const write = restoreFrom(entry.wayBack);
    const { status, detail } = await restore(session, write);
    screen.done(status, `Left by run ${past.run}: ${summarize([write])}${detail ? ` (${detail})` : ''}`);
    try {
      if (status === 'failed') left.push({ past, entry });
      else markRestored(past, entry.n);
    } catch (error) {
      unrecorded ??= error;
    }
  }
  if (unrecorded === undefined) return left;
  throw new CommandError(
    `cannot record the revert in ${journalFolder()}, so the next fix would repeat it: ${messageOf(unrecorded)}`,
    'Free some disk space, or make that folder writable.',
  );
}

export function stillOpen(session: Session, changes: readonly OpenChange[]): Pick<Assessment, 'results' | 'causes'> {
  const { results } = gather(
    changes.map(({ past, entry }) =>
      singleCause(entry.address, `${label(entry.address)} still has a temporary change.`, {
        code: 'detour-left-behind',
        groupKey: `${past.run} ${entry.n}`,
        summary: `Run ${past.run} ended without reverting its temporary change to ${label(entry.address)}.`,
        subject: referenceTo(entry.address),
        evidence: [`Not reverted: ${entry.summary}.`],
        affected: [],
        advice: [{ text: 'The next fix reverts it. To revert it now', command: unstick(session, 'undo', past.run) }],
        state: 'blocked',
      }),
    ),
  );
  // These findings explain themselves without any read.
  return { results, causes: causesOf(new Reader({ now: 0, answers: {} }), results) };
}
