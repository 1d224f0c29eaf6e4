import { readLive } from '../execute/send.ts';
import type { RunResult } from '../findings/result.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { label, type Address } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { isDone } from '../steps/change.ts';
import { listOf, uniqueBy } from '../text/words.ts';
import type { Session } from './session.ts';

/** A deletion can continue by itself, for example during the prompt. Fails if it reached a volume before we did. */
export async function verifyRetain(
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
    lost.length > 0 && `the deletion continued before ${listOf(lost, 10)} could be set to Retain`,
    why !== undefined && `${listOf([...unread.keys()], 10)} may not be set to Retain, and could not be read: ${why}`,
  ].filter(Boolean);
  if (problems.length === 0) return undefined;
  return new CommandError(
    problems.join('; '),
    lost.length > 0
      ? 'That data is destroyed, or will be soon. Check the storage system now.'
      : 'The deletion has continued, so that data may be destroyed. Check the volumes now.',
  );
}

/** An error in this last read must not hide what the run has done. */
const tryToRead = (client: Api, address: Address): ReturnType<typeof readLive> =>
  readLive(client, address).catch((error: unknown) => ({ ok: false, failure: { code: 0, message: messageOf(error) } }));
