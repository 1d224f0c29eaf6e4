import { readLive } from '../execute/send.ts';
import type { Client } from '../kube/client.ts';
import { isDone } from '../model/change.ts';
import { CommandError, messageOf } from '../model/failure.ts';
import { label, type Address } from '../model/resource.ts';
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
  const reads = await Promise.all(
    open.map(async ({ address, change }) => ({ name: label(address), change, live: await tryToRead(client, address) })),
  );
  const isGone = outcome === 'fixed';
  const lost = reads.flatMap(({ name, change, live }) =>
    live.ok && (!live.value || (isGone && !isDone(change, live.value))) ? [name] : [],
  );
  const unread = new Map(reads.flatMap(({ name, live }) => (isGone && !live.ok ? [[name, live.failure.message]] : [])));
  const [why] = unread.values();
  const problems = [
    lost.length > 0 && `the deletion moved on before ${listOf(lost, 10)} could be set to Retain`,
    why !== undefined && `${listOf([...unread.keys()], 10)} may not be set to Retain, and could not be read: ${why}`,
  ].filter(Boolean);
  if (problems.length === 0) return undefined;
  return new CommandError(
    problems.join('; '),
    lost.length > 0
      ? 'That data is destroyed, or about to be. Look for it in the storage system now.'
      : 'The deletion has moved on, so that data may be destroyed. Look at the volumes now.',
  );
}

/** Whatever goes wrong with this last read must not hide what the run has done. */
const tryToRead = (client: Client, address: Address): ReturnType<typeof readLive> =>
  readLive(client, address).catch((error: unknown) => ({ ok: false, failure: { code: 0, message: messageOf(error) } }));
