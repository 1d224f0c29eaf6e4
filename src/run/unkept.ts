import { readLive } from '../execute/send.ts';
import { isDone } from '../model/change.ts';
import { CommandError, messageOf } from '../model/failure.ts';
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
  const fates = await Promise.all(
    open.map(async ({ address, change }) => {
      const live = await readLive(client, address).catch((error: unknown) => ({
        ok: false as const,
        failure: { message: messageOf(error) },
      }));
      return {
        name: label(address),
        isLost: live.ok && (!live.value || (outcome === 'fixed' && !isDone(change, live.value))),
        doubt: !live.ok && outcome === 'fixed' ? live.failure.message : undefined,
      };
    }),
  );
  const names = (some: typeof fates): string =>
    listOf(
      some.map(({ name }) => name),
      10,
    );
  const lost = fates.filter(({ isLost }) => isLost);
  const unread = fates.filter(({ doubt }) => doubt !== undefined);
  const problems = [
    ...(lost.length > 0 ? [`the deletion moved on before ${names(lost)} could be set to Retain`] : []),
    ...(unread[0]
      ? [`${names(unread)} may not be set to Retain, and could not be read: ${unread[0].doubt ?? ''}`]
      : []),
  ];
  if (problems.length === 0) return undefined;
  return new CommandError(
    problems.join('; '),
    lost.length > 0
      ? 'That data is destroyed, or about to be. Look for it in the storage system now.'
      : 'The deletion has moved on, so that data may be destroyed. Look at the volumes now.',
  );
}
