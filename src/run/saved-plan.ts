import { isDeepStrictEqual } from 'node:util';
import { CODES, traitsOf, type Traits } from '../findings/codes.ts';
import type { Assessment } from '../findings/diagnosis.ts';
import { hasRecordName } from '../helm/records.ts';
import { MAKE_A_NEW_PLAN, type SavedPlan } from '../journal/saved-plan.ts';
import { CRDS, isCustomGroup } from '../k8s/builtin-types.ts';
import { CommandError, isNotFound, isUnserved, type Failure } from '../k8s/failure.ts';
import { fieldAt, parseJson, textAt } from '../k8s/objects.ts';
import { isEviction } from '../k8s/request.ts';
import { addressOf, label, labelsOf, objectPath, referenceTo, type Item } from '../k8s/resource.ts';
import { getObject } from '../kube/read.ts';
import { simulate } from '../plan/simulate.ts';
import { maskBody } from '../snapshot/display.ts';
import { isNudge } from '../steps/change.ts';
import { notableIn } from '../steps/impact.ts';
import { isOnLabels } from '../steps/marks.ts';
import { consentKey, flatten, writesIn, type Action, type SimulatedWrite } from '../steps/step.ts';
import type { Session } from './session.ts';

type SavedStep = SavedPlan['steps'][number];
type SavedRequest = NonNullable<SavedStep['request']>;

const refuse = (problem: string): CommandError => new CommandError(`the plan is refused: ${problem}`, MAKE_A_NEW_PLAN);

/** A cluster restored from a backup has the same UIDs, so the server address must match too. */
export async function checkCluster(session: Session, { cluster: saved }: SavedPlan): Promise<void> {
  const here = await session.cluster();
  if (saved.server === here.server && (!saved.id || !here.id || saved.id === here.id)) return;
  const there = `${saved.server} (context ${saved.context})`;
  const where = saved.server === here.server ? 'an earlier cluster at the same address' : there;
  throw new CommandError(
    `the plan is for another cluster: ${where}. Context ${here.context} points to ${here.server}`,
    "Nothing was changed. Choose the plan's cluster with --context.",
  );
}

/**
 * A request from the file is never sent. It must equal a request that the rules plan now, at the same risk, and that
 * one is shown and sent. So a damaged, edited or outdated file cannot cause a write of its own.
 */
export async function coveredBy(session: Session, saved: SavedPlan, fresh: Assessment): Promise<Set<string>> {
  requireSameTargets(saved, fresh);
  requireSameVerdicts(saved, fresh);
  requireNodesStillLost(saved, fresh);
  requireSameRevision(saved, fresh);
  const current = Map.groupBy(
    simulate(fresh.plan).filter((step) => step.kind === 'write'),
    ({ request }) => `${request.method} ${request.path}`,
  );
  const covered = new Set<string>();
  const unmatched: [SavedStep, SavedRequest][] = [];
  for (const step of saved.steps) {
    const { request } = step;
    if (!request) continue;
    const peers = current.get(`${request.method} ${request.path}`) ?? [];
    const nudges = isNudge(request.body);
    const matches = peers.filter((peer) => (nudges ? peer.change.op === 'nudge' : isSame(step, request, peer)));
    for (const match of matches) covered.add(consentKey(match));
    if (matches.length === 0 && !nudges) unmatched.push([step, request]);
  }
  await Promise.all(unmatched.map(([step, request]) => requireFinished(session, step, request, fresh)));
  requirePairs(fresh.plan, covered);
  requireSameImpact(saved, fresh, covered);
  return covered;
}

export const notInSavedPlan = (losses: readonly Item[]): CommandError =>
  new CommandError(
    `the plan is refused: it would now also delete ${labelsOf(losses)}, which it did not list`,
    'That step was not sent. Make a new plan with: kubectl unstick diff ... -o json',
  );

