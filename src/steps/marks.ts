// How a temporary change shows in the cluster, so that any machine can find it. A bypass is its own mark.
import { API_SERVICES, CONFIG_MAPS } from '../k8s/builtin-types.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { PatchOperation } from '../k8s/request.ts';
import type { Address } from '../k8s/resource.ts';
import { maskForDisplay } from '../snapshot/display.ts';
import { withoutManifestCopies } from '../snapshot/masking.ts';
import { digest } from '../text/words.ts';
import { recreation, TEMPORARY } from './recreation.ts';

/** The values of the label TEMPORARY on a workload, and on the record of a removed APIService. */
const SCALED_UP = 'scaled-up';
export const REMOVED_API = 'removed-api';

/** The annotation of a record that names its APIService, and the key under which it has the manifest. */
export const RECORDED_API = 'kubectl-unstick/api-service';
export const RECORD_KEY = 'manifest';

/** Only administrators can write there, so nobody else can plant a record. */
export const RECORD_NAMESPACE = 'kube-system';

const LABELS = '/metadata/labels';
const POINTER = `${LABELS}/${TEMPORARY.replace('/', '~1')}`;

/** The value of that label on a Deployment that has one more replica during a drain. It says how many it had before. */
export const extraReplicaMark = (replicas: number): string => `one-more-than-${replicas}`;

export function replicasBeforeDrain({ metadata }: KubeObject): number | undefined {
  const replicas = /^one-more-than-(\d+)$/.exec(metadata.labels?.[TEMPORARY] ?? '')?.[1];
  return replicas === undefined ? undefined : Number(replicas);
}

export const isScaledUp = (workload: KubeObject): boolean =>
  workload.metadata.labels?.[TEMPORARY] === SCALED_UP || replicasBeforeDrain(workload) !== undefined;

/** It is a label, because a Deployment copies its annotations to its ReplicaSets, and a rollback copies them back. */
export function markPatch(workload: KubeObject, mark: 'add' | 'remove', value: string = SCALED_UP): PatchOperation[] {
  if (mark === 'remove') return isScaledUp(workload) ? [{ op: 'remove', path: POINTER }] : [];
  if (workload.metadata.labels) return [{ op: 'add', path: POINTER, value }];
  return [
    { op: 'test', path: LABELS, value: null },
    { op: 'add', path: LABELS, value: { [TEMPORARY]: value } },
  ];
}

/** Whether an operation of a JSON patch may belong to the mark. A plan from v0.1.0 has none. */
export const isOnLabels = (path: string | undefined): boolean => path === LABELS || path === POINTER;

/** A removed APIService cannot carry a mark, so a ConfigMap records it. */
export function recordOf(api: KubeObject): { address: Address; object: object } {
  const name = `kubectl-unstick-removed-api-${digest(api.metadata.uid)}`;
  const metadata = {
    namespace: RECORD_NAMESPACE,
    name,
    labels: { [TEMPORARY]: REMOVED_API },
    annotations: { [RECORDED_API]: api.metadata.name },
  };
  // The record is shown in diffs, so it has no annotation that a diff would mask.
  const { annotations: all = {} } = withoutManifestCopies(api).metadata;
  const shown = maskForDisplay({ annotations: all }).annotations;
  const annotations = Object.fromEntries(Object.entries(all).filter(([key, value]) => shown[key] === value));
  const data = {
    [RECORD_KEY]: JSON.stringify(recreation(API_SERVICES, { ...api, metadata: { ...api.metadata, annotations } })),
  };
  return {
    address: { type: CONFIG_MAPS, namespace: RECORD_NAMESPACE, name },
    object: { apiVersion: 'v1', kind: CONFIG_MAPS.kind, metadata, data },
  };
}
