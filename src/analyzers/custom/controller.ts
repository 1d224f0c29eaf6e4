// Custom resources that no controller has picked up, or whose latest change no controller has seen.
import { controllerFinalizers } from '../../catalogue/catalogue.ts';
import { entryWith } from '../../catalogue/user-entries.ts';
import { siteOf } from '../../controllers/names.ts';
import { judge, type Judgement } from '../../controllers/verdict.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass } from '../../findings/live.ts';
import { CRDS } from '../../k8s/builtin-types.ts';
import { isNotFound } from '../../k8s/failure.ts';
import { createdAt, fieldAt, recordsAt, type KubeObject } from '../../k8s/objects.ts';
import { collectionKey, label, typeName, wholeItem, type Item } from '../../k8s/resource.ts';
import type { Crd } from '../../snapshot/inventory.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { readSetter } from '../../snapshot/setters.ts';
import { isSameValue } from '../../steps/edit.ts';
import { healthOf } from './health.ts';

/** Each namespace can have its own copy of an operator. For more namespaces than this, one verdict stands for the type. */
const MOST_NAMESPACES = 10;
const MOST_READS = 25;

export const hasStatus = ({ object }: Item): boolean => !isSameValue(fieldAt(object, 'status'), undefined);

/** Whether a controller for the object's type runs. A failed read makes the verdict unknown. */
export function verdictFor(read: Reader, item: Item): Judgement {
  const { type, metadata } = item;
  const namespace = read.isAmongFirst(`verdicts ${typeName(type)}`, MOST_NAMESPACES, metadata.namespace ?? '')
    ? metadata.namespace
    : '*';
  const finalizer = controllerFinalizers(item).find((each) => each.includes(siteOf(type.group))) ?? `${type.group}/any`;
  const question = { finalizer, item, entry: entryWith(read.userEntries, finalizer, type) };
  const judgement = read.once(`verdict ${typeName(type)} ${namespace ?? ''}`, () =>
    read.optional(() => judge(read, question, [item], false)),
  );
  return { ...judgement, evidence: judgement.evidence.filter((line) => !line.startsWith(`${finalizer} was added`)) };
}

/** The parts of a finding that say who should reconcile the object. */
export function aboutController(
  read: Reader,
  item: Item,
): Required<Pick<Finding, 'verdict' | 'evidence' | 'advice' | 'because'>> {
  const { verdict, evidence, controller } = verdictFor(read, item);
  const name = controller && label(controller.workload.item);
  const next = {
    gone: `Install the controller for ${item.type.group}. It then acts on all objects of its types.`,
    stopped: `Repair or start ${name ?? 'the controller'}. Someone may have stopped it on purpose, and it then acts on all of its objects.`,
    working: `Look for this object in the log of ${name ?? 'the controller'}. Check which namespaces, labels and classes it watches.`,
    unknown: `Check that the controller for ${item.type.group} runs, and read its log.`,
  }[verdict];
  const because =
    verdict === 'stopped' && controller ? [wholeItem(controller.workload.item.type, controller.workload.object)] : [];
  return { verdict, evidence, advice: [{ text: next }], because };
}

/**
 * Whether the CRD says that a controller reports a state. Many types are only configuration, and never get a status.
 * Undefined if the CRD cannot be read.
 */
function expectsStatus(read: Reader, { type }: Item): boolean | undefined {
  const definition = read.tryGet<Crd>({ type: CRDS, name: typeName(type) });
  if (!definition.ok) return isNotFound(definition.failure) ? false : undefined;
  const version = definition.value.spec.versions.find(({ name }) => name === type.version);
  const fields = Object.keys(fieldAt(version, 'schema', 'openAPIV3Schema', 'properties', 'status', 'properties') ?? {});
  return (
    version?.subresources?.status !== undefined &&
    (fields.length === 0 || fields.some((each) => /^(conditions|phase|state|ready|observedGeneration)$/.test(each)))
  );
}

const isTouched = (item: Item): boolean => hasStatus(item) || controllerFinalizers(item).length > 0;

