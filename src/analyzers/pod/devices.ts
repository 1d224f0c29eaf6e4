import { typeOfKind } from '../../k8s/discovery.ts';
import { podLabel } from '../../k8s/pods.ts';
import { label, typeName, type Address } from '../../k8s/resource.ts';
import { exists } from '../../workloads/context.ts';
import { suggest } from '../../workloads/messages.ts';
import { objectFault, type PodRule } from '../../workloads/problem.ts';

/** The scheduler holds a pod back without a condition or an event until its ResourceClaims exist. */
export const missingDeviceClaim: PodRule = (ctx, { pod }) => {
  const { nodeName, resourceClaims = [] } = pod.spec ?? {};
  if (nodeName || resourceClaims.length === 0) return undefined;
  const generated = pod.status?.resourceClaimStatuses ?? [];
  const needed = resourceClaims.flatMap(({ name: own, resourceClaimName, resourceClaimTemplateName }): Address[] => {
    const claim = resourceClaimName ?? generated.find((each) => each.name === own)?.resourceClaimName;
    const [kind, name] = claim ? ['ResourceClaim', claim] : ['ResourceClaimTemplate', resourceClaimTemplateName];
    const type = typeOfKind(ctx.read.discovery(), 'resource.k8s.io', kind) ?? {
      group: 'resource.k8s.io',
      version: 'v1',
      plural: `${kind.toLowerCase()}s`,
      kind,
      namespaced: true,
    };
    return name ? [{ type, name, namespace: pod.metadata.namespace }] : [];
  });
  const [missing] = ctx.read.filter(needed, (each) => exists(ctx, each) === false);
  if (!missing) return undefined;
  const text = `Create the ${missing.type.kind}, or correct its name in the pod spec. To list them`;
  return {
    ...objectFault('device-claim-missing', missing),
    summary: `${label(missing)} does not exist, so the scheduler does not consider the pods that need it.`,
    evidence: [`${podLabel(pod)} names it under resourceClaims.`],
    advice: [suggest(ctx, text, 'get', typeName(missing.type), '-n', missing.namespace ?? '')],
  };
};
