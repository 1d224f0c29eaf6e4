import { restore, restoreFrom } from '../execute/detour.ts';
import { journalFolder } from '../journal/format.ts';
import { markRestored, readHistory, RUNNING } from '../journal/history.ts';
import { gather, type Findings, type Notice } from '../model/cause.ts';
import { unstick } from '../model/commands.ts';
import { CommandError, messageOf } from '../model/failure.ts';
import { isOpenDetour, mayHideDetour, type Entry, type PastRun } from '../model/history.ts';
import { sameCluster } from '../model/report.ts';
import { label, referenceTo } from '../model/resource.ts';
import { summarize } from '../model/step.ts';
import { capital } from '../model/words.ts';
import { lone } from '../rules/deletion/trace.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';

export interface OpenDetour {
  readonly past: PastRun;
  readonly entry: Entry;
}

export interface Leftovers {
  /** The innermost first. */
  readonly detours: readonly OpenDetour[];
  /** Journals that cannot be read whole, and so may hide more. */
  readonly notices: readonly Notice[];
}

/** What runs that have ended never put back on this cluster. */
export async function leftByEarlierRuns(session: Session): Promise<Leftovers> {
  let history: ReturnType<typeof readHistory> = { runs: [], problems: [] };
  try {
    history = readHistory();
  } catch {
    // Looking needs no journal, and a write says itself why it has none.
  }
  const open = history.runs.filter(
    (past) => past.outcome !== RUNNING && (past.entries.some(isOpenDetour) || mayHideDetour(past)),
  );
  const cluster = open.length > 0 ? await session.cluster() : undefined;
  const here = open.filter((past) => cluster && sameCluster(past.cluster, cluster) !== false);
  const problems = [
    ...history.problems,
    ...here.filter(mayHideDetour).map(({ run }) => `run ${run} was killed, and its journal is damaged`),
  ];
  return {
    detours: here.flatMap((past) => past.entries.filter(isOpenDetour).map((entry) => ({ past, entry }))).reverse(),
    notices: problems.map((problem) => ({
      code: 'journal-unreadable',
      summary: `${capital(problem)}, so a temporary change that it left would go unnoticed.`,
      advice: [{ text: `Compare its saved copies with the cluster, then delete its folder in ${journalFolder()}.` }],
    })),
  };
}

/** The user agreed to these restores together with their detours, so nobody is asked again. Returns those still open. */
export async function recover(session: Session, screen: Screen, detours: readonly OpenDetour[]): Promise<OpenDetour[]> {
  const left: OpenDetour[] = [];
  let unrecorded: unknown;
  for (const { past, entry } of detours) {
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
    `cannot record that in ${journalFolder()}, so the next fix would put it back again: ${messageOf(unrecorded)}`,
    'Make room there, or make that folder writable.',
  );
}

export function stillOpen(session: Session, detours: readonly OpenDetour[]): Findings {
  return gather(
    detours.map(({ past, entry }) =>
      lone(entry.address, `${label(entry.address)} has a temporary change in it.`, {
        code: 'detour-left-behind',
        identity: `${past.run} ${entry.n}`,
        summary: `Run ${past.run} ended without putting back a temporary change to ${label(entry.address)}.`,
        subject: referenceTo(entry.address),
        evidence: [`Not put back: ${entry.summary}.`],
        affected: [],
        advice: [{ text: 'The next fix puts it back, and so does', command: unstick(session, 'undo', past.run) }],
        stance: 'stop',
        remedy: [],
      }),
    ),
  );
}
