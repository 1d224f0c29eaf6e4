import { CONVENTIONS } from '../../catalogue/conventions.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { edgesTo, forEachItem } from '../../graph/graph.ts';
import { isCustomGroup } from '../../k8s/builtin-types.ts';
import { storedTypes } from '../../k8s/discovery.ts';
import { controllerOf, createdAt, textAt, type KubeObject } from '../../k8s/objects.ts';
import { label, typeName, wholeItem, type Item } from '../../k8s/resource.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { listType, reportFailedGroups } from '../../snapshot/inventory.ts';
import { listedIn, listItems } from '../../snapshot/lookups.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { duration, excerpt, uniqueBy } from '../../text/words.ts';
import { quoted, suggestDescribe } from '../../workloads/messages.ts';
import {
  aboutController,
  changeNotSeen,
  hasStatus,
  lastWrite,
  neverPickedUp,
  observedEarlier,
  USUAL_PROGRESS,
  verdictFor,
} from './controller.ts';
import { healthOf, type Health } from './health.ts';
import { relatedTo } from './related.ts';
import type { Signal } from './status-fields.ts';

const MOST_SIGNALS = 3;
const MOST_MESSAGES = 20;

const healths = new WeakMap<KubeObject, Health>();

function healthOfItem({ object, metadata }: Item): Health {
  const whole = object ?? { metadata };
  const health = healths.get(whole) ?? healthOf(whole);
  healths.set(whole, health);
  return health;
}

const isCustom = ({ type }: Item): boolean => isCustomGroup(type.group);

const quote = ({ what, message }: Signal): string => (message ? quoted(what, maskCredentials(message)) : `${what}.`);

/** A run such as a backup or a pipeline is over when it has failed. A later run of the same series makes up for it. */
function laterSuccess(read: Reader, context: Context, item: Item): Item | undefined {
  const seriesOf = ({ metadata }: KubeObject): string | undefined =>
    CONVENTIONS.seriesLabels.map((key) => metadata.labels?.[key]).find(Boolean) ??
    controllerOf({ metadata })?.uid ??
    metadata.generateName;
  const hasEnded = ['completionTime', 'completionTimestamp', 'finishedAt', 'stoppedAt'].some((field) =>
    textAt(item.object, 'status', field),
  );
  if (!hasEnded || !seriesOf(item)) return undefined;
  const { namespace } = item.metadata;
  return (read.optional(() => listedIn(read, item.type, scopeOf(context, namespace), namespace)) ?? [])
    .filter((each) => seriesOf(each) === seriesOf(item) && createdAt(each) > createdAt(item))
    .map((each) => wholeItem(item.type, each))
    .find((each) => healthOfItem(each).state === 'healthy');
}

/**
 * Objects share a cause if their messages differ only in names and numbers. If a type has very many different messages,
 * the later objects are grouped by their reason alone.
 */
function groupKeyOf(
  read: Reader,
  { type, metadata: { name, namespace = name } }: Item,
  signals: readonly Signal[],
): string {
  const shown = signals.slice(0, MOST_SIGNALS);
  const words = shown
    .map(quote)
    .join()
    .replaceAll(name, '')
    .replaceAll(namespace, '')
    .replace(/\S*\d\S*/g, '');
  const hasOwnCause = read.isAmongFirst(`messages ${typeName(type)}`, MOST_MESSAGES, words);
  return `${typeName(type)} ${hasOwnCause ? words : (shown[0]?.what ?? '')}`;
}

