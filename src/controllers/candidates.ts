import { PODS, SECRETS } from '../k8s/builtin-types.ts';
import type { Lease } from '../k8s/leases.ts';
import { isLive, type Pod } from '../k8s/pods.ts';
import { TOKEN_OWNER } from '../snapshot/masking.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import { hintsOf, type Question } from './hints.ts';
import { allLeases, fitsLease } from './leases.ts';
import { consider, type Candidate } from './matching.ts';
import { outranks } from './ranking.ts';
import { allGrants, allowsUpdate, canWrite, isHeldBy, reaches, type Grant } from './rights.ts';
import { nameFilter } from './signs.ts';
import { danglingBinding, inLightOf, lapsedLease, type Trace } from './traces.ts';
import { allWorkloads, profileOf, type WorkloadProfile } from './workloads.ts';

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

const accountOf = (namespace: string, name: string | undefined): string => `${namespace}/${name ?? ''}`;

export function search(read: Reader, question: Question): Search {
  const [hints, { workloads }, { grants }, leases] = read.all(
    () => hintsOf(read, question),
    () => allWorkloads(read),
    () => allGrants(read),
    () => allLeases(read),
  );
  const { item, isOwnGroup, ownsType } = hints;
  const serving = grants.filter(
    (grant) =>
      reaches(grant, item) &&
      grant.writes.some((group) => isOwnGroup(group) || (ownsType === 'maybe' && group === item.type.group)),
  );
  // Wildcard permissions alone are not a match, but a pod that has them can match by name. System roles have no pods.
  const able = grants.filter((grant) => !grant.role.includes('/system:') && allowsUpdate(grant, item));
  const hasNoWorkload = (grant: Grant): boolean => !workloads.some((workload) => isHeldBy(grant, workload));
  const running = [...workloads, ...standalonePods(read, [...serving, ...able].filter(hasNoWorkload))];
  const byAccount = read.once('grants by account', () =>
    Map.groupBy(grants, ({ holder }) =>
      holder.kind === 'ServiceAccount' ? accountOf(holder.namespace, holder.name) : '',
    ),
  );
  const byLeader = read.once('leases by leader', () => Map.groupBy(leases, ({ leader }) => leader));
  const users = Map.groupBy(running, ({ namespace, serviceAccount }) => accountOf(namespace, serviceAccount));

  const hasName = nameFilter(hints);
  const found = read.flatMap(running, (workload) => {
    const own = [workload.serviceAccount, undefined].flatMap(
      (name) => byAccount.get(accountOf(workload.namespace, name)) ?? [],
    );
    const held = byLeader.get(workload) ?? [];
    const mayMatch = held.length > 0 || hasName(workload) || own.some(({ rules }) => rules.some(canWrite));
    return mayMatch ? [consider(read, hints, workload, own, held) ?? []].flat() : [];
  });
  const traces = [
    ...[...byAccount].flatMap(([account, own]) => danglingBinding(hints, own, users.get(account) ?? [])),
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
    externalLeases: (byLeader.get(undefined) ?? [])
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