/** The share of the objects of the same type that have a status or a finalizer. */
function touchedShare(read: Reader, context: Context, { type, metadata }: Item): number {
  const scope = scopeOf(context, metadata.namespace);
  return read.once(`touched ${collectionKey({ type, namespace: scope })}`, () => {
    const listed = read.tryList(type, { namespace: scope });
    const all = (listed.ok ? listed.value : []).map((each) => wholeItem(type, each));
    return all.filter(isTouched).length / Math.max(1, all.length);
  });
}

export function neverPickedUp(read: Reader, context: Context, item: Item): Finding | undefined {
  if (isTouched(item)) return undefined;
  const [isExpected, share] = read.all(
    () => expectsStatus(read, item),
    () => touchedShare(read, context, item),
  );
  const cannotTell = (why: string): Finding =>
    about(item, 'resource-not-reconciled', {
      notStuck: 'unknown',
      summary: `${label(item)} has no status, and ${why}.`,
    });
  if (isExpected === undefined) return cannotTell('its CRD cannot be read');
  if (!isExpected && share === 0 && item.metadata.uid !== context.named) return undefined;
  const controller = aboutController(read, item);
  const isAbsent =
    controller.verdict === 'stopped' ||
    (controller.verdict === 'gone' && (isExpected || item.metadata.uid === context.named));
  if (!isAbsent && !(isExpected && share >= 0.5))
    return verdictFor(read, item).isIncomplete
      ? cannotTell('a failed read hides whether its controller runs')
      : undefined;
  const { kind } = item.type;
  const doubt =
    isExpected || share > 0
      ? []
      : [
          `Its CRD declares no status. If a ${kind} is only configuration that a program reads, it needs no controller.`,
        ];
  return about(item, 'resource-not-reconciled', {
    ...mayPass(read, context, createdAt(item)),
    ...controller,
    groupKey: `${typeName(item.type)} ${controller.verdict} new`,
    summary: `No controller has picked up ${label(item)}. It has no status and no finalizer.`,
    evidence: [...(share > 0 ? [`Other ${item.type.plural} have one.`] : []), ...controller.evidence, ...doubt],
  });
}

/** The generation that the status is about, if that is an earlier one. */
export function observedEarlier({ object, metadata: { generation = 0 } }: Item): number | undefined {
  const observed =
    fieldAt(object, 'status', 'observedGeneration') ??
    recordsAt(object, 'status', 'conditions').find(({ type }) => type === 'Ready')?.observedGeneration;
  return typeof observed === 'number' && observed < generation ? observed : undefined;
}

/** When the spec or the status was last written. */
export const lastWrite = (read: Reader, item: Item, field: 'spec' | 'status'): number | undefined =>
  readSetter(read, { purpose: 'last writes', most: MOST_READS }, item, field)?.at || undefined;

export function changeNotSeen(read: Reader, context: Context, item: Item): Finding | undefined {
  const observed = observedEarlier(item);
  if (observed === undefined) return undefined;
  const [changed = 0, reported = 0] = [lastWrite(read, item, 'spec'), lastWrite(read, item, 'status')];
  // A controller that has written the status since the change is at work, or does not maintain observedGeneration.
  if (reported > changed && changed > 0) return undefined;
  // A generation of 0 can be the default of a field that the controller never sets.
  if (observed === 0 && healthOf(item.object as KubeObject).state === 'healthy') return undefined;
  const controller = aboutController(read, item);
  return about(item, 'resource-not-reconciled', {
    ...mayPass(read, context, changed || createdAt(item), controller.verdict === 'working' ? USUAL_PROGRESS : 0),
    ...controller,
    groupKey: `${typeName(item.type)} ${controller.verdict} changed`,
    summary: `No controller has acted on the last change to ${label(item)}.`,
    evidence: [
      `It has generation ${item.metadata.generation ?? 0}, and its status is about generation ${observed} (observedGeneration).`,
      ...controller.evidence,
    ],
  });
}

/** A controller that reports that it is at work gets this long. A cloud database, for example, takes many minutes. */
export const USUAL_PROGRESS = 900_000;
