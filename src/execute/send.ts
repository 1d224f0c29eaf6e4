import { setTimeout as sleep } from 'node:timers/promises';
import type { Journal, Role } from '../journal/journal.ts';
import type { Client } from '../kube/client.ts';
import { getObject } from '../kube/read.ts';
import { isDone, requestFor } from '../model/change.ts';
import type { WebhookConfiguration } from '../model/exemption.ts';
import { failedWebhook, isConversionFailure, isDenial, isNotFound, isStale, messageOf } from '../model/failure.ts';
import { FIELD_MANAGER, fieldAt, isMarked, type KubeObject } from '../model/objects.ts';
import { isTemporary } from '../model/recreation.ts';
import { objectPath, type Address } from '../model/resource.ts';
import type { Result } from '../model/snapshot.ts';
import type { Sent, Write } from '../model/step.ts';

const ATTEMPTS = 6;

export interface Sender {
  readonly client: Client;
  readonly journal: Journal;
  /** Once it has fired, only restores are sent. */
  readonly signal: AbortSignal;
  /** Why a temporary namespace must stay, if it holds anything but these UIDs. */
  readonly newcomers: (namespace: string, known: readonly string[]) => Promise<string | undefined>;
}

/** The object with that UID, or undefined if it is gone or has been replaced. */
export async function readLive(
  client: Client,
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
 * Reads the object, saves it, and sends the change computed from that read. After a conflict or a lost reply it
 * reads again, so a write that has landed is never repeated. It never throws once a request may have landed.
 */
export async function send(sender: Sender, write: Write, role: Role = {}): Promise<Sent> {
  const { client, journal } = sender;
  let state: Omit<Sent, 'status'> = {};
  const finish = (status: Sent['status'], detail?: string): Sent => {
    if (state.entry)
      journal.result(state.entry, status === 'failed' && state.mayHaveLanded ? 'unknown' : status, detail);
    return { ...state, status, detail, failure: status === 'failed' ? state.failure : undefined };
  };
  const stop = role.isRestore ? undefined : sender.signal;
  try {
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      if (attempt > 1) await sleep(25 * 2 ** attempt * Math.random());
      const live = await readLive(client, write.address, state.mayHaveLanded ? undefined : stop);
      if (!live.ok) {
        state = { ...state, failure: live.failure };
        break;
      }
      const object = live.value;
      if (isDone(write.change, object))
        return state.mayHaveLanded ? finish('done') : finish('skipped', object ? 'already so' : 'already gone');
      const objection = await objectionTo(sender, write, object, role);
      if (objection) return finish(objection.status, objection.why);
      if (!state.entry) {
        const stranded = await readAll(client, write.strands ?? []);
        if (!stranded.ok) return finish('failed', `what it strands could not be saved: ${stranded.failure.message}`);
        const saving = journal.intend(write, [...(object ? [object] : []), ...stranded.value], role);
        // The way back was journalled with the way there, and a full disk must not keep a detour open.
        state = { ...state, entry: await (role.isRestore ? saving.catch(() => undefined) : saving) };
      }

      const request = requestFor(write.change, write.address, object);
      const reply = await client.call<KubeObject>({ ...request, repeatable: false, stop });
      state = { ...state, request };
      if (reply.ok) {
        const undone = request.method === 'PATCH' && write.change.op !== 'nudge' && !isDone(write.change, reply.value);
        return undone
          ? finish('failed', 'the server accepted the patch, and something took its effect out again')
          : finish('done');
      }
      const { failure } = reply;
      const uncertain =
        failure.code === 0 ||
        (failure.code >= 500 && !failedWebhook(failure) && !isDenial(failure) && !isConversionFailure(failure));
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

async function readAll(client: Client, addresses: readonly Address[]): Promise<Result<KubeObject[]>> {
  const results = await Promise.all(addresses.map((address) => readLive(client, address)));
  return (
    results.find((result) => !result.ok) ?? {
      ok: true,
      value: results.flatMap((result) => (result.ok ? (result.value ?? []) : [])),
    }
  );
}

/** The last checks, against the object as it is this moment. */
async function objectionTo(
  sender: Sender,
  { change, address, onlyHolding }: Write,
  object: KubeObject | undefined,
  role: Role,
): Promise<{ status: 'skipped' | 'failed'; why: string } | undefined> {
  if (!object) return undefined;
  switch (change.op) {
    case 'remove-finalizer':
    case 'remove-spec-finalizer':
    case 'finalize':
      return isMarked(object) ? undefined : { status: 'failed', why: 'it is not marked for deletion' };
    case 'set': {
      const owners = (object.metadata.managedFields ?? []).filter(({ fieldsV1 }) =>
        fieldAt(fieldsV1, ...change.field.map((part) => `f:${part}`)),
      );
      const takenOver = role.isRestore && owners.length > 0 && !owners.some(({ manager }) => manager === FIELD_MANAGER);
      const value = fieldAt(object, ...change.field);
      if (value === change.from && !takenOver) return undefined;
      return {
        status: role.isRestore ? 'skipped' : 'failed',
        why: `someone else has set ${change.field.join('.')} to ${JSON.stringify(value)}`,
      };
    }
    case 'exempt':
      return (object as WebhookConfiguration).webhooks?.some(({ name }) => name === change.webhook)
        ? undefined
        : { status: 'skipped', why: 'the webhook is gone' };
    case 'delete': {
      if (!onlyHolding) return undefined;
      if (!isTemporary(object)) return { status: 'skipped', why: 'it is no longer marked as temporary' };
      const why = await sender.newcomers(address.name, onlyHolding);
      return why === undefined ? undefined : { status: 'failed', why };
    }
    case 'create':
    case 'nudge':
    case 'unexempt':
      return undefined;
  }
}
