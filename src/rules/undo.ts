import { isNamespaceGoing } from '../controllers/workloads.ts';
import { API_SERVICES, CLAIMS, CRDS, NAMESPACES, VOLUMES } from '../model/builtin-types.ts';
import { gather, type Cause, type Findings, type Notice } from '../model/cause.ts';
import { kubectl, unstick } from '../model/commands.ts';
import type { Context } from '../model/context.ts';
import type { Entry, PastRun } from '../model/history.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, isMarked, textAt, type KubeObject } from '../model/objects.ts';
import { recreation } from '../model/recreation.ts';
import { label, referenceTo, sameType } from '../model/resource.ts';
import type { Write } from '../model/step.ts';
import { count, listOf, uniqueBy } from '../model/words.ts';
import { checkedAlone } from './deletion/admission.ts';
import { cannotRead } from './deletion/targets.ts';
import { lone } from './deletion/trace.ts';

const NAMED_COPIES = 10;

/** `kubectl apply` repeats the object in an annotation, and those may hold 256 KiB in all. */
const isTooLargeToApply = (copy: KubeObject | undefined): boolean =>
  Buffer.byteLength(JSON.stringify([copy, copy?.metadata.annotations])) > 200_000;

/** What can be put back of a past run without overwriting a later change. Detours are put back by then. */
export function undo(
  look: Look,
  context: Context,
  past: PastRun,
  copyOf: (entry: Entry) => KubeObject | undefined,
): Findings {
  const lasting = past.entries.filter(
    ({ status, wayBack, isRestore, change }) =>
      ['done', 'unknown'].includes(status) && !wayBack && !isRestore && change.op !== 'nudge',
  );
  const isReversible = ({ change, address }: Entry): boolean =>
    change.op === 'set' || (change.op === 'delete' && sameType(address.type, API_SERVICES));
  const reversible = look.each(lasting.filter(isReversible), (entry) =>
    reverse(look, context, past, entry, copyOf(entry)),
  );
  return gather([
    ...reversible,
    {
      traces: [],
      notices: beyondUndo(
        context,
        past,
        lasting.filter((entry) => !isReversible(entry)),
        copyOf,
      ),
    },
  ]);
}

function reverse(
  look: Look,
  context: Context,
  past: PastRun,
  { address, change, summary }: Entry,
  copy: KubeObject | undefined,
): Findings {
  const note = (code: string, text: string): Findings => ({
    traces: [],
    notices: [{ code, summary: `${label(address)} ${text}.`, affected: [referenceTo(address)] }],
  });
  const fact = look.get(address, { optional: true });
  if (!fact.ok) throw cannotRead(context, label(address), fact.failure);
  const live = fact.value;
  const cause: Cause = {
    code: 'undo',
    identity: label(address),
    summary: `Run ${past.run} did this: ${summary}.`,
    subject: referenceTo(address),
    evidence: [],
    affected: [],
    advice: [],
    stance: 'fix',
    remedy: [],
  };
  const plan = (write: Omit<Write, 'kind' | 'stage'>): Findings => {
    const advice = [
      {
        text: `${write.consequence ?? ''} To do it all the same`,
        command: unstick(context, 'undo', past.run, '--force'),
      },
    ];
    const refused = write.risk === 'forced' && !context.options.force;
    return lone(
      address,
      `${label(address)} can be put back.`,
      refused
        ? { ...cause, stance: 'stop', advice }
        : { ...cause, remedy: checkedAlone(look, context, [{ kind: 'write', stage: 'remove', ...write }]) },
      `${label(address)} is as it was before that run.`,
    );
  };
  if (change.op !== 'set') {
    if (live) return note('undo-not-needed', 'exists, and is left as it is');
    if (!copy) return note('cannot-undo', 'cannot be put back: its saved copy is missing');
    const consequence = 'While it does not answer, no namespace can finish deleting.';
    return plan({
      risk: 'safe',
      address: { ...address, uid: undefined },
      change: { op: 'create', object: recreation(address.type, copy) },
      action: 'Create {} again',
      consequence,
    });
  }
  if (!live || live.metadata.uid !== address.uid)
    return note('cannot-undo', 'cannot be put back: it is gone, or has been replaced');
  const value = fieldAt(live, ...change.field);
  if (value === change.from)
    return note('undo-not-needed', `has ${change.field.join('.')} at ${change.from}, as before that run`);
  if (value !== change.to)
    return note(
      'cannot-undo',
      `is left as it is: someone has since set ${change.field.join('.')} to ${JSON.stringify(value)}`,
    );
  const write = {
    address,
    change: { ...change, from: change.to, to: change.from },
    action: `Set {} back to ${change.from}`,
    seen: live,
  };
  if (change.to !== 'Retain' || isStillClaimed(look, live)) return plan({ ...write, risk: 'safe' });
  return plan({ ...write, risk: 'forced', consequence: 'Its claim is gone or going, so this destroys its data.' });
}

function isStillClaimed(look: Look, volume: KubeObject): boolean {
  const [namespace, name = '', uid] = ['namespace', 'name', 'uid'].map((field) =>
    textAt(volume, 'spec', 'claimRef', field),
  );
  if (textAt(volume, 'status', 'phase') !== 'Bound' || namespace === undefined) return false;
  const claim = look.peek({ type: CLAIMS, namespace, name });
  return claim !== undefined && claim.metadata.uid === uid && !isMarked(claim) && !isNamespaceGoing(look, namespace);
}

/** What others are made in comes first. A teardown deleted the rest with dependents first, so that order is reversed. */
function inOrderOfCreation(entries: readonly Entry[]): Entry[] {
  const isContainer = ({ address: { type } }: Entry): boolean => sameType(type, NAMESPACES) || sameType(type, CRDS);
  return [...entries.filter(isContainer), ...entries.filter((entry) => !isContainer(entry)).reverse()];
}

function beyondUndo(
  context: Context,
  { run }: PastRun,
  all: readonly Entry[],
  copyOf: (entry: Entry) => KubeObject | undefined,
): Notice[] {
  if (all.length === 0) return [];
  // An object's first copy is the one with all of its finalizers.
  const entries = inOrderOfCreation(
    uniqueBy(all, ({ n, address, change }) => (change.op === 'finalize' ? n : (address.uid ?? n))),
  );
  const copies = entries.flatMap((entry) => entry.copies.map((file) => ({ entry, file })));
  const more =
    copies.length > NAMED_COPIES
      ? [{ text: `To list all ${count(copies.length, 'copy', 'copies')}`, command: unstick(context, 'history', run) }]
      : [];
  const advice = copies.slice(0, NAMED_COPIES).map(({ entry, file }) => ({
    text: sameType(entry.address.type, VOLUMES)
      ? "First take spec.claimRef.uid out of this volume's copy. With it the volume is Released at once, and the policy Delete destroys its data"
      : 'To make a new object from its saved copy',
    command: kubectl(context, isTooLargeToApply(copyOf({ ...entry, copies: [file] })) ? 'create' : 'apply', '-f', file),
  }));
  const addresses = uniqueBy(entries, ({ n, address }) => address.uid ?? n).map(({ address }) => address);
  return [
    {
      code: 'cannot-undo',
      summary: `A deletion cannot be undone, and no finalizer can be put back: ${listOf(
        addresses.map((address) => label(address)),
        NAMED_COPIES,
      )}. A copy needs its namespace, its type and its owners to exist, and brings its finalizers with it.`,
      affected: addresses.map(referenceTo),
      advice: [...advice, ...more],
    },
  ];
}
