import { PODS, SECRETS } from '../k8s/builtin-types.ts';
import type { Lease } from '../k8s/leases.ts';
import { isLive, type Pod } from '../k8s/pods.ts';
import { TOKEN_OWNER } from '../snapshot/masking.ts';
import type { Reader, Tracked } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import { hintsOf, type Hints, type Question } from './hints.ts';
import { heldLeases, leaderOf } from './leases.ts';
import { consider, type Candidate } from './matching.ts';
import { mentions } from './names.ts';
import { allGrants, allowsUpdate, isHeldBy, reaches, type Grant } from './rights.ts';
import { allWorkloads, profileOf, type WorkloadProfile } from './workloads.ts';

const RECENT_DAYS = 2 * 86_400_000;

export interface Search {
  readonly candidates: readonly Candidate[];
  /** Users, groups and service accounts with a token in use that have the permissions of such a controller. */
  readonly externalUsers: Tracked<readonly Grant[]>;
  /** Leases that match the finalizer, and whose holder is not a workload in the cluster. */
  readonly externalLeases: readonly Lease[];
}

export function search(read: Reader, question: Question): Search {
  const hints = hintsOf(question);
  const [{ workloads }, { grants }, leases] = read.all(
    () => allWorkloads(read),
    () => allGrants(read),
    () => heldLeases(read),
  );
  const { item, isOwnGroup } = hints;
  const serving = grants.filter(
    (grant) =>
      reaches(grant, item) &&
      grant.writes.some((group) => isOwnGroup(group) || (hints.isAnonymous && group === item.type.group)),
  );
  // Wildcard permissions alone are not a match, but a pod that has them can match by name. System roles have no pods.
  const able = grants.filter((grant) => !grant.role.includes('/system:') && allowsUpdate(grant, item));
  const hasNoWorkload = (grant: Grant): boolean => !workloads.some((workload) => isHeldBy(grant, workload));
  const standalone = standalonePods(read, [...serving, ...able].filter(hasNoWorkload));
  const fitting = (leases ?? []).filter(({ metadata }) => fitsLease(hints, metadata.name));
  const leaders = new Map(fitting.map((lease) => [lease, leaderOf(lease, workloads)]));
  const byNamespace = read.once('grants by namespace', () =>
    Map.groupBy(grants, ({ holder }) => (holder.kind === 'ServiceAccount' ? holder.namespace : '')),
  );

  const candidates = read.each([...workloads, ...standalone], (workload) => {
    const own = (byNamespace.get(workload.namespace) ?? []).filter((grant) => isHeldBy(grant, workload));
    return consider(
      read,
      hints,
      workload,
      own,
      fitting.find((lease) => leaders.get(lease) === workload),
    );
  });
  return {
    candidates: candidates.filter((candidate) => candidate !== undefined),
    externalUsers: read.track(() =>
      read.filter(
        serving,
        (grant) => grant.holder.kind !== 'ServiceAccount' || (hasNoWorkload(grant) && hasTokenInUse(read, grant)),
      ),
    ),
    externalLeases: fitting.filter((lease) => leaders.get(lease) === undefined),
  };
}

const fitsLease = ({ entry, words, namedManagers, isOwnGroup }: Hints, name: string): boolean =>
  entry?.owner.leases?.includes(name) === true ||
  (name.includes('.') && isOwnGroup(name)) ||
  [...words, ...namedManagers].some((word) => mentions(name, word) && !name.startsWith('kube-'));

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
