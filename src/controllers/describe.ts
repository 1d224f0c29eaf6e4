import { LEASES } from '../k8s/builtin-types.ts';
import { lapsesAt, type Lease } from '../k8s/leases.ts';
import { label, typeName } from '../k8s/resource.ts';
import { capital, duration, listOf } from '../text/words.ts';
import { isAtLeast } from './access.ts';
import { authorsOf, MANAGED_BY, type Question } from './hints.ts';
import type { Candidate } from './matching.ts';
import { managersOf } from './names.ts';
import type { Grant } from './rights.ts';
import type { Health } from './workloads.ts';

export function describeOrigin(question: Question): string[] {
  const { finalizer, item } = question;
  const [managers, authors] = [managersOf(item, finalizer), authorsOf(question)];
  const who = listOf(managers.map((manager) => `"${manager}"`));
  if (managers.length === 0) return [];
  return [`${finalizer} was added by ${authors.length > 0 ? who : `a manifest or a command (${who})`}.`];
}

/** Why a workload is taken for the controller, and how it is doing. */
export function describeCandidate({ item, entry }: Question, candidate: Candidate, health: Health): string {
  const { workload, signs, access, cameWithCrd, mayFinish, verbs, doubt } = candidate;
  const type = typeName(item.type);
  const hasRole = access.role !== undefined && (isAtLeast(access.level, 'user') || !signs.isCatalogued);
  const right =
    access.level === 'controller' ? `has a controller's permissions on ${type}` : `may write ${access.group ?? type}`;
  const reasons = [
    signs.isCatalogued && `is named like ${entry?.owner.name ?? ''}`,
    hasRole && `${right} through ${access.role}`,
    !signs.isCatalogued && signs.manager && `is named like the field manager "${signs.manager}"`,
    signs.isLabelled && `is named by the object's ${MANAGED_BY} label`,
    signs.lease && `${signs.lease.lapsedFor ? 'last held' : 'holds'} lease/${signs.lease.lease.metadata.name}`,
    cameWithCrd && 'was installed together with the CRD',
    !signs.isCatalogued && !signs.manager && signs.word && `has "${signs.word}" in its name`,
  ].filter((each) => typeof each === 'string');
  const why =
    reasons.slice(0, 3).join(', and ') ||
    (access.namesStatus ? `may write the status of ${type}` : `may write ${type}`);
  const where = item.metadata.namespace ? ` in ${item.metadata.namespace}` : '';
  const denied = verbs.length > 1 ? `neither ${verbs.join(' nor ')}` : `not ${verbs.join('')}`;
  const rights =
    mayFinish === false ? `, and its service account ${workload.serviceAccount} may ${denied} ${type}${where}` : '';
  return `${label(workload.item)} ${why}. It ${health.detail}${rights}.${doubt ? ` ${doubt}.` : ''}`;
}

export const describeLease = (lease: Lease, now: number): string =>
  `${label({ type: LEASES, metadata: lease.metadata })} is held by "${lease.spec?.holderIdentity ?? ''}", which is not a workload in this cluster. ` +
  `Unless it is renewed, it expires in ${duration(Math.max(lapsesAt(lease) - now, 1000))}.`;

export const describeUser = ({ holder, role }: Grant): string =>
  `${capital(holder.kind)} "${holder.name ?? ''}" ${holder.kind === 'ServiceAccount' ? 'has a long-lived token in use, and ' : ''}is bound to ${role}. It may be a controller outside the cluster.`;
