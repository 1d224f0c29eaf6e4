import { isDeepStrictEqual } from 'node:util';
import { MAKE_A_NEW_PLAN, type SavedPlan } from '../journal/saved-plan.ts';
import { getObject } from '../kube/read.ts';
import { CRDS, isCustomGroup } from '../model/builtin-types.ts';
import type { Assessment } from '../model/cause.ts';
import { isNudge } from '../model/change.ts';
import { CommandError, isNotFound, isUnserved, type Failure } from '../model/failure.ts';
import { fieldAt, parseJson } from '../model/objects.ts';
import { label, objectPath, referenceTo } from '../model/resource.ts';
import { consentKey, type Action, type Rehearsed } from '../model/step.ts';
import { rehearse } from '../plan/rehearse.ts';
import type { Session } from './session.ts';

type SavedStep = SavedPlan['steps'][number];
type SavedRequest = NonNullable<SavedStep['request']>;

const refuse = (problem: string): CommandError => new CommandError(`the plan is refused: ${problem}`, MAKE_A_NEW_PLAN);

/** A restored backup has the original's UIDs, so the address must match as well. */
export async function checkCluster(session: Session, { cluster: saved }: SavedPlan): Promise<void> {
  const here = await session.cluster();
  if (saved.server === here.server && (!saved.id || !here.id || saved.id === here.id)) return;
  const where =
    saved.server === here.server
      ? 'an earlier cluster at the same address'
      : `${saved.server} (context ${saved.context})`;
  throw new CommandError(
    `the plan is for another cluster, ${where}, and context ${here.context} is ${here.server}`,
    'Nothing was changed. Choose its cluster with --context.',
  );
}

/**
 * A saved request is never sent as it stands. It must equal one that the rules would send today, at the same
 * risk, and that one is shown and sent. So a damaged, edited or stale file cannot cause a write of its own.
 */
export async function coveredBy(session: Session, saved: SavedPlan, fresh: Assessment): Promise<Set<string>> {
  requireSameTargets(saved, fresh);
  requireSameVerdicts(saved, fresh);
  requireNodesStillLost(saved, fresh);
  const current = Map.groupBy(
    rehearse(fresh.plan).filter((step) => step.kind === 'write'),
    ({ request }) => `${request.method} ${request.path}`,
  );
  const covered = new Set<string>();
  const unmatched: [SavedStep, SavedRequest][] = [];
  for (const step of saved.steps) {
    const { request } = step;
    if (!request) continue;
    const peers = current.get(`${request.method} ${request.path}`) ?? [];
    const nudges = isNudge(request.body);
    const twins = peers.filter((peer) => (nudges ? peer.change.op === 'nudge' : isSame(step, request, peer)));
    for (const twin of twins) covered.add(consentKey(twin));
    if (twins.length === 0 && !nudges) unmatched.push([step, request]);
  }
  await Promise.all(unmatched.map(([step, request]) => requireFinished(session, step, request, fresh)));
  requirePairs(fresh.plan, covered);
  return covered;
}

const uidsWritten = ({ steps }: SavedPlan): Set<string | undefined> =>
  new Set(steps.filter(({ request }) => request).map(({ target }) => target.uid));

/** Some plans write nothing to their target, which would show that it is another object by now. */
function requireSameTargets(saved: SavedPlan, { traces }: Assessment): void {
  const place = ({ kind, namespace, name }: SavedStep['target']): string => `${kind}/${namespace ?? ''}/${name}`;
  const uids = new Map(saved.steps.map(({ target }) => [place(target), target.uid]));
  for (const { target } of traces)
    if (target.uid !== undefined && (uids.get(place(referenceTo(target))) ?? target.uid) !== target.uid)
      throw refuse(`${label(target)} has been replaced since it was made`);
}

/** A forced delete was agreed to because the machine was off. With its kubelet back, the pod may be running. */
function requireNodesStillLost(saved: SavedPlan, fresh: Assessment): void {
  const lost = new Set(
    saved.causes.flatMap(({ code, affected }) => (code === 'node-lost' ? affected.map(({ uid }) => uid) : [])),
  );
  const written = uidsWritten(saved);
  const pod = fresh.causes
    .flatMap(({ code, affected }) => (code === 'pod-not-stopping' || code === 'pod-stopping' ? affected : []))
    .find(({ metadata: { uid } }) => lost.has(uid) && written.has(uid));
  if (pod) throw refuse(`the node of ${label(pod)} has come back`);
}

