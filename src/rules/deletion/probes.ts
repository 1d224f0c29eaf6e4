import { isDone, requestFor, specFinalizersOf, type Request } from '../../model/change.ts';
import type { Context } from '../../model/context.ts';
import type { Failure } from '../../model/failure.ts';
import type { Look } from '../../model/look.ts';
import { conditionsOf, finalizersOf, type KubeObject } from '../../model/objects.ts';
import { addressOf, objectPath, typeName, type Item } from '../../model/resource.ts';
import { foldKey, type Write } from '../../model/step.ts';
import { CRD_CLEANUP, dependentsOf } from './blockers.ts';
import { hasOtherOwner } from './collector.ts';
import { complaint, contentOf, isTarget, ripeAt, stillFor, type Scene } from './scene.ts';
import { allHooks, hooksFor, type Operation } from './webhooks.ts';

/** How many like requests are tried before the rest are taken to fare the same. */
const SAMPLE = 25;
/** The namespace controller starts after 5 s, and looks again every 8. */
const SYNCED_WITHIN = 20_000;

/** A request to try as a dry run: one of our steps, or one that Kubernetes or a controller must get through. */
export interface Probe extends Operation {
  readonly request: Request;
  readonly write?: Write;
  /** The object that stays stuck if this is refused. */
  readonly item?: Item;
  /** For a request that is not ours: whether a denial to us shows a denial to its real sender. */
  readonly speaksForOthers?: boolean;
}

export interface Outcome {
  readonly probe: Probe;
  readonly result?: KubeObject;
  /** The refusal met now, then those met earlier behind a bypass. */
  readonly failures: readonly Failure[];
}

export const refusalKey = ({ method, path }: Request): string => `${method} ${path}`;

export function tryOut(look: Look, context: Context, probe: Probe): Outcome {
  const denial = context.denials?.[refusalKey(probe.request)];
  if (denial) return { probe, failures: [denial] };
  const fact = look.dryRun(probe.request);
  if (fact.ok) return { probe, result: fact.value, failures: [] };
  return { probe, failures: [fact.failure, ...(context.refusals[refusalKey(probe.request)] ?? [])] };
}

/** The request was turned away before admission had its say, or by a policy that cannot do without the namespace. */
export const lacksNamespace = ({ failures: [failure] }: Outcome): boolean =>
  (failure?.code === 404 && failure.about === 'namespaces') ||
  /failed to configure \w+: namespaces? "[^"]+" not found/.test(failure?.message ?? '');

export function probeOf(write: Write, item?: Item): Probe {
  const request = requestFor(write.change, write.address, write.seen);
  const verb = ({ POST: 'CREATE', DELETE: 'DELETE', PATCH: 'UPDATE', PUT: 'UPDATE' } as const)[request.method];
  return {
    address: write.address,
    labels: write.seen?.metadata.labels,
    verb,
    subresource: request.method === 'PUT' ? 'finalize' : undefined,
    request,
    write,
    item,
  };
}

const sample = <T>(values: readonly T[], key: (value: T) => string): T[] =>
  [...Map.groupBy(values, key).values()].flatMap((alike) => alike.slice(0, SAMPLE));

const mayBeHooked = (look: Look, operation: Operation): boolean =>
  allHooks(look) === undefined || hooksFor(look, operation).length > 0;

/** `diff` tries every step. A fix tries a sample, and all that a webhook could see; a scan tries only those. */
export function ourProbes(look: Look, context: Context, scene: Scene, writes: readonly Write[]): Probe[] {
  const items = new Map(scene.held.map(({ item }) => [item.metadata.uid, item]));
  const probes = writes.map((write) => probeOf(write, items.get(write.address.uid ?? '')));
  if (context.mode === 'diff') return probes;
  const hooked = new Set(look.each(probes, (probe) => (hooksFor(look, probe).length > 0 ? [probe] : [])).flat());
  const some = new Set(
    sample(probes, ({ write, address }) => `${write ? foldKey(write) : ''} ${typeName(address.type)}`),
  );
  return probes.filter((probe) =>
    context.mode === 'scan' ? some.has(probe) && hooked.has(probe) : some.has(probe) || hooked.has(probe),
  );
}

