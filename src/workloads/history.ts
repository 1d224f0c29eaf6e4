// The revisions of a Deployment, StatefulSet or DaemonSet, and the differences between them.
import { CONTROLLER_REVISIONS, DEPLOYMENTS } from '../k8s/builtin-types.ts';
import { controllerOf, createdAt, fieldAt, isRecord, type KubeObject } from '../k8s/objects.ts';
import { containerNamed, containersOf, isLive, isServing, templateOf, type Container, type Pod } from '../k8s/pods.ts';
import { hasRollouts, numberAt } from '../k8s/readiness.ts';
import { listedIn } from '../snapshot/lookups.ts';
import { isSameValue } from '../steps/edit.ts';
import { listOf, unique } from '../text/words.ts';
import type { PodContext } from './context.ts';
import type { Workload } from './workload-index.ts';

export const REVISION = 'deployment.kubernetes.io/revision';
export const CHANGE_CAUSE = 'kubernetes.io/change-cause';
const HASH = 'controller-revision-hash';

type Template = ReturnType<typeof templateOf>;

export interface Revision {
  readonly number: number;
  readonly template: Template;
  /** Its ReplicaSet or its ControllerRevision. */
  readonly source: KubeObject;
  /** Its pods that are not being deleted. */
  readonly pods: readonly Pod[];
}

const without = (value: unknown, key: string): object =>
  Object.fromEntries(Object.entries(isRecord(value) ? value : {}).filter(([each]) => each !== key));

function fromReplicaSet(source: KubeObject, pods: readonly Pod[]): Revision {
  const { metadata, spec } = templateOf(source);
  const template = {
    metadata: { ...metadata, labels: without(metadata?.labels, 'pod-template-hash') },
    spec,
  } as Template;
  const own = pods.filter((pod) => controllerOf(pod)?.uid === source.metadata.uid);
  return { number: Number(source.metadata.annotations?.[REVISION]), template, source, pods: own };
}

function fromControllerRevision(source: KubeObject, pods: readonly Pod[]): Revision {
  // The pod of a StatefulSet has the revision's name in this label, and the pod of a DaemonSet has only its hash.
  const own = pods.filter(
    ({ metadata: { labels } }) =>
      labels?.[HASH] && [source.metadata.name, source.metadata.labels?.[HASH]].includes(labels[HASH]),
  );
  return {
    number: numberAt(source, 'revision'),
    template: without(fieldAt(source, 'data', 'spec', 'template'), '$patch'),
    source,
    pods: own,
  };
}

/** The newest revision comes first. The list is empty if the revisions cannot be read. */
export function revisionsOf({ read, workloadIndex }: PodContext, { item, pods, podOwners }: Workload): Revision[] {
  if (!hasRollouts(item.type.kind)) return [];
  const { uid, namespace } = item.metadata;
  return read.once(`revisions ${uid}`, () => {
    const live = pods.filter(isLive);
    const stored = (): readonly KubeObject[] =>
      read.optional(() => listedIn(read, CONTROLLER_REVISIONS, workloadIndex.namespace, namespace)) ?? [];
    const all =
      item.type === DEPLOYMENTS
        ? podOwners.map((each) => fromReplicaSet(each, live))
        : stored()
            .filter((each) => controllerOf(each)?.uid === uid)
            .map((each) => fromControllerRevision(each, live));
    return all.filter(({ number, template }) => number > 0 && template.spec).sort((a, b) => b.number - a.number);
  });
}

export const servingIn = ({ pods }: Revision): Pod[] => pods.filter(isServing);

/** The newest of the earlier revisions that still serves, or else the previous revision. */
export const lastGood = ([, ...earlier]: readonly Revision[]): Revision | undefined =>
  earlier.find((each) => servingIn(each).length > 0) ?? earlier[0];

/** Whether `current` came back through a rollback from `other`, and `other` no longer serves. `other` was probably bad. */
export function wasRolledBackFrom(current: Revision, other: Revision): boolean {
  const [mine, theirs] = [createdAt(current.source), createdAt(other.source)];
  const isReused = current.source.metadata.annotations?.[`${REVISION}-history`] !== undefined;
  return servingIn(other).length === 0 && (mine < theirs || (mine === theirs && isReused));
}

const changedKeys = (before: object = {}, after: object = {}): string[] =>
  unique([...Object.keys(before), ...Object.keys(after)]).filter(
    (key) => !isSameValue(fieldAt(before, key), fieldAt(after, key)),
  );

const byName = (list: readonly { name: string }[] = []): object =>
  Object.fromEntries(list.map((each) => [each.name, each]));

function containerChanges(name: string, before: Container | undefined, after: Container | undefined): string[] {
  if (!before || !after) return [`container ${name} (${after ? 'added' : 'removed'})`];
  return changedKeys(before, after).map((key) => {
    if (key === 'image') return `the image of ${name} (from ${before.image ?? ''} to ${after.image ?? ''})`;
    const variables = key === 'env' ? changedKeys(byName(before.env), byName(after.env)) : [];
    return `the ${key} of ${name}${variables.length > 0 ? ` (${listOf(variables)})` : ''}`;
  });
}

/** Names the fields in which two templates differ. Of their values it shows only images, because others can be secret. */
export function changesBetween(before: Template, after: Template): string {
  const names = unique([before, after].flatMap((each) => containersOf(each).map(({ name }) => name)));
  const changes = [
    ...names.flatMap((name) => containerChanges(name, containerNamed(before, name), containerNamed(after, name))),
    ...changedKeys(before.spec, after.spec).filter((key) => !['containers', 'initContainers'].includes(key)),
    ...changedKeys(before.metadata?.labels, after.metadata?.labels).map((key) => `the label ${key}`),
    ...changedKeys(before.metadata?.annotations, after.metadata?.annotations).map((key) => `the annotation ${key}`),
  ];
  return listOf(changes, 4) || 'the order of some fields';
}
