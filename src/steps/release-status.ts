import { PAYLOAD_POINTER, payloadStatus, storedPayload, withStatus } from '../helm/payload.ts';
import { statusLabelOf } from '../helm/records.ts';
import type { KubeObject } from '../k8s/objects.ts';
import type { PatchOperation, Request } from '../k8s/request.ts';
import { MASK } from '../snapshot/credentials.ts';

/** Helm reads the status from the payload, and lists records by the label. Someone may have changed only the label. */
interface Statuses {
  readonly payload: string;
  readonly label: string;
}

/** Changes the status of one Helm revision. It holds no payload, so it can be shown and stored. */
export interface ReleaseStatus {
  readonly op: 'release-status';
  readonly from: Statuses;
  readonly to: Statuses;
  /** Any other write to the record means that Helm may be running. */
  readonly resourceVersion: string;
}

const LABEL = '/metadata/labels/status';

export const hasReleaseStatus = ({ to }: ReleaseStatus, record: KubeObject): boolean =>
  statusLabelOf(record) === to.label && payloadStatus(record) === to.payload;

/** A rule never sees the payload. So a planned request has a placeholder, which names the new status. */
export function releaseStatusPatch({ from, to, resourceVersion }: ReleaseStatus, record: KubeObject): PatchOperation[] {
  const isPlanned = (storedPayload(record) ?? MASK).startsWith(MASK);
  const payload = isPlanned ? `${MASK} (info.status: ${to.payload})` : withStatus(record, to.payload);
  return [
    { op: 'test', path: '/metadata/resourceVersion', value: resourceVersion },
    { op: 'test', path: LABEL, value: from.label },
    { op: 'replace', path: LABEL, value: to.label },
    { op: 'replace', path: PAYLOAD_POINTER, value: payload },
  ];
}

/** The status that the placeholder in a planned request names. */
export function plannedStatus(request: Request): string | undefined {
  const value = request.method === 'PATCH' && request.body.find(({ path }) => path === PAYLOAD_POINTER)?.value;
  return typeof value === 'string' ? /^\*{3} \(info\.status: (.*)\)$/.exec(value)?.[1] : undefined;
}

/** Replaces the placeholder with the real payload, for a dry run. */
export function withPayload(request: Request, record: KubeObject, status: string): Request {
  if (request.method !== 'PATCH') return request;
  const value = withStatus(record, status);
  return { ...request, body: request.body.map((each) => (each.path === PAYLOAD_POINTER ? { ...each, value } : each)) };
}
