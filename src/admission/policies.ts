import { POLICIES } from '../k8s/builtin-types.ts';
import { deniedBy } from '../k8s/failure.ts';
import { sameType, type Address, type ResourceType } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';

const MUTATING_POLICIES: ResourceType = {
  ...POLICIES,
  plural: 'mutatingadmissionpolicies',
  kind: 'MutatingAdmissionPolicy',
};

/** The server serves this type from Kubernetes 1.36. With a feature gate, earlier releases serve other versions of it. */
export const servedMutatingPolicies = (read: Reader): ResourceType | undefined =>
  read.discovery().types.find((type) => sameType(type, MUTATING_POLICIES));

/** Kubernetes reserves this suffix for a policy that the API server loads from a file. The API has no object for it. */
export const isFromFile = (policy: string | undefined): boolean => policy?.endsWith('.static.k8s.io') ?? false;

/** The object of the admission policy that a refusal names. */
export function policyNamedIn(read: Reader, message: string): Address | undefined {
  const { policy, isMutating } = deniedBy(message);
  if (policy === undefined || isFromFile(policy)) return undefined;
  const version = isMutating ? servedMutatingPolicies(read)?.version : undefined;
  const type = isMutating ? MUTATING_POLICIES : POLICIES;
  return { type: { ...type, version: version ?? type.version }, name: policy };
}
