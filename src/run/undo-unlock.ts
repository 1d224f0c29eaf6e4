import { listReleases } from '../analyzers/helm/releases.ts';
import { statusWrite } from '../analyzers/helm/unlock.ts';
import type { Context } from '../findings/context.ts';
import { revisionOfRecord, statusLabelOf } from '../helm/records.ts';
import { label, type Address } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import type { ReleaseStatus } from '../steps/release-status.ts';
import type { Write } from '../steps/step.ts';
import { cannotRead } from '../targets/named.ts';

/** Why an unlock is not undone, or the write that undoes it. `why` follows the name of the record. */
export function undoUnlock(
  read: Reader,
  context: Context,
  address: Address,
  { from, to }: ReleaseStatus,
): { code: string; why: string } | Write {
  const { releases, failure } = read.optional(() => listReleases(read, context, address.namespace));
  const release = releases.find(({ records }) => records.some(({ metadata }) => metadata.uid === address.uid));
  if (!release && failure) throw cannotRead(context, label(address), failure);
  const movedOn = (what: string): { code: string; why: string } => ({
    code: 'cannot-undo',
    why: `is not changed, because ${what} since that run`,
  });
  if (!release) return movedOn('it has been deleted');
  if (release.metadata.uid !== address.uid) return movedOn(`Helm has written revision ${revisionOfRecord(release)}`);
  const found = read.helmRecord(release.newest);
  if (!found.ok) throw cannotRead(context, label(address), found.failure);
  const { payload, metadata, damage = '' } = found.value;
  if (!payload) return { code: 'cannot-undo', why: `is not changed, because its payload ${damage}` };
  if (payload.status === from.payload) return { code: 'undo-not-needed', why: 'is as it was before that run' };
  if (payload.status !== to.payload || statusLabelOf(found.value) !== to.label)
    return movedOn(`its status has become ${payload.status}`);
  return statusWrite(
    { type: address.type, metadata },
    { from: to, to: from },
    {
      risk: 'safe',
      action: `Mark {} as ${from.payload} again`,
      consequence: 'Helm then refuses every upgrade of this release again.',
    },
  );
}
