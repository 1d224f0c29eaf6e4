import { readLive } from '../execute/send.ts';
import { isDone } from '../model/change.ts';
import { CommandError } from '../model/failure.ts';
import { label } from '../model/resource.ts';
import type { RunResult } from '../model/result.ts';
import { listOf, uniqueBy } from '../model/words.ts';
import type { Session } from './session.ts';

/** A deletion can move by itself, at the prompt for one. If it got to a volume before our Retain did, that is no success. */
export async function unkeptVolumes(
  { client }: Session,
  { steps, outcome }: Pick<RunResult, 'steps' | 'outcome'>,
): Promise<CommandError | undefined> {
  const retains = steps.flatMap(({ step, sent }) =>
    step.kind === 'write' && step.stage === 'protect' && step.change.op === 'set' && sent ? [{ step, sent }] : [],
  );
  const kept = new Set(retains.filter(({ sent }) => sent.status === 'done').map(({ step }) => step.address.uid));
  const open = uniqueBy(
    retains.map(({ step }) => step).filter(({ address }) => !kept.has(address.uid)),
    ({ address }) => address.uid ?? '',
  );
  const lost = await Promise.all(
    open.map(async ({ address, change }) => {
      const live = await readLive(client, address);
      const isLost = live.ok && (!live.value || (outcome === 'fixed' && !isDone(change, live.value)));
      return isLost ? [label(address)] : [];
    }),
  );
  if (lost.flat().length === 0) return undefined;
  return new CommandError(
    `the deletion moved on before ${listOf(lost.flat(), 10)} could be set to Retain`,
    'That data is destroyed, or about to be. Look for it in the storage system now.',
  );
}
