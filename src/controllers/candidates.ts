import { PODS, SECRETS } from '../k8s/builtin-types.ts';
import { covers } from '../k8s/labels.ts';
import type { Lease } from '../k8s/leases.ts';
import { isLive, type Pod } from '../k8s/pods.ts';
import { TOKEN_OWNER } from '../snapshot/masking.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import { hintsOf, type Question } from './hints.ts';
import { fitsLease } from './leases.ts';
import { consider, type Candidate } from './matching.ts';
import { outranks } from './ranking.ts';
import { allowsUpdate, canWrite, type Grant } from './rights.ts';
import { accountHolding, accountOf, searchIndexOf } from './search-index.ts';
import { danglingBinding, inLightOf, lapsedLease, type Trace } from './traces.ts';
import { profileOf, type WorkloadProfile } from './workloads.ts';

const RECENT_DAYS = 2 * 86_400_000;

export interface Search {
  readonly candidates: readonly Candidate[];
  /** What a deleted controller has left behind, the best match first. */
  readonly traces: readonly Trace[];
  /** Users, groups and service accounts with a token in use that have the permissions of such a controller. */
  readonly externalUsers: Tracked<readonly Grant[]>;
  /** Leases that match the finalizer and are being renewed, and whose holder is not a workload in the cluster. */
  readonly externalLeases: readonly Lease[];
}

export function search(read: Reader, question: Question): Search {
  const [hints, index] = read.all(
    () => hintsOf(read, question),
    () => searchIndexOf(read),
  );
  const { item, isOwnGroup, ownsType } = hints;
  const { leases, leasesByLeader, grantsByAccount, workloadsByAccount } = index;
  // No other grant gives its holder any access that `accessOf` counts.
  const grants = index
    .grantsReaching(item)
    .filter(
      ({ writes, rules }) =>
        writes.some(isOwnGroup) || rules.some((rule) => canWrite(rule) && covers(rule.apiGroups, item.type.group)),
    );
  const serving = grants.filter(({ writes }) =>
    writes.some((group) => isOwnGroup(group) || (ownsType === 'maybe' && group === item.type.group)),
  );
  // Wildcard permissions alone are not a match, but a pod that has them can match by name. System roles have no pods.
  const able = grants.filter((grant) => !grant.role.includes('/system:') && allowsUpdate(grant, item));
  const hasNoWorkload = (grant: Grant): boolean => !workloadsByAccount.has(accountHolding(grant));
  const pods = standalonePods(read, [...serving, ...able].filter(hasNoWorkload));
  const podsByAccount = Map.groupBy(pods, ({ namespace, serviceAccount }) => accountOf(namespace, serviceAccount));
  const accounts = index.inOrder(grants.map(accountHolding));
  const workloads = index.inOrder([
    ...accounts.flatMap((account) => workloadsByAccount.get(account) ?? []),
    ...leases.flatMap(({ leader }) => leader ?? []),
    ...index.workloadsNamedLike(hints),
  ]);

  const found = read.flatMap([...workloads, ...pods], (workload) => {
    const own = [workload.serviceAccount, undefined].flatMap(
      (name) => grantsByAccount.get(accountOf(workload.namespace, name)) ?? [],
    );
    return [consider(read, hints, workload, own, leasesByLeader.get(workload) ?? []) ?? []].flat();
  });
  const traces = [
    ...accounts.flatMap((account) => {
      const users = [...(workloadsByAccount.get(account) ?? []), ...(podsByAccount.get(account) ?? [])];
      return danglingBinding(hints, grantsByAccount.get(account) ?? [], users);
    }),
    ...leases.flatMap((held) => lapsedLease(hints, held)),
  ];
  return {
    candidates: found.flatMap((candidate) => inLightOf(traces, candidate) ?? []),
    traces: traces.sort((a, b) => Number(outranks(b, a)) - Number(outranks(a, b))),
    externalUsers: read.track(() =>
      read.filter(
        serving,
        (grant) => grant.holder.kind !== 'ServiceAccount' || (hasNoWorkload(grant) && hasTokenInUse(read, grant)),
      ),
    ),
    externalLeases: (leasesByLeader.get(undefined) ?? [])
      .filter(({ lease, lapsedFor }) => lapsedFor === undefined && fitsLease(hints, lease.metadata.name))
      .map(({ lease }) => lease),
  };
}

/** A controller in another cluster uses a long-lived service account token. The server records the day of its last use. */
function hasTokenInUse(read: Reader, { holder }: Grant): boolean {
  if (holder.kind !== 'ServiceAccount') return false;
  const fields = 'type=kubernetes.io/service-account-token';
  const tokens = read.list(SECRETS, { namespace: holder.namespace, form: 'metadata', fields });
  return (
    tokens.ok &&
    tokens.value.some(
      ({ metadata: { annotations, labels } }) =>
        annotations?.[TOKEN_OWNER] === holder.name &&
        read.now - Date.parse(labels?.['kubernetes.io/legacy-token-last-used'] ?? '') < RECENT_DAYS,
    )
  );
}

/** The pods of a service account that no Deployment, StatefulSet or DaemonSet uses. */
function standalonePods(read: Reader, grants: readonly Grant[]): WorkloadProfile[] {
  const lists = read.each(grants, ({ holder }) => {
    if (holder.kind !== 'ServiceAccount' || holder.name === undefined) return undefined;
    return read.list<Pod>(PODS, {
      namespace: holder.namespace,
      fields: `spec.serviceAccountName=${holder.name}`,
    });
  });
  const pods = lists.flatMap((listed) => (listed?.ok ? listed.value : [])).filter((pod) => isLive(pod));
  return uniqueBy(pods, ({ metadata }) => metadata.uid).map((pod) => profileOf(PODS, pod));
}
