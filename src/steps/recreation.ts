import { fieldAt, type KubeObject } from '../k8s/objects.ts';
import { apiVersionOf, type ResourceType } from '../k8s/resource.ts';

/** The request body that creates an object again. It leaves out the status and the metadata that the server added. */
export function recreation(type: ResourceType, object: KubeObject): object {
  const { name, namespace, labels, annotations, ownerReferences } = object.metadata;
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  const [spec, webhooks] = [fieldAt(object, 'spec'), fieldAt(object, 'webhooks')];
  return JSON.parse(
    JSON.stringify({ apiVersion: apiVersionOf(type), kind: type.kind, metadata, spec, webhooks }),
  ) as object;
}

/** The label on a namespace that was created only so that orphaned objects in it can be deleted. */
export const TEMPORARY = 'kubectl-unstick/temporary';

export const isTemporary = ({ metadata }: KubeObject): boolean => metadata.labels?.[TEMPORARY] === 'true';

/** Includes the name label that the server adds, because webhooks select namespaces by that label. */
export const temporaryNamespaceLabels = (name: string): Record<string, string> => ({
  [TEMPORARY]: 'true',
  'kubernetes.io/metadata.name': name,
});