/** A plan from v0.1.0 lists no impact. Its user sees the impact when the plan is shown again. */
function requireSameImpact({ steps }: SavedPlan, fresh: Assessment, covered: ReadonlySet<string>): void {
  if (steps.every(({ impact }) => !impact)) return;
  const listed = new Set(
    steps
      .flatMap(({ target, impact }) => [target, ...(impact?.deletes ?? []), ...(impact?.volumes ?? [])])
      .map(({ uid }) => uid),
  );
  const losses = flatten(fresh.plan)
    .filter((step) => step.kind === 'wait' || covered.has(consentKey(step)))
    .flatMap(({ impact }) => notableIn(impact))
    .filter(({ metadata }) => !listed.has(metadata.uid));
  if (losses.length > 0) throw notInSavedPlan(losses);
}

const uidsWritten = ({ steps }: SavedPlan): Set<string | undefined> =>
  new Set(steps.filter(({ request }) => request).map(({ target }) => target.uid));

/** A plan may have no write to its target, and so no UID test for it. The target's UID is compared here. */
function requireSameTargets(saved: SavedPlan, { results }: Assessment): void {
  const key = ({ kind, namespace, name }: SavedStep['target']): string => `${kind}/${namespace ?? ''}/${name}`;
  const uids = new Map(saved.steps.map(({ target }) => [key(target), target.uid]));
  for (const { target } of results)
    if (target.uid !== undefined && (uids.get(key(referenceTo(target))) ?? target.uid) !== target.uid)
      throw refuse(`${label(target)} has been re-created since the plan was made`);
}

/** The objects of a release keep their UIDs in an upgrade, so only its newest record shows that there was one. */
function requireSameRevision(saved: SavedPlan, fresh: Assessment): void {
  if (saved.invocation.selection.of !== 'release-teardown') return;
  const newest = writesIn(fresh.plan).findLast(({ seen }) => hasRecordName(seen))?.address;
  const hasRecords = saved.steps.some(({ target }) => hasRecordName({ metadata: target }));
  if (newest && hasRecords && !uidsWritten(saved).has(newest.uid))
    throw refuse(`it does not delete ${label(newest)}, so Helm has probably written that revision since`);
}

/** The user agreed to a forced delete because the node was not Ready. If it has recovered, the pod may be running. */
function requireNodesStillLost(saved: SavedPlan, fresh: Assessment): void {
  const traits: Record<string, Traits | undefined> = CODES;
  const before = new Map(
    saved.causes.flatMap(({ code, affected }) =>
      affected.map(({ uid }) => [uid, traits[code]?.kubelet] as const).filter(([, kubelet]) => kubelet),
    ),
  );
  const written = uidsWritten(saved);
  const running = fresh.causes.flatMap((cause) => (traitsOf(cause).kubelet === 'running' ? cause.affected : []));
  const pod = [
    ...running.map(addressOf).filter(({ uid }) => (before.get(uid) ?? 'running') !== 'running'),
    // A node can be Ready again while its network plugin is still down.
    ...writesIn(fresh.plan).flatMap(({ address, isOnReadyNode }) =>
      isOnReadyNode && before.get(address.uid) === 'lost' ? address : [],
    ),
  ].find(({ uid }) => written.has(uid));
  if (pod) throw refuse(`the node of ${label(pod)} has come back`);
}

/** With --force, the request is the same whether the controller is gone or back. So the verdicts are compared too. */
function requireSameVerdicts(saved: SavedPlan, fresh: Assessment): void {
  const written = uidsWritten(saved);
  const before = new Map(
    saved.causes.flatMap(({ verdict, finalizers = [], affected }) =>
      affected.flatMap(({ uid }) => finalizers.map((finalizer) => [`${uid ?? ''} ${finalizer}`, verdict] as const)),
    ),
  );
  for (const { code, verdict, finalizers = [], affected, summary } of fresh.causes) {
    if (verdict !== 'working' && verdict !== 'stopped' && !traitsOf({ code }).hasRunningController) continue;
    const isBack = (uid: string): boolean =>
      finalizers.some((finalizer) => ![undefined, 'working', verdict].includes(before.get(`${uid} ${finalizer}`)));
    const item = affected.find(({ metadata: { uid } }) => written.has(uid) && isBack(uid));
    if (item) throw refuse(`a controller may have come back for ${label(item)}. ${summary}`);
  }
}

