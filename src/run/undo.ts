import { checkedAlone } from '../admission/check-steps.ts';
import { kubectl } from '../findings/commands.ts';
import { FIX_KINDS, type Context } from '../findings/context.ts';
import { gather, onlyNotice, singleCause, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import type { JournalEntry, PastRun } from '../findings/history.ts';
import { runRule } from '../findings/rule.ts';
import { API_SERVICES, CLAIMS, NODES } from '../k8s/builtin-types.ts';
import { fieldAt, isTerminating, textAt, type KubeObject } from '../k8s/objects.ts';
import { label, labelsOf, referenceTo, sameType } from '../k8s/resource.ts';
import { gate } from '../plan/gate.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { changedField, isEdited, reversed } from '../steps/edit.ts';
import { recreation } from '../steps/recreation.ts';
import type { Write } from '../steps/step.ts';
import { cannotRead } from '../targets/named.ts';
import { listOf } from '../text/words.ts';
import { cannotUndo, type CopyOf } from './restore-commands.ts';
import { undoUnlock } from './undo-unlock.ts';

/** Plans to revert a past run, without overwriting later changes. `Recovery` adds the reverts of its temporary changes. */
export function undo(read: Reader, context: Context, past: PastRun, copyOf: CopyOf): Diagnosis {
  const lasting = past.entries.filter(
    ({ status, wayBack, isRestore, change }) =>
      ['done', 'unknown'].includes(status) && !wayBack && !isRestore && change.op !== 'nudge',
  );
  // A teardown also deletes webhook configurations. Without their backend, they must not come back.
  const isFix =
    !past.command.startsWith('delete') && lasting.every(({ address }) => FIX_KINDS.remove.includes(address.type.kind));
  const isReversible = ({ change, address }: JournalEntry): boolean =>
    ['set', 'edit', 'release-status'].includes(change.op) ||
    (change.op === 'delete' &&
      (sameType(address.type, API_SERVICES) || (isFix && FIX_KINDS.remove.includes(address.type.kind))));
  const reverts = read.each(lasting.filter(isReversible), (each) => reverse(read, context, past, each, copyOf(each)));
  const { permanent = [], replaced = [] } = Object.groupBy(
    lasting.filter((entry) => !isReversible(entry)),
    // Only a pod without a controller is worth creating again.
    (entry) =>
      entry.change.op === 'evict' && copyOf(entry)?.metadata.ownerReferences?.length ? 'replaced' : 'permanent',
  );
  // A later diagnosis of the same run finds its own reverts done, which is no news.
  const isLater = Object.keys(context.progress).length > 0;
  const news = reverts.map(({ results, notices }) => ({
    results,
    notices: notices.filter(({ code }) => !isLater || code !== 'undo-not-needed'),
  }));
  return gather([
    ...news,
    {
      notices: [
        ...notMovedBack(context, lasting, replaced, copyOf),
        ...cannotUndo(read, context, past, permanent, copyOf),
      ],
    },
  ]);
}

function notMovedBack(
  context: Context,
  all: readonly JournalEntry[],
  evictions: readonly JournalEntry[],
  copyOf: CopyOf,
): Notice[] {
  const [first] = evictions;
  if (!first) return [];
  const pods = evictions.map(({ address }) => address);
  const summary = `An eviction cannot be undone: ${labelsOf(pods)}. The pods that replace them stay where they are.`;
  const node = all.some(({ address }) => sameType(address.type, NODES))
    ? undefined
    : textAt(copyOf(first), 'spec', 'nodeName');
  const text = 'The node was already cordoned before that run, so undo leaves it so. To uncordon it';
  const advice = node ? [{ text, command: kubectl(context, 'uncordon', node) }] : [];
  return [{ code: 'cannot-undo', summary, affected: pods.map(referenceTo), advice }];
}

function reverse(
  read: Reader,
  context: Context,
  past: PastRun,
  { address, change, summary }: JournalEntry,
  copy: KubeObject | undefined,
): Diagnosis {
  const note = (code: string, text: string): Diagnosis =>
    onlyNotice({ code, summary: `${label(address)} ${text}.`, affected: [referenceTo(address)] });
  const plan = (write: Omit<Write, 'kind' | 'stage'>): Diagnosis => {
    const steps = checkedAlone(read, context, [{ kind: 'write', stage: 'remove', ...write }]);
    const decision =
      write.risk === 'forced'
        ? ({ state: 'blocked', forcedSteps: { offer: `${write.consequence ?? ''} To do it anyway`, steps } } as const)
        : ({ state: 'fixable', steps } as const);
    const name = label(address);
    const cause = { code: 'undo', groupKey: name, subject: referenceTo(address), affected: [] } as const;
    const found = runRule(read, () => [{ ...cause, summary: `Run ${past.run} did this: ${summary}.`, ...decision }]);
    const gated = found.map((each) => gate({ ...context, words: ['undo', past.run] }, address, each));
    const success = `${name} is as it was before that run.`;
    return gather(gated.map((each) => singleCause(address, `${name} can be restored.`, each, success)));
  };
  if (change.op === 'release-status') {
    const back = undoUnlock(read, context, address, change);
    return 'why' in back ? note(back.code, back.why) : plan(back);
  }
  const stored = read.get(address);
  if (!stored.ok) throw cannotRead(context, label(address), stored.failure);
  const live = stored.value;
  if (change.op !== 'set' && change.op !== 'edit') {
    if (live) return note('undo-not-needed', 'exists again, so it is not changed');
    if (!copy) return note('cannot-undo', 'cannot be restored, because its backup is missing');
    const consequence = sameType(address.type, API_SERVICES)
      ? 'If this API does not answer, no namespace can finish deleting.'
      : 'While its webhooks do not answer, the API server rejects the requests that they should check.';
    const create = { op: 'create', object: recreation(address.type, copy) } as const;
    const action = 'Create {} again';
    const risk = sameType(address.type, API_SERVICES) ? 'safe' : 'lossy';
    return plan({ risk, address: { ...address, uid: undefined }, change: create, action, consequence });
  }
  if (!live || live.metadata.uid !== address.uid)
    return note('cannot-undo', 'cannot be restored, because it was deleted or re-created');
  if (change.op === 'edit') {
    const back = reversed(change);
    if (isEdited(back, live)) return note('undo-not-needed', 'is as it was before that run');
    const changed = changedField(back, live);
    if (changed) return note('cannot-undo', `is not changed, because ${changed} has been changed since that run`);
    if (sameType(address.type, NODES))
      return plan({
        risk: 'safe',
        address,
        change: back,
        action: 'Uncordon {}',
        consequence: 'It gets new pods again.',
        seen: live,
      });
    const action = `Set ${listOf(back.fields.map(({ field }) => field.join('.')))} of {} back`;
    const hasPods = fieldAt(live, 'spec', 'template') !== undefined && back.fields[0]?.field[1] !== 'paused';
    const consequence = `The problem that the earlier run fixed may come back.${hasPods ? ' Running pods may be stopped or replaced.' : ''}`;
    return plan({ risk: hasPods ? 'lossy' : 'safe', address, change: back, action, consequence, seen: live });
  }
  const value = fieldAt(live, ...change.field);
  const field = change.field.join('.');
  if (value === change.from) return note('undo-not-needed', `has ${field} at ${change.from}, as before that run`);
  if (value !== change.to)
    return note('cannot-undo', `is not changed, because someone has since set ${field} to ${JSON.stringify(value)}`);
  const back = { ...change, from: change.to, to: change.from };
  const write = { address, change: back, action: `Set {} back to ${change.from}`, seen: live };
  if (change.to !== 'Retain' || isStillClaimed(read, live)) return plan({ ...write, risk: 'safe' });
  return plan({
    ...write,
    risk: 'forced',
    consequence:
      "The volume's claim is deleted, is Terminating, or could not be read. Without a claim, this destroys its data.",
  });
}

function isStillClaimed(read: Reader, volume: KubeObject): boolean {
  const [namespace, name = '', uid] = ['namespace', 'name', 'uid'].map((field) =>
    textAt(volume, 'spec', 'claimRef', field),
  );
  if (textAt(volume, 'status', 'phase') !== 'Bound' || namespace === undefined) return false;
  const claim = read.get({ type: CLAIMS, namespace, name });
  if (!claim.ok || !claim.value || claim.value.metadata.uid !== uid) return false;
  return !isTerminating(claim.value) && isNamespaceTerminating(read, namespace) === false;
}