/** With --force the request is the same whether its controller is gone or back, so the verdicts are compared too. */
function requireSameVerdicts(saved: SavedPlan, fresh: Assessment): void {
  const written = uidsWritten(saved);
  const before = new Map(
    saved.causes.flatMap(({ verdict, finalizers = [], affected }) =>
      affected.flatMap(({ uid }) => finalizers.map((finalizer) => [`${uid ?? ''} ${finalizer}`, verdict] as const)),
    ),
  );
  for (const { verdict, finalizers = [], affected, summary } of fresh.causes) {
    if (verdict !== 'working' && verdict !== 'stopped') continue;
    const isBack = (uid: string): boolean =>
      finalizers.some((finalizer) => ![undefined, 'working', verdict].includes(before.get(`${uid} ${finalizer}`)));
    const item = affected.find(({ metadata: { uid } }) => written.has(uid) && isBack(uid));
    if (item) throw refuse(`a controller may have come back for ${label(item)}. ${summary}`);
  }
}

function isSame({ risk, target, strands }: SavedStep, request: SavedRequest, peer: Rehearsed): boolean {
  // The body for /finalize is the whole namespace, whose status moves on by itself.
  const essence = (body: unknown): unknown =>
    request.method === 'PUT'
      ? [fieldAt(body, 'metadata', 'uid'), fieldAt(body, 'metadata', 'finalizers'), fieldAt(body, 'spec')]
      : body;
  const { name, namespace, kind } = referenceTo(peer.address);
  const isSameTarget =
    target.name === name && target.namespace === namespace && target.kind === kind && target.uid === peer.address.uid;
  const listed = new Set(strands?.map(({ uid }) => uid));
  return (
    isSameTarget &&
    (peer.strands ?? []).every(({ uid }) => listed.has(uid)) &&
    risk === peer.risk &&
    isDeepStrictEqual(essence(request.body), essence(parseJson(JSON.stringify(peer.request.body))))
  );
}

/** A custom object goes with its CRD, and the server then no longer knows its path. */
async function hasLostItsType({ client, signal }: Session, path: string, failure: Failure): Promise<boolean> {
  const [, group = '', plural = ''] = /^\/apis\/([^/]+)\/.*\/([^/]+)\/[^/]+$/.exec(path) ?? [];
  if (!isUnserved(failure) || !isCustomGroup(group)) return false;
  const definition = await getObject(
    client,
    objectPath({ type: CRDS, name: `${plural}.${group}` }),
    'metadata',
    signal,
  );
  return !definition.ok && isNotFound(definition.failure);
}

/** A step that the rules would no longer send is harmless only if its object has gone. */
async function requireFinished(
  session: Session,
  { target }: SavedStep,
  request: SavedRequest,
  fresh: Assessment,
): Promise<void> {
  const path =
    request.method === 'POST'
      ? `${request.path}/${encodeURIComponent(target.name)}`
      : request.path.replace(/\/finalize$/, '');
  if (!path.endsWith(`/${encodeURIComponent(target.name)}`))
    throw refuse(`it is damaged: the request for ${label(target)} goes to ${request.path}`);
  const live = await getObject(session.client, path, 'metadata', session.signal);
  if (!live.ok) {
    if (isNotFound(live.failure) || (await hasLostItsType(session, path, live.failure))) return;
    throw refuse(`${label(target)} cannot be read: ${live.failure.message}`);
  }
  const isDetour =
    /^(APIService|\w+WebhookConfiguration)$/.test(target.kind) || JSON.stringify(request.body).includes('"/spec/');
  if (fresh.traces.length === 0 && isDetour) return;
  if (target.uid !== undefined && live.value.metadata.uid !== target.uid)
    throw refuse(`${label(target)} has been replaced since it was made`);
  const alive = fresh.causes.find(
    ({ verdict, affected }) =>
      verdict && verdict !== 'gone' && affected.some(({ metadata }) => metadata.uid === target.uid),
  );
  if (alive) throw refuse(`a controller may have come back for ${label(target)}. ${alive.summary}`);
  throw refuse(`${label(target)} has changed since it was made, or its step has been edited`);
}

function requirePairs(actions: readonly Action[], covered: ReadonlySet<string>): void {
  for (const action of actions) {
    if (action.kind !== 'detour') continue;
    if (covered.has(consentKey(action.apply)) !== covered.has(consentKey(action.restore)))
      throw refuse(
        `it is damaged: the change to ${label(action.apply.address)} and its way back do not stand together`,
      );
    requirePairs(action.inner, covered);
  }
}
