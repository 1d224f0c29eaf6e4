import { admissionNotices } from '../admission/live-object.ts';
import { engine } from '../analyzers/index.ts';
import type { Context } from '../findings/context.ts';
import { gather, notConfirmed, onlyNotice, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import type { Fix } from '../findings/finding.ts';
import { fromLive } from '../graph/graph.ts';
import { CONFIG_MAPS, CRON_JOBS, DEPLOYMENTS, isWorkload, JOBS, REPLICA_SETS, SECRETS } from '../k8s/builtin-types.ts';
import { isTerminating, lastWriter } from '../k8s/objects.ts';
import {
  addressOf,
  label,
  referenceTo,
  sameType,
  wholeItem,
  type Address,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import { ownFixes } from '../plan/chosen-fix.ts';
import { collectionName, Reader } from '../snapshot/reader.ts';
import { consentKey, openingWrites } from '../steps/step.ts';
import { WORKLOAD_KINDS } from '../workloads/workload-index.ts';
import { unlessUnseen } from './all-clear.ts';
import { absent, cannotRead, objectAt } from './named.ts';

/** By the UID of each named live object, the consent keys of the writes that --fix first planned for it. */
export type FixMemory = Map<string, ReadonlySet<string> | undefined>;

/** The consent keys of the writes that the fixes for a target offer. */
const offeredWrites = ({ results }: Diagnosis, isWanted: (fix: Fix) => boolean): string[] =>
  results
    .flatMap(ownFixes)
    .filter(isWanted)
    .flatMap(({ steps }) => openingWrites(steps).map(consentKey));

/**
 * The user has chosen a fix, so it is planned whatever the age of the problem. After it has been made, new pods get
 * the usual time, and the fix is not planned again. Otherwise a second rollback could undo the first.
 */
export function analyzeWithFix(read: Reader, context: Context, item: Item, memory: FixMemory): Diagnosis {
  const { uid } = item.metadata;
  const { options } = context;
  const analyze = (more: Partial<Context>): Diagnosis =>
    engine.analyze(read, { ...context, named: uid, ...more }, fromLive([item]));
  // A drain goes on until the node is empty, so it may plan new evictions.
  if (!options.fix || options.fix === 'drain') return analyze({});
  const fixWrites = memory.get(uid);
  const atAnyAge = analyze({ options: { ...options, stuckAfter: 0 }, fixWrites });
  const keys = offeredWrites(atAnyAge, ({ action }) => fixWrites !== undefined || action === options.fix);
  if (!fixWrites && keys.length > 0) memory.set(uid, new Set(keys));
  if (keys.some((key) => memory.get(uid)?.has(key))) return atAnyAge;
  // As with `pods`, a StatefulSet can need one pod deleted after another.
  return analyze({ fixWrites: options.fix === 'recreate' ? undefined : fixWrites });
}

const noteOf = (item: Item): string => engine.analyzerFor(item)?.status(item).note ?? '';

function asNamed({ results, notices }: Diagnosis, { options }: Context, item: Item): Diagnosis {
  const note = noteOf(item);
  const success = `${label(item)} is ${options.fix === 'remove' ? 'gone' : 'no longer stuck'}.`;
  return {
    results: results.map((result) => ({
      success,
      ...result,
      findings: result.findings.map((each) => ({ ...each, isLive: true })),
      isNamedLive: true,
      blockers: [{ item, note }, ...(result.blockers ?? [])],
    })),
    notices,
  };
}

function stateNotices(read: Reader, context: Context, item: Item, notices: readonly Notice[]): Notice[] {
  const isOwn = ({ affected }: Notice): boolean => affected?.[0]?.uid === item.metadata.uid;
  const deliberate = notices.find((each) => each.code === 'not-stuck' && isOwn(each));
  const analyzer = engine.analyzerFor(item);
  const isUndecided = notices.some(({ code }) => ['too-young', 'cannot-tell'].includes(code));
  const state = (): string =>
    (isUndecided ? undefined : read.optional(() => analyzer?.describe?.(read, context, item))) ??
    (isUndecided && !noteOf(item)
      ? `It is not known yet whether ${label(item)} is stuck.`
      : `${label(item)}${noteOf(item) ? `: ${noteOf(item)}` : ' is not being deleted'}.`);
  // Scripts know this code as the answer for a live object that is left as it is.
  const first = { ...(deliberate ?? { summary: state(), affected: [referenceTo(item)] }), code: 'not-deleting' };
  return [first, ...notices.filter((each) => each !== deliberate)];
}

export function unusedFixNotice({ options: { fix } }: Context, item: Item, found: Diagnosis): Notice[] {
  if (!fix || offeredWrites(found, ({ action }) => action === fix).length > 0) return [];
  const why = found.results.length > 0 ? 'does not fix what was found on' : 'has nothing to fix on';
  return [
    {
      code: 'fix-not-planned',
      summary: `--fix ${fix} ${why} ${label(item)}, so it is not planned.`,
      affected: [referenceTo(item)],
    },
  ];
}

function readWhole(read: Reader, context: Context, address: Address): Item | undefined {
  const found = read.get(address);
  if (!found.ok) throw cannotRead(context, label(address), found.failure);
  return found.value && wholeItem(address.type, found.value);
}

/** The index of workloads lists every kind. Only a workload's own kind, and the kind that it creates, can hide its problem. */
function unrelatedKinds(item: Item): ResourceType[] {
  if (!isWorkload(item)) return [];
  const related = [item.type];
  if (sameType(item.type, CRON_JOBS)) related.push(JOBS);
  if (sameType(item.type, DEPLOYMENTS)) related.push(REPLICA_SETS);
  return WORKLOAD_KINDS.filter((type) => !related.some((each) => sameType(each, type)));
}

/** Explains a named object that is not being deleted. */
export function explainLive(read: Reader, context: Context, known: Item, memory: FixMemory): Diagnosis {
  const item = hasNoStatus(known) ? known : readWhole(read, context, addressOf(known));
  if (!item) return onlyNotice(read.explain((detail) => absent(read, detail, context, addressOf(known))));
  if (!memory.has(item.metadata.uid)) memory.set(item.metadata.uid, undefined);
  const [found, refusals] = read.all(
    () => asNamed(analyzeWithFix(read, context, item, memory), context, item),
    () => (context.options.fix ? [] : admissionNotices(read, context, item)),
  );
  const { namespace } = item.metadata;
  const unrelated = unrelatedKinds(item).map((type) => collectionName(type, namespace));
  const checked = unlessUnseen(read, namespace, found, unrelated);
  const notices = checked.results.length > 0 ? checked.notices : stateNotices(read, context, item, checked.notices);
  // A failed read is reported for the object itself, so that a later diagnosis reads this object again.
  const results = checked.results.map((result) => ({
    ...result,
    target: addressOf(item),
    headline:
      result.headline &&
      `${label(item)}${noteOf(item) ? `: ${noteOf(item)}` : ' exists'}. It could not be checked fully.`,
  }));
  return { results, notices: [...notices, ...unusedFixNotice(context, item, found), ...refusals] };
}

/** These kinds hold only data, which is not read. */
export const hasNoStatus = ({ type }: Pick<Item, 'type'>): boolean =>
  sameType(type, SECRETS) || sameType(type, CONFIG_MAPS);

/** Diagnoses a live target again. An object that has been deleted or replaced does not count as fixed. */
export function explainLiveAgain(read: Reader, context: Context, target: Address, memory: FixMemory): Diagnosis {
  const { fix } = context.options;
  const item = readWhole(read, context, target);
  const isSame = item?.metadata.uid === target.uid;
  if (item && isSame && !isTerminating(item)) {
    const found = analyzeWithFix(read, { ...context, isRecheck: fix !== undefined }, item, memory);
    const checked = unlessUnseen(read, target.namespace, asNamed(found, context, item));
    return { results: checked.results.map((result) => ({ ...result, target })), notices: [] };
  }
  if (fix === 'remove' && (!item || isSame)) return item ? objectAt(read, context, target) : gather([]);
  if (!item || isSame) return notConfirmed(target, 'unexplained', 'was deleted during this run');
  const writer = lastWriter(item);
  return notConfirmed(target, 'recreated', `has been created again${writer ? ` by "${writer}"` : ''}`);
}