/** The requests that others must get through. They are tried only where a webhook or a complaint gives a reason. */
export function theirProbes(look: Look, context: Context, scene: Scene, writes: readonly Write[]): Probe[] {
  const ours = new Set(
    writes.map(({ address, change }) => `${address.uid ?? ''} ${change.op === 'delete' ? 'DELETE' : 'UPDATE'}`),
  );
  const failing = complaint(scene, 'NamespaceDeletionContentFailure') !== undefined;
  const overdue = scene.of === 'object' && look.now >= ripeAt(scene, context);
  const on = (item: Item, verb: Probe['verb'], request: Request, speaksForOthers: boolean = false): Probe => ({
    address: addressOf(item),
    labels: item.metadata.labels,
    verb,
    request,
    item,
    speaksForOthers,
  });
  const touch = (item: Item): Request => ({
    method: 'PATCH',
    path: objectPath(addressOf(item)),
    body: [{ op: 'test', path: '/metadata/uid', value: item.metadata.uid }],
  });

  const wanted = look.each(scene.held, (held): Probe[] => {
    const { item, fate, holdsUp } = held;
    if (hasOtherOwner(look, scene, held)) return [on(item, 'UPDATE', touch(item), overdue)];
    const [finalizer] = finalizersOf(item);
    const probes: Probe[] = [];
    // The API server deletes a CRD's instances without asking admission.
    const awaitsDelete =
      fate === 'doomed'
        ? holdsUp?.finalizer !== CRD_CLEANUP
        : fate === 'marked' && Boolean(item.metadata.deletionGracePeriodSeconds);
    if (awaitsDelete)
      probes.push(on(item, 'DELETE', requestFor({ op: 'delete' }, addressOf(item), item), failing || overdue));
    if (fate !== 'live' && finalizer !== undefined && scene.of !== 'orphans')
      probes.push(on(item, 'UPDATE', requestFor({ op: 'remove-finalizer', finalizer }, addressOf(item), item)));
    if (fate === 'marked' && finalizersOf(item).includes('orphan')) {
      probes.push(
        ...dependentsOf(look, item, false).items.map((dependent) => ({
          ...on(dependent, 'UPDATE', touch(dependent), overdue),
          item,
        })),
      );
    }
    if (isTarget(scene, item) && scene.of === 'namespace')
      probes.push(...namespaceProbes(look, context, scene, on(item, 'UPDATE', touch(item))));
    return probes;
  });
  const fresh = wanted
    .flat()
    .filter(({ address, verb, subresource }) => subresource !== undefined || !ours.has(`${address.uid ?? ''} ${verb}`));
  const some = sample(fresh, ({ address, verb }) => `${typeName(address.type)} ${verb}`);
  return look.each(some, (probe) => (probe.speaksForOthers || mayBeHooked(look, probe) ? [probe] : [])).flat();
}

/** The namespace controller writes /status and /finalize. The second is tried only for a webhook that sees it alone. */
function namespaceProbes(look: Look, context: Context, scene: Scene, touch: Probe): Probe[] {
  const { namespace } = scene;
  if (!namespace || isDone({ op: 'finalize' }, namespace)) return [];
  // Admission may refuse us alone. An empty namespace that stays shows that it refuses the controller too.
  const isOverdue = contentOf(scene).length === 0 && stillFor(look, context, scene) > SYNCED_WITHIN;
  const status: Probe = {
    ...touch,
    subresource: 'status',
    speaksForOthers: isOverdue && conditionsOf(namespace).length === 0,
    request: { ...touch.request, path: `${touch.request.path}/status` },
  };
  const onStatus = hooksFor(look, status);
  const body = { ...namespace, spec: { finalizers: specFinalizersOf(namespace) } };
  const finalize: Probe = {
    ...touch,
    subresource: 'finalize',
    speaksForOthers: isOverdue,
    request: { method: 'PUT', path: `${touch.request.path}/finalize`, body },
  };
  return [
    ...(onStatus.length > 0 || status.speaksForOthers ? [status] : []),
    ...(hooksFor(look, finalize).some((hook) => !onStatus.includes(hook)) ? [finalize] : []),
  ];
}
