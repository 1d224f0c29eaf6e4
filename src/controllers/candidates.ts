import type { V1Pod } from '@kubernetes/client-node';
import { PODS, SECRETS } from '../model/builtin-types.ts';
import type { Look } from '../model/look.ts';
import { isMarked, type Stored } from '../model/objects.ts';
import { TOKEN_OWNER } from '../model/secrets.ts';
import { uniqueBy } from '../model/words.ts';
import { cluesOf, type Clues, type Question } from './clues.ts';
import { heldLeases, holderOf, type Lease } from './leases.ts';
import { mentions } from './names.ts';
import { allGrants, allowsUpdate, isHeldBy, reaches, type Grant } from './rights.ts';
import { consider, type Candidate } from './ties.ts';
import { allWorkloads, workloadOf, type Workload } from './workloads.ts';

const RECENT_DAYS = 2 * 86_400_000;

export interface Search {
  readonly candidates: readonly Candidate[];
  /** Users, groups and accounts with a token in use, which have the rights that a controller of this finalizer would have. */
  readonly outsiders: readonly Grant[];
  /** Leases that fit the finalizer, held by no workload that we can see. */
  readonly strayLeases: readonly Lease[];
  readonly complete: boolean;
}

export function search(look: Look, question: Question): Search {
  const clues = cluesOf(question);
  const [{ workloads, complete: allSeen }, { grants, complete: allRead }, leases] = look.all(
    () => allWorkloads(look),
    () => allGrants(look),
    () => heldLeases(look),
  );
  const { item, isOwnGroup } = clues;
  const serving = grants.filter(
    (grant) =>
      reaches(grant, item) &&
      grant.writes.some((group) => isOwnGroup(group) || (clues.isAnonymous && group === item.type.group)),
  );
  // Broad rights nominate nobody, but a pod that has them may still be tied by its name. Kubernetes' own run no pod.
  const able = grants.filter((grant) => !grant.role.includes('/system:') && allowsUpdate(grant, item));
  const isSpare = (grant: Grant): boolean => !workloads.some((workload) => isHeldBy(grant, workload));
  const loose = loosePods(look, [...serving, ...able].filter(isSpare));
  const fitting = (leases ?? []).filter(({ metadata }) => fitsLease(clues, metadata.name));
  const leaders = new Map(fitting.map((lease) => [lease, holderOf(lease, workloads)]));
  const byNamespace = look.once('grants by namespace', () =>
    Map.groupBy(grants, ({ holder }) => (holder.kind === 'ServiceAccount' ? holder.namespace : '')),
  );

  const candidates = look.each([...workloads, ...loose.workloads], (workload) => {
    const own = (byNamespace.get(workload.namespace) ?? []).filter((grant) => isHeldBy(grant, workload));
    return consider(
      look,
      clues,
      workload,
      own,
      fitting.find((lease) => leaders.get(lease) === workload),
    );
  });
  return {
    candidates: candidates.filter((candidate) => candidate !== undefined),
    outsiders: look
      .each(serving, (grant) =>
        grant.holder.kind !== 'ServiceAccount' || (isSpare(grant) && hasTokenInUse(look, grant)) ? [grant] : [],
      )
      .flat(),
    strayLeases: fitting.filter((lease) => leaders.get(lease) === undefined),
    complete: allSeen && allRead && leases !== undefined && loose.complete,
  };
}

const fitsLease = ({ entry, words, namedManagers, isOwnGroup }: Clues, name: string): boolean =>
  entry?.owner.leases?.includes(name) === true ||
  (name.includes('.') && isOwnGroup(name)) ||
  [...words, ...namedManagers].some((word) => mentions(name, word) && !name.startsWith('kube-'));

/** A controller in another cluster logs in with an account's long-lived token. The server notes the day of its last use. */
function hasTokenInUse(look: Look, { holder }: Grant): boolean {
  if (holder.kind !== 'ServiceAccount') return false;
  const fields = 'type=kubernetes.io/service-account-token';
  return look
    .glance(SECRETS, { namespace: holder.namespace, form: 'metadata', fields })
    .some(
      ({ metadata: { annotations, labels } }) =>
        annotations?.[TOKEN_OWNER] === holder.name &&
        look.now - Date.parse(labels?.['kubernetes.io/legacy-token-last-used'] ?? '') < RECENT_DAYS,
    );
}

/** Pods that use a service account which no Deployment, StatefulSet or DaemonSet does: bare, or run by something else. */
function loosePods(look: Look, grants: readonly Grant[]): { workloads: Workload[]; complete: boolean } {
  const facts = look.each(grants, ({ holder }) => {
    if (holder.kind !== 'ServiceAccount' || holder.name === undefined) return undefined;
    return look.list<Stored<V1Pod>>(PODS, {
      namespace: holder.namespace,
      fields: `spec.serviceAccountName=${holder.name}`,
    });
  });
  const pods = facts
    .flatMap((fact) => (fact?.ok ? fact.value : []))
    .filter((pod) => !isMarked(pod) && !['Succeeded', 'Failed'].includes(pod.status?.phase ?? ''));
  return {
    workloads: uniqueBy(pods, ({ metadata }) => metadata.uid).map((pod) => workloadOf(PODS, pod, pod.spec)),
    complete: facts.every((fact) => fact?.ok !== false),
  };
}
