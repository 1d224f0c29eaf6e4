import { fieldAt, type KubeObject } from './objects.ts';
import { apiVersionOf, type ResourceType } from './resource.ts';

/** The body that creates an object again: what its author wrote, without what the server added. */
export function recreation(type: ResourceType, object: KubeObject): object {
  const { name, namespace, labels, annotations, ownerReferences } = object.metadata;
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  return JSON.parse(
    JSON.stringify({ apiVersion: apiVersionOf(type), kind: type.kind, metadata, spec: fieldAt(object, 'spec') }),
  ) as object;
}

/** Marks a namespace that was made only to reach the orphans under its name. */
export const TEMPORARY = 'kubectl-unstick/temporary';

export const isTemporary = ({ metadata }: KubeObject): boolean => metadata.labels?.[TEMPORARY] === 'true';
