import { scopeOf, type Context } from '../../findings/context.ts';
import type { Explanation, Finding } from '../../findings/finding.ts';
import { HOOK_ANNOTATION, type HookEntry, type Payload } from '../../helm/records.ts';
import { isKind, isPod } from '../../k8s/builtin-types.ts';
import { createdAt, textAt } from '../../k8s/objects.ts';
import { statusesOf } from '../../k8s/pods.ts';
import { isTrue } from '../../k8s/readiness.ts';
import { label, referenceTo, type Item } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { listOf, unique } from '../../text/words.ts';
import { logDetails } from '../../workloads/logs.ts';
import { suggestForPod } from '../../workloads/messages.ts';
import { indexWorkloads, type Workload } from '../../workloads/workload-index.ts';
import type { ReleaseState } from './releases.ts';

/** The Job or the pod of a hook. Helm does not wait for hooks of other kinds. */
export interface LiveHook {
  readonly workload: Workload;
  readonly events: readonly string[];
  readonly state: 'running' | 'failed' | 'succeeded';
  readonly entry?: HookEntry;
  /** Nothing says which release it belongs to. */
  readonly isGuess?: boolean;
}

const isTest = (event: string): boolean => event.startsWith('test');

export const isDeleteEvent = (event: string): boolean => event.endsWith('-delete');

function stateOfHook({ item, object }: Workload): LiveHook['state'] {
  const phase = isPod(item) ? textAt(object, 'status', 'phase') : undefined;
  if (phase === 'Succeeded' || isTrue(object, 'Complete')) return 'succeeded';
  return phase === 'Failed' || isTrue(object, 'Failed') ? 'failed' : 'running';
}

const isInstanceOf = (entry: HookEntry, { type, metadata }: Item): boolean =>
  entry.kind === type.kind &&
  entry.namespace === metadata.namespace &&
  (entry.isPrefix ? metadata.name.startsWith(entry.name) : metadata.name === entry.name);

const instanceOf = ({ metadata: { labels } }: Item): string | undefined =>
  labels?.['app.kubernetes.io/instance'] ?? labels?.release;

/** A hook does not name its release. Without the payload, it is matched by its age and its labels. */
function mayBelongTo({ release, status }: ReleaseState, item: Item, events: readonly string[]): boolean {
  const { name, namespace } = release.metadata;
  return (
    item.metadata.namespace === namespace &&
    createdAt(item) >= createdAt(release.newest) &&
    events.some((event) => isDeleteEvent(event) === (status === 'uninstalling')) &&
    (instanceOf(item) ?? name) === name
  );
}

/** The hooks of a release that exist in the cluster. A failed list is passed on, because it can hide a running hook. */
export function liveHooks(read: Reader, context: Context, state: ReleaseState): LiveHook[] {
  const entries = state.payload?.hooks.filter(({ kind }) => ['Job', 'Pod'].includes(kind));
  const namespaces = entries ? entries.map(({ namespace }) => namespace) : [state.release.metadata.namespace];
  return read.flatMap(unique(namespaces.map((each) => scopeOf(context, each))), (namespace) => {
    const { workloads } = indexWorkloads(read, namespace);
    const hooks = read.once(`hooks ${namespace ?? ''}`, () =>
      workloads.filter(({ item }) => isKind(item, 'Job', 'Pod') && item.metadata.annotations?.[HOOK_ANNOTATION]),
    );
    return hooks.flatMap((workload) => {
      const events = (workload.item.metadata.annotations?.[HOOK_ANNOTATION] ?? '')
        .split(',')
        .map((each) => each.trim());
      const entry = entries?.find((each) => isInstanceOf(each, workload.item));
      const isOwn = entries ? entry !== undefined : mayBelongTo(state, workload.item, events);
      const isGuess =
        !entry && !instanceOf(workload.item) && !workload.item.metadata.name.includes(state.release.metadata.name);
      return isOwn && !events.every(isTest) ? { workload, events, state: stateOfHook(workload), entry, isGuess } : [];
    });
  });
}

export const hookLabel = ({ workload, events }: LiveHook): string =>
  `the ${listOf(events)} hook ${label(workload.item, workload.item.metadata.namespace)}`;

export const entryLabel = (
  { kind, name, events }: HookEntry,
  isShown: (event: string) => boolean = () => true,
): string => `the ${listOf(events.filter(isShown))} hook ${kind.toLowerCase()}/${name}`;

/** The last lines that a running hook has written. */
function logOfHook(
  read: Reader,
  context: Context,
  { workload }: LiveHook,
): Pick<Explanation, 'logs' | 'evidence' | 'advice'> {
  const [pod] = workload.pods.toSorted((a, b) => createdAt(b) - createdAt(a));
  const container = pod && statusesOf(pod).find(({ state }) => state?.running)?.name;
  if (!pod || !container) return {};
  return {
    ...logDetails({ read, context }, pod, { container }),
    advice: [suggestForPod({ context }, "To read the hook's whole log", 'logs', pod, '-c', container)],
  };
}

/** Makes a hook the subject of a finding, and quotes its log. */
export const withRunningHook = (read: Reader, context: Context, finding: Finding, hook: LiveHook): Finding => ({
  ...finding,
  code: 'helm-hook-running',
  subject: referenceTo(hook.workload.item),
  via: [{ object: referenceTo(hook.workload.item), note: 'has not finished' }],
  explain: () => ({ summary: finding.summary ?? '', ...logOfHook(read, context, hook) }),
});

/** The delete hooks that have not succeeded. If Helm was killed, only the hook's own status shows that it has. */
export const skippedHooks = ({ hooks: entries, status }: Payload, live: readonly LiveHook[]): HookEntry[] =>
  entries.filter((entry) => {
    if (!entry.events.some(isDeleteEvent) || status === 'uninstalled') return false;
    // A hook with several events has one phase, which may be from another event.
    if (status !== 'uninstalling' || entry.events.length > 1) return true;
    const hasSucceeded = live.some((each) => each.entry === entry && each.state === 'succeeded');
    return entry.phase !== 'Succeeded' && !(entry.phase === 'Running' && hasSucceeded);
  });
