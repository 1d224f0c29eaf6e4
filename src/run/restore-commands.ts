import { kubectl, unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { Advice } from '../findings/finding.ts';
import type { JournalEntry, PastRun } from '../findings/history.ts';
import { CRDS, isCustomGroup, isKind, NAMESPACES, VOLUMES } from '../k8s/builtin-types.ts';
import { isTerminating, type KubeObject } from '../k8s/objects.ts';
import { groupOf, labelsOf, referenceTo, slashArguments, typeName } from '../k8s/resource.ts';
import type { DetailReader, Reader } from '../snapshot/reader.ts';
import { count, listOf, unique, uniqueBy } from '../text/words.ts';

const NAMED_COPIES = 10;

export type CopyOf = (entry: JournalEntry) => KubeObject | undefined;

interface Backup {
  readonly entry: JournalEntry;
  readonly file: string;
  readonly copy?: KubeObject;
}

/** `kubectl apply` copies the object into an annotation, and annotations are limited to 256 KiB in total. */
const isTooLargeToApply = (copy: KubeObject | undefined): boolean =>
  Buffer.byteLength(JSON.stringify([copy, copy?.metadata.annotations])) > 200_000;

/**
 * Namespaces and CRDs come first. A teardown deleted the dependents first, so the rest is in reverse order. Webhooks
 * come last, because they would refuse the other objects until their backend runs.
 */
function inOrderOfCreation(entries: readonly JournalEntry[]): JournalEntry[] {
  const turnOf = ({ address }: JournalEntry): number =>
    isKind(address, NAMESPACES.kind, CRDS.kind) ? 0 : address.type.group === 'admissionregistration.k8s.io' ? 2 : 1;
  return entries.toReversed().sort((a, b) => turnOf(a) - turnOf(b));
}

/** Says what cannot be undone, with the commands that create the objects again. They work in the order given. */
export function cannotUndo(
  read: Reader,
  context: Context,
  { run }: PastRun,
  all: readonly JournalEntry[],
  copyOf: CopyOf,
): Notice[] {
  if (all.length === 0) return [];
  // Only the first backup of an object has all of its finalizers.
  const entries = inOrderOfCreation(
    uniqueBy(all, ({ n, address, change }) => (change.op === 'finalize' ? n : (address.uid ?? n))),
  );
  const files = entries.flatMap((entry) => entry.copies.map((file) => ({ entry, file })));
  const backups = files
    .slice(0, NAMED_COPIES)
    .map(({ entry, file }) => ({ entry, file, copy: copyOf({ ...entry, copies: [file] }) }));
  const lacking = lackingTypes(read, backups);
  const usable = backups.filter((backup) => !lacking.includes(backup));
  const advice = [
    ...read.explain((detail) => namespaceCommands(read, detail, context, usable)),
    ...usable.flatMap((backup) => commandsFor(context, backup)),
    ...(lacking.length > 0
      ? [
          {
            text: `The cluster no longer serves ${listOf(unique(lacking.map(({ copy }) => copy?.kind ?? '')))}. Install that CRD, and run this again.`,
          },
        ]
      : []),
    ...(files.length > usable.length
      ? [{ text: `To list all ${count(files.length, 'backup')}`, command: unstick(context, 'history', run) }]
      : []),
  ];
  const addresses = uniqueBy(entries, ({ n, address }) => address.uid ?? n).map(({ address }) => address);
  const summary = `A deletion cannot be undone, and a removed finalizer cannot be added back: ${labelsOf(addresses, NAMED_COPIES)}. These commands create new objects from the backups, with the same finalizers. If the owner of an object is gone, first remove metadata.ownerReferences from its backup.`;
  return [{ code: 'cannot-undo', summary, affected: addresses.map(referenceTo), advice }];
}

/** The backups of custom resources whose CRD is gone, and has no backup among these. */
function lackingTypes(read: Reader, backups: readonly Backup[]): Backup[] {
  const served = new Set(read.discovery().types.map(({ group, kind }) => `${group}/${kind}`));
  const restored = new Set(
    backups.filter(({ entry }) => isKind(entry.address, CRDS.kind)).map(({ entry }) => entry.address.name),
  );
  return backups.filter(({ entry, copy }) => {
    const group = groupOf(copy?.apiVersion ?? '');
    return (
      isCustomGroup(group) && !served.has(`${group}/${copy?.kind ?? ''}`) && !restored.has(typeName(entry.address.type))
    );
  });
}

/** A fix does not delete the namespace itself, so the namespace has no backup. */
function namespaceCommands(read: Reader, detail: DetailReader, context: Context, backups: readonly Backup[]): Advice[] {
  const restored = backups.filter(({ copy }) => copy?.kind === NAMESPACES.kind).map(({ copy }) => copy?.metadata.name);
  const names = unique(backups.flatMap(({ copy }) => copy?.metadata.namespace ?? []));
  return read.flatMap(names, (name): Advice[] => {
    const address = { type: NAMESPACES, name };
    const live = detail.get(address);
    if (live && !isTerminating(live)) return [];
    const wait = {
      text: 'Wait until the old namespace is gone',
      command: kubectl(context, 'wait', '--for=delete', ...slashArguments(address), '--timeout=5m'),
    };
    const create = { text: 'Create the namespace first', command: kubectl(context, 'create', 'namespace', name) };
    return [...(live ? [wait] : []), ...(restored.includes(name) ? [] : [create])];
  });
}

function commandsFor(context: Context, { entry: { address }, file, copy }: Backup): Advice[] {
  const text = isKind(address, VOLUMES.kind)
    ? 'First remove spec.claimRef.uid from this backup. Otherwise the volume becomes Released at once, and the reclaim policy Delete destroys its data'
    : 'To create a new object from the backup';
  const create = { text, command: kubectl(context, isTooLargeToApply(copy) ? 'create' : 'apply', '-f', file) };
  const wait = { text, command: kubectl(context, 'wait', '--for=condition=Established', ...slashArguments(address)) };
  return isKind(address, CRDS.kind) ? [create, wait] : [create];
}
