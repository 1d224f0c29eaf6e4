import type { Timings } from '../findings/timings.ts';
import type { Journal, WritePurpose } from '../journal/journal.ts';
import {
  failedWebhook,
  isBudgetRefusal,
  isConversionFailure,
  isDenial,
  isNotFound,
  isStale,
  messageOf,
  type Result,
} from '../k8s/failure.ts';
import { fieldAt, isSetByOthers, isTerminating, type KubeObject } from '../k8s/objects.ts';
import { objectPath, type Address } from '../k8s/resource.ts';
import type { Api } from '../kube/api.ts';
import { getObject } from '../kube/read.ts';
import { isDone, requestFor, showsChange } from '../steps/change.ts';
import { changedField } from '../steps/edit.ts';
import type { WebhookConfiguration } from '../steps/exemption.ts';
import { isTemporary } from '../steps/recreation.ts';
import type { Sent, Write } from '../steps/step.ts';

const ATTEMPTS = 6;

export interface Sender {
  readonly client: Api;
  readonly journal: Journal;
  readonly timings: Timings;
  /** After this signal, only reverts are sent. */
  readonly signal: AbortSignal;
  /** Why a temporary namespace must not be deleted, if it contains other objects than these UIDs. */
  readonly reasonToKeep: (namespace: string, known: readonly string[]) => Promise<string | undefined>;
}

/** The object with that UID, or undefined if it is gone or has been replaced. */
export async function readLive(
  client: Api,
  address: Address,
  signal?: AbortSignal,
): Promise<Result<KubeObject | undefined>> {
  const result = await getObject(client, objectPath(address), 'whole', signal);
  if (!result.ok) return isNotFound(result.failure) ? { ok: true, value: undefined } : result;
  return {
    ok: true,
    value: address.uid === undefined || result.value.metadata.uid === address.uid ? result.value : undefined,
  };
}

/**
 * Reads the object, saves a backup, and sends the change that is computed from that read. After a conflict or a lost
 * reply it reads again, so an applied write is never repeated. It never throws after a request may have been applied.
 */
export async function send(sender: Sender, write: Write, purpose: WritePurpose = {}): Promise<Sent> {
  const { client, journal, timings } = sender;
  let state: Omit<Sent, 'status'> = {};
  const finish = (status: Sent['status'], detail?: string): Sent => {
    if (state.entry)
      journal.result(state.entry, status === 'failed' && state.mayHaveLanded ? 'unknown' : status, detail);
    return { ...state, status, detail, failure: status === 'failed' ? state.failure : undefined };
  };
  const stop = purpose.isRestore ? undefined : sender.signal;
  try {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      if (attempt > 1) await client.clock.sleep(timings.retryPause * 2 ** attempt * Math.random());
      const live = await readLive(client, write.address, state.mayHaveLanded ? undefined : stop);
      if (!live.ok) {
        state = { ...state, failure: live.failure };
        break;
      }
      const object = live.value;
      if (isDone(write.change, object))
        return state.mayHaveLanded ? finish('done') : finish('skipped', object ? 'already done' : 'already deleted');
      const objection = await objectionTo(sender, write, object, purpose);
      if (objection) return finish(objection.status, objection.why);
      if (!state.entry) {
        const orphans = await readAll(client, write.strands ?? []);
        if (!orphans.ok)
          return finish('failed', `the objects that it leaves in etcd could not be saved: ${orphans.failure.message}`);
        const saving = journal.intend(write, [...(object ? [object] : []), ...orphans.value], purpose);
        // The revert was recorded together with its change. A full disk must not prevent it.
        state = { ...state, entry: await (purpose.isRestore ? saving.catch(() => undefined) : saving) };
      }

      const request = requestFor(write.change, write.address, object);
      const reply = await client.call<KubeObject>({ ...request, repeatable: false, stop });
      state = { ...state, request };
      if (reply.ok) {
        if (request.method !== 'PATCH' || showsChange(write.change, reply.value)) return finish('done');
        return finish('failed', 'the server accepted the patch, but the returned object does not have the change');
      }
      const { failure } = reply;
      const uncertain =
        failure.code === 0 ||
        (failure.code >= 500 &&
          !failedWebhook(failure) &&
          !isDenial(failure) &&
          !isConversionFailure(failure) &&
          !isBudgetRefusal(failure));
      state = { ...state, failure, mayHaveLanded: state.mayHaveLanded || uncertain };
      if (uncertain ? write.change.op === 'nudge' : !isStale(failure)) break;
    }
  } catch (error) {
    const why = stop?.aborted ? 'interrupted' : messageOf(error);
    if (state.mayHaveLanded) return finish('failed', why);
    finish('skipped', why);
    throw error;
  }
  return finish('failed', state.failure?.message);
}

async function readAll(client: Api, addresses: readonly Address[]): Promise<Result<KubeObject[]>> {
  const results = await Promise.all(addresses.map((address) => readLive(client, address)));
  const value = results.flatMap((result) => (result.ok ? (result.value ?? []) : []));
  return results.find((result) => !result.ok) ?? { ok: true, value };
}

/** The last checks before a write, on the object that was just read. */
async function objectionTo(
  sender: Sender,
  { change, address, onlyHolding }: Write,
  object: KubeObject | undefined,
  purpose: WritePurpose,
): Promise<{ status: 'skipped' | 'failed'; why: string } | undefined> {
  if (!object) return undefined;
  switch (change.op) {
    case 'remove-finalizer':
    case 'remove-spec-finalizer':
    case 'finalize':
      return isTerminating(object) ? undefined : { status: 'failed', why: 'it is not being deleted' };
    case 'set': {
      const takenOver = purpose.isRestore && isSetByOthers(object, change.field);
      const value = fieldAt(object, ...change.field);
      if (value === change.from && !takenOver) return undefined;
      const why = `someone else has set ${change.field.join('.')} to ${JSON.stringify(value)}`;
      return { status: purpose.isRestore ? 'skipped' : 'failed', why };
    }
    case 'edit': {
      const field = changedField(change, object);
      return field ? { status: 'failed', why: `someone else has changed ${field}` } : undefined;
    }
    case 'release-status':
      return object.metadata.resourceVersion === change.resourceVersion
        ? undefined
        : { status: 'failed', why: 'Helm or someone else has just changed the record' };
    case 'exempt':
      return (object as WebhookConfiguration).webhooks?.some(({ name }) => name === change.webhook)
        ? undefined
        : { status: 'skipped', why: 'the webhook is gone' };
    case 'delete': {
      if (!onlyHolding) return undefined;
      if (!isTemporary(object))
        return { status: 'skipped', why: 'it no longer has the label of a temporary namespace' };
      const why = await sender.reasonToKeep(address.name, onlyHolding);
      return why === undefined ? undefined : { status: 'failed', why };
    }
    case 'create':
    case 'evict':
    case 'nudge':
    case 'unmark':
    case 'unexempt':
      return undefined;
  }
}
