import { engine } from '../analyzers/index.ts';
import { traitsOf } from '../findings/codes.ts';
import { ALL_AREAS, type Area, type Context, type ScanSelection } from '../findings/context.ts';
import { gather, isInconclusive, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import type { CheckedFinding } from '../findings/finding.ts';
import { fromLive } from '../graph/graph.ts';
import { isWorkload, MUTATING_WEBHOOKS, NAMESPACES, PODS, VALIDATING_WEBHOOKS } from '../k8s/builtin-types.ts';
import { isForbidden, liveFailureOf } from '../k8s/failure.ts';
import { selects } from '../k8s/labels.ts';
import { isTerminating } from '../k8s/objects.ts';
import { uniqueItems, wholeItem } from '../k8s/resource.ts';
import { parseSelector } from '../k8s/selector.ts';
import { isNotCollected } from '../snapshot/query.ts';
import { collectionName, Reader } from '../snapshot/reader.ts';
import { podContextOf } from '../workloads/context.ts';
import { indexWorkloads, WORKLOAD_KINDS } from '../workloads/workload-index.ts';
import { unlessUnseen } from './all-clear.ts';
import { scanDeletions, stuckDeletionsAmong } from './deletions.ts';
import { withoutIgnored } from './ignored.ts';
import { hasNoStatus } from './live.ts';
import { absent, requireListed, typeNamed } from './named.ts';
import { tooYoung } from './pods.ts';

/** The areas that a scan covers. `diff` covers only deletions. */
export function areasOf({ only, namespace }: ScanSelection, mode: Context['mode']): Area[] {
  if (mode !== 'scan') return ['deletions'];
  if (only) return ALL_AREAS.filter((area) => only.includes(area));
  // Nodes belong to no namespace.
  return ALL_AREAS.filter((area) => area !== 'nodes' || namespace === undefined);
}

/** Finds everything that is stuck in the cluster, in one namespace, or among some types. */
export function scan(read: Reader, given: Context, selection: ScanSelection): Diagnosis {
  const { namespace, types } = selection;
  const context = { ...given, areas: types ? [] : areasOf(selection, given.mode) };
  const [found] = read.all(
    () => (types ? scanTypes(read, context, selection) : scanAreas(read, context, selection)),
    () => namespace && read.ifReadable({ type: NAMESPACES, name: namespace }),
  );
  const missing = context.areas.includes('deletions') ? [] : missingNamespace(read, context, namespace);
  // Most dumps of other tools lack some types. A notice says so, and it is a cause only if there is no other.
  const isOnlyIncomplete = read.blindSpots.length > 0 && read.blindSpots.every(isNotCollected);
  const results = found.results.filter((each) => !isOnlyIncomplete || !isInconclusive(each));
  const kept = withoutIgnored(read, namespace, { results, notices: missing.length > 0 ? missing : found.notices });
  return unlessUnseen(read, namespace, kept, namespace === undefined ? narrowingReads(read, context) : []);
}

/** The API server returns empty lists for a namespace that does not exist. So only a read of it allows an all-clear. */
function missingNamespace(read: Reader, context: Context, name: string | undefined): Notice[] {
  if (name === undefined || read.hasListedObjectsIn(name)) return [];
  const address = { type: NAMESPACES, name };
  const found = read.get(address);
  return found.ok && !found.value ? [read.explain((detail) => absent(read, detail, context, address))] : [];
}

const needsPods = ({ areas = [] }: Context): boolean => areas.includes('pods');

function scanAreas(read: Reader, context: Context, { namespace, fallback }: ScanSelection): Diagnosis {
  if (context.mode !== 'scan') return scanDeletions(read, context, namespace, fallback);
  const wide = { ...context, isClusterWide: namespace === undefined };
  const live = (): Diagnosis => {
    if (namespace !== undefined || !context.areas?.includes('deletions')) return scanLive(read, wide, namespace);
    const [namespaces, failure] = read.all(
      () => read.list(NAMESPACES),
      () => (needsPods(context) ? podContextOf(read, wide, undefined).workloadIndex.failure : undefined),
    );
    // A user who may not list the whole cluster gets the context's namespace. Pods are still checked everywhere if that is allowed.
    const narrow = { ...context, areas: context.areas.filter((area) => area !== 'nodes') };
    if (failure && isForbidden(failure)) return scanLive(read, narrow, fallback);
    if (!liveFailureOf(namespaces)) return scanLive(read, wide, undefined);
    const pods = needsPods(context) ? scanLive(read, { ...wide, areas: ['pods'] }, undefined) : {};
    return gather([
      pods,
      scanLive(read, { ...narrow, areas: narrow.areas.filter((area) => area !== 'pods') }, fallback),
    ]);
  };
  const [deletions, others] = read.all(
    () => (context.areas?.includes('deletions') ? scanDeletions(read, wide, namespace, fallback) : gather([])),
    live,
  );
  return gather([deletions, withoutRepeats(deletions, others)]);
}

function scanLive(read: Reader, context: Context, namespace: string | undefined): Diagnosis {
  const unchecked = namespace !== undefined && context.areas?.includes('admission') ? hiddenWebhooks(read) : [];
  const areas = context.areas?.filter((area) => !unchecked.some((notice) => notice.unchecked?.includes(area)));
  return gather([
    ...read.all(
      () => engine.scan(read, { ...context, areas, scanned: namespace }, namespace),
      () => (needsPods(context) ? tooYoung(podContextOf(read, context, namespace)) : {}),
    ),
    { notices: unchecked },
  ]);
}

/** The owner of one namespace may not list webhooks. The scan of that namespace then says so, and can still be clear. */
function hiddenWebhooks(read: Reader): Notice[] {
  const lists = read.each([MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS], (type) => read.tryList(type));
  if (!lists.some((listed) => !listed.ok && isForbidden(listed.failure))) return [];
  return [
    {
      code: 'not-checked',
      summary: 'You may not list admission webhooks, so they were not checked.',
      unchecked: ['admission'],
    },
  ];
}

/** The objects that a finding already reports, as its subject or as the root of a symptom. */
const reportedBy = ({ subject, parts, roots = [] }: CheckedFinding): (string | undefined)[] => [
  subject.uid,
  ...parts.map((part) => part.subject.uid),
  ...roots.flatMap(({ affected }) => affected.map(({ metadata }) => metadata.uid)),
];

/** Leaves out a live object that is already the cause for another one, such as the node of a stuck pod. */
function withoutRepeats(deletions: Diagnosis, { results, notices }: Diagnosis): Diagnosis {
  const ofDeletions = new Set(deletions.results.flatMap(({ findings }) => findings.flatMap(reportedBy)));
  const reported = new Set(ofDeletions);
  const fresh = results.flatMap((result) => {
    const isRepeat = reported.has(result.target.uid) && !isWorkload(result.target);
    // A node that explains Pending pods can have a drain that is stuck too.
    const findings = result.findings.filter((each) =>
      traitsOf(each).blocksDrain ? !ofDeletions.has(each.subject.uid) : !isRepeat,
    );
    for (const finding of result.findings)
      for (const uid of [...reportedBy(finding), ...finding.affected.map(({ metadata }) => metadata.uid)])
        reported.add(uid);
    return findings.length > 0 ? { ...result, findings: findings.map((each) => ({ ...each, isLive: true })) } : [];
  });
  return { results: fresh, notices };
}

/** The forbidden lists that limit a scan to the context's namespace. The result names that namespace, and covers only it. */
function narrowingReads(read: Reader, context: Context): string[] {
  if (!context.areas?.includes('deletions') || !liveFailureOf(read.list(NAMESPACES))) return [];
  const { failure } = needsPods(context) ? indexWorkloads(read, undefined) : { failure: undefined };
  return [NAMESPACES, ...(failure && isForbidden(failure) ? [PODS, ...WORKLOAD_KINDS] : [])].map((type) =>
    collectionName(type),
  );
}

/** Scans the objects of some types, and whatever they wait for. */
function scanTypes(read: Reader, given: Context, { namespace, types = [], selector }: ScanSelection): Diagnosis {
  const context = { ...given, isClusterWide: namespace === undefined };
  const wanted = selector === undefined ? undefined : parseSelector(selector);
  const named = read.each(types, (word) => typeNamed(read, context, word));
  const all = read.flatMap(named, (type) => {
    const form = hasNoStatus({ type }) ? 'metadata' : 'whole';
    const listed = read.list(type, { namespace: type.namespaced ? namespace : undefined, form });
    return requireListed(context, collectionName(type, namespace), listed)
      .filter(({ metadata }) => selects(wanted, metadata.labels))
      .map((object) => wholeItem(type, object));
  });
  const items = uniqueItems(all);
  const [deletions, live] = read.all(
    () => stuckDeletionsAmong(read, context, items),
    () => engine.analyze(read, context, fromLive(items.filter((item) => !isTerminating(item)))),
  );
  const notices = items.length === 0 ? [{ code: 'no-objects', summary: 'No such object was found.' }] : [];
  return gather([deletions, withoutRepeats(deletions, live), { notices }]);
}
