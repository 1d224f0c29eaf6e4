// The parts from which rules build findings about objects that are not being deleted.
import { addressOf, apiVersionOf, referenceTo, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Change } from '../steps/change.ts';
import {
  openingWrites,
  type Proposal,
  type Risk,
  type Stage,
  type Until,
  type Wait,
  type Write,
} from '../steps/step.ts';
import type { CauseCode } from './codes.ts';
import { targetWords, unstick } from './commands.ts';
import type { Context, FixAction } from './context.ts';
import type { Finding, Fix } from './finding.ts';

/** A blocked finding about one object, which is a cause of its own. */
export const about = (item: Item, code: CauseCode, rest: Partial<Finding>): Finding => ({
  code,
  groupKey: item.metadata.uid,
  subject: referenceTo(item),
  affected: [item],
  state: 'blocked',
  ...rest,
});

type Age = Pick<Finding, 'since' | 'notStuck'>;

/** For a state that can pass by itself. It counts after --stuck-after, and not before it has lasted for `usualTime`. */
export function mayPass(read: Reader, { options }: Context, since: number, usualTime: number = 0): Age {
  const isYoung = options.stuckAfter > 0 && read.now - since < Math.max(options.stuckAfter, usualTime);
  return { since, notStuck: isYoung ? 'too-young' : undefined };
}

/**
 * For a state that only a change can end. It counts at once for an object that the user names. A scan waits for
 * --stuck-after, because the other objects of the same manifest may be on their way.
 */
export const needsChange = (read: Reader, context: Context, since: number, usualTime?: number): Age =>
  context.named ? { since } : mayPass(read, context, since, usualTime);

const RISKS: readonly Risk[] = ['forced', 'lossy', 'safe'];

export function offer(
  context: Context,
  action: FixAction,
  item: Item,
  summary: string,
  steps: readonly Proposal[],
): Fix {
  const risk = RISKS.find((each) => openingWrites(steps).some((write) => write.risk === each)) ?? 'safe';
  const command = unstick(
    context,
    ...targetWords([addressOf(item)]),
    '--fix',
    action,
    ...(risk === 'forced' ? ['--force'] : []),
  );
  return { action, target: addressOf(item), summary, risk, steps, command };
}

/** The write of a fix. `effects` are the sentences that say what follows from it. */
export const fixWrite = (
  item: Item,
  change: Change,
  risk: Risk,
  action: string,
  ...effects: (string | undefined)[]
): Write => ({
  kind: 'write',
  stage: 'remove',
  risk,
  address: addressOf(item),
  change,
  action,
  consequence: effects.filter(Boolean).join(' ') || undefined,
  // The objects of a list have no kind.
  seen: { apiVersion: apiVersionOf(item.type), kind: item.type.kind, ...(item.object ?? { metadata: item.metadata }) },
});

export const waitUntil = (item: Item, until: Until, action: string, stage: Stage = 'gone'): Wait => ({
  kind: 'wait',
  stage,
  objects: [addressOf(item)],
  until,
  action,
});
