import { restore, restoreFrom } from '../execute/detour.ts';
import { markRestored, readHistory, RUNNING } from '../journal/history.ts';
import { gather, type Findings } from '../model/cause.ts';
import { unstick } from '../model/commands.ts';
import { isOpenDetour, type Entry, type PastRun } from '../model/history.ts';
import { sameCluster } from '../model/report.ts';
import { label, referenceTo } from '../model/resource.ts';
import { summarize } from '../model/step.ts';
import { lone } from '../rules/deletion/trace.ts';
import type { Screen } from './screen.ts';
import type { Session } from './session.ts';

export interface OpenDetour {
  readonly past: PastRun;
  readonly entry: Entry;
}

/** Detours on this cluster that a run which has ended never put back, the innermost first. */
export async function openDetours(session: Session): Promise<OpenDetour[]> {
  let runs: PastRun[] = [];
  try {
    ({ runs } = readHistory());
  } catch {
    // Looking needs no journal, and a write says itself why it has none.
  }
  const open = runs
    .filter(({ outcome }) => outcome !== RUNNING)
    .flatMap((past) => past.entries.filter(isOpenDetour).map((entry) => ({ past, entry })));
  if (open.length === 0) return [];
  const cluster = await session.cluster();
  return open.filter(({ past }) => sameCluster(past.cluster, cluster)).reverse();
}

/** The user agreed to these restores together with their detours, so nobody is asked again. Returns those still open. */
export async function recover(session: Session, screen: Screen, detours: readonly OpenDetour[]): Promise<OpenDetour[]> {
  const left: OpenDetour[] = [];
  for (const { past, entry } of detours) {
    if (!entry.wayBack) continue;
    const write = restoreFrom(entry.wayBack);
    const { status, detail } = await restore(session, write);
    screen.done(status, `Left by run ${past.run}: ${summarize([write])}${detail ? ` (${detail})` : ''}`);
    if (status === 'failed') left.push({ past, entry });
    else markRestored(past, entry.n);
  }
  return left;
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