function reportsProblem(read: Reader, context: Context, item: Item, { state, signals }: Health): Finding {
  const [first] = signals;
  const { namespace } = item.metadata;
  const isFailed = state === 'failed';
  const later = isFailed ? laterSuccess(read, context, item) : undefined;
  if (later)
    return about(item, 'resource-failed', {
      notStuck: 'deliberate',
      summary: `${label(item)} failed, but ${label(later, namespace)} has succeeded since.`,
    });
  // A default status has the time 1970, and the object is younger than that.
  const since =
    (first?.since ?? 0) > 1000
      ? (first?.since ?? 0)
      : first?.isUndated
        ? (lastWrite(read, item, 'status') ?? read.now)
        : createdAt(item);
  const isYoung = !isFailed && read.now - since < Math.max(USUAL_PROGRESS, context.options.stuckAfter);
  const age = isFailed ? needsChange(read, context, since) : mayPass(read, context, since);
  // Work in progress is stuck at once if nobody is there to do it. That is checked only for a named object.
  const controller =
    isCustom(item) && !isFailed && (!isYoung || context.named) ? aboutController(read, item) : undefined;
  const hasNoController = controller?.verdict === 'stopped' || controller?.verdict === 'gone';
  const notStuck = isYoung && !hasNoController ? 'too-young' : age.notStuck;
  const stale =
    observedEarlier(item) === undefined ? [] : ['This status is about an earlier generation of the object.'];
  const summary = isFailed
    ? `${label(item)} reports a problem: ${first?.what ?? ''}.`
    : `${label(item)} has not become ready for ${duration(read.now - since)}: ${first?.what ?? ''}.`;
  return about(item, isFailed ? 'resource-failed' : 'resource-stalled', {
    since,
    notStuck,
    groupKey: groupKeyOf(read, item, signals),
    verdict: controller?.verdict,
    because: notStuck ? [] : [...(controller?.because ?? []), ...relatedTo(read, context, item, true)],
    summary,
    evidence: [
      ...uniqueBy(signals, ({ message }) => message)
        .slice(0, MOST_SIGNALS)
        .filter((each) => each.message || each !== first)
        .map(quote),
      ...stale,
      ...(controller?.evidence ?? []),
    ],
    advice: [
      ...(hasNoController ? controller.advice : []),
      suggestDescribe({ context }, 'To see its whole status and its events', item),
    ],
  });
}

function findProblem(read: Reader, context: Context, item: Item): Finding | undefined {
  const health = healthOfItem(item);
  if (health.state === 'paused')
    return about(item, 'suspended', {
      notStuck: 'deliberate',
      summary: `${label(item)} is paused on purpose: ${health.signals[0]?.what ?? ''}.`,
    });
  if (health.state === 'failed' || health.state === 'progressing') return reportsProblem(read, context, item, health);
  return isCustom(item) ? (neverPickedUp(read, context, item) ?? changeNotSeen(read, context, item)) : undefined;
}

/** Explains the objects of every kind that has no analyzer of its own, by the conventions for a status. */
export const customAnalyzer: Analyzer = {
  kinds: 'other',
  status(item) {
    const { state, signals } = healthOfItem(item);
    const note = signals[0]?.what ?? (hasStatus(item) ? '' : 'no status');
    // What a custom resource manages can be stuck although its own status is good.
    return {
      state: state === 'failed' ? 'Failed' : isCustom(item) ? 'InProgress' : 'Current',
      note: excerpt(note, 60),
    };
  },
  waitsFor(read, context, { item }) {
    // A scan by areas finds those objects by itself.
    if (!isCustom(item) || context.areas?.length) return [];
    const follow = (): Item[] => relatedTo(read, context, item, false);
    // An object that reports good health is believed if what it manages cannot be read.
    return edgesTo('manages', healthOfItem(item).state === 'healthy' ? read.optional(follow) : follow());
  },
  rules: [forEachItem(findProblem)],
  describe(read, _context, item) {
    const { state, signals } = healthOfItem(item);
    if (state === 'healthy') return `${label(item)} is not stuck. It reports ${signals[0]?.what ?? ''}.`;
    if (!isCustom(item)) return `${label(item)} is not being deleted, and reports no problem.`;
    if (hasStatus(item))
      return `${label(item)} is not being deleted. Its status shows no problem${signals[0] ? ` (${signals[0].what})` : ''}, but does not say that it is ready.`;
    return `${label(item)} is not being deleted. It has no status, so it is not known whether it works. ${verdictFor(read, item).evidence.join(' ')}`.trim();
  },
  area: 'custom',
  scan(read, _context, namespace) {
    const types = storedTypes(read.discovery()).filter(
      (type) => isCustomGroup(type.group) && (type.namespaced || namespace === undefined),
    );
    reportFailedGroups(read);
    // Most types have no objects, and the list of their metadata is shared with the scan of deletions.
    return read.flatMap(types, (type) => {
      const [first] = listType(read, type, namespace).items;
      return first ? listItems(read, first.type, namespace) : [];
    });
  },
};
