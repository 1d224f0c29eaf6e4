import { deleteReleaseCommand, helmCommand } from '../analyzers/helm/commands.ts';
import { listReleases } from '../analyzers/helm/releases.ts';
import type { Context, Selection } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE, statusLabelOf } from '../helm/records.ts';
import { label, referenceTo } from '../k8s/resource.ts';
import { isNamespaceTerminating } from '../snapshot/lookups.ts';
import { Reader } from '../snapshot/reader.ts';
import { endsInDeletion, uidsDeletedBy, type Wait, type Write } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';

const MOST_RELEASES = 5;

/** Says that Helm's records remain when steps delete objects of a release. It costs no request if they delete none. */
export function recordsLeftBy(
  read: Reader,
  context: Context,
  selection: Selection | undefined,
  steps: readonly (Write | Wait)[],
): Notice[] {
  if (selection?.of === 'release-teardown') return [];
  const annotations = steps.flatMap((step) =>
    step.kind === 'write' && endsInDeletion(step) ? [step.seen?.metadata.annotations ?? {}] : [],
  );
  const named = uniqueBy(
    annotations.filter((each) => each[RELEASE_NAME] && each[RELEASE_NAMESPACE]),
    (each) => `${each[RELEASE_NAMESPACE] ?? ''}/${each[RELEASE_NAME] ?? ''}`,
  );
  const deleted = new Set(named.length > 0 ? uidsDeletedBy(steps) : []);
  const releases = read.optional(() =>
    read.flatMap(named.slice(0, MOST_RELEASES), ({ [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace = '' }) =>
      isNamespaceTerminating(read, namespace)
        ? []
        : listReleases(read, context, namespace).releases.filter(
            ({ metadata }) => metadata.name === name && !deleted.has(metadata.uid),
          ),
    ),
  );
  return releases
    .filter((release) => statusLabelOf(release) !== 'uninstalled')
    .map((release): Notice => {
      const notice = { code: 'helm-record-remains', affected: [referenceTo(release)] };
      const command = deleteReleaseCommand(context, release);
      if (statusLabelOf(release) !== 'uninstalling')
        return {
          ...notice,
          summary: `Helm's record of ${label(release)} remains. So helm list still shows the release, and its next upgrade creates the deleted objects again.`,
          advice: [{ text: 'To delete the whole release, with all of its other objects', command }],
        };
      return {
        ...notice,
        summary: `Helm's record of ${label(release)} remains, and still says uninstalling. Until it is gone, Helm cannot install the release again.`,
        advice: [
          { text: 'To finish the uninstall', command },
          { text: 'Or run the uninstall once more', command: helmCommand(context, release, 'uninstall') },
        ],
      };
    });
}