function isSame({ risk, target, strands }: SavedStep, request: SavedRequest, peer: SimulatedWrite): boolean {
  // The body for /finalize is the whole namespace, whose status keeps changing. Only the stable fields are compared.
  const stableFields = (body: unknown): unknown =>
    request.method === 'PUT'
      ? [fieldAt(body, 'metadata', 'uid'), fieldAt(body, 'metadata', 'finalizers'), fieldAt(body, 'spec')]
      : Array.isArray(body)
        ? maskBody(body).filter((each) => peer.change.op !== 'set' || !isOnLabels(textAt(each, 'path')))
        : maskBody(body);
  const { name, namespace, kind } = referenceTo(peer.address);
  const isSameTarget =
    target.name === name && target.namespace === namespace && target.kind === kind && target.uid === peer.address.uid;
  const listed = new Set(strands?.map(({ uid }) => uid));
  return (
    isSameTarget &&
    (peer.strands ?? []).every(({ uid }) => listed.has(uid)) &&
    risk === peer.risk &&
    isDeepStrictEqual(stableFields(request.body), stableFields(parseJson(JSON.stringify(peer.request.body))))
  );
}

/** A custom resource is deleted with its CRD, and then the server no longer knows its path. */
async function hasLostItsType({ client, signal }: Session, path: string, failure: Failure): Promise<boolean> {
  const [, group = '', plural = ''] = /^\/apis\/([^/]+)\/.*\/([^/]+)\/[^/]+$/.exec(path) ?? [];
  if (!isUnserved(failure) || !isCustomGroup(group)) return false;
  const crd = objectPath({ type: CRDS, name: `${plural}.${group}` });
  const definition = await getObject(client, crd, 'metadata', signal);
  return !definition.ok && isNotFound(definition.failure);
}

/** A saved step that the rules no longer plan is harmless only if its object no longer exists. */
async function requireFinished(
  session: Session,
  { target }: SavedStep,
  request: SavedRequest,
  fresh: Assessment,
): Promise<void> {
  const name = `/${encodeURIComponent(target.name)}`;
  const isCreation = request.method === 'POST' && !isEviction(request);
  const path = isCreation ? request.path + name : request.path.replace(/\/(finalize|eviction)$/, '');
  if (!path.endsWith(name)) throw refuse(`it is damaged: the request for ${label(target)} goes to ${request.path}`);
  const live = await getObject(session.client, path, 'metadata', session.signal);
  if (!live.ok) {
    if (isNotFound(live.failure) || (await hasLostItsType(session, path, live.failure))) return;
    throw refuse(`${label(target)} cannot be read: ${live.failure.message}`);
  }
  const isTemporaryChange =
    /^(APIService|\w+WebhookConfiguration)$/.test(target.kind) || JSON.stringify(request.body).includes('"/spec/');
  if (fresh.results.length === 0 && isTemporaryChange) return;
  if (target.uid !== undefined && live.value.metadata.uid !== target.uid)
    throw refuse(`${label(target)} has been re-created since the plan was made`);
  const alive = fresh.causes.find(
    ({ verdict, affected }) =>
      verdict && verdict !== 'gone' && affected.some(({ metadata }) => metadata.uid === target.uid),
  );
  if (alive) throw refuse(`a controller may have come back for ${label(target)}. ${alive.summary}`);
  throw refuse(`${label(target)} has changed since the plan was made, or its step has been edited`);
}

function requirePairs(actions: readonly Action[], covered: ReadonlySet<string>): void {
  for (const action of actions) {
    if (action.kind !== 'temporary') continue;
    if (covered.has(consentKey(action.apply)) !== covered.has(consentKey(action.restore)))
      throw refuse(`it is damaged: the change to ${label(action.apply.address)} and its revert must both be in it`);
    requirePairs(action.inner, covered);
  }
}
