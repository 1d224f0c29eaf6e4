// What a release's own records can have that blocks an upgrade.
import { unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about } from '../../findings/live.ts';
import { revisionOfRecord, statusLabelOf } from '../../helm/records.ts';
import { isCustomGroup } from '../../k8s/builtin-types.ts';
import { typeOfKind } from '../../k8s/discovery.ts';
import { NOT_COLLECTED } from '../../k8s/failure.ts';
import { apiVersionOf, groupOf, kubectlArguments, label, referenceTo } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { listOf, uniqueBy } from '../../text/words.ts';
import { helmCommand } from './commands.ts';
import { lastDeployed, type ReleaseState } from './releases.ts';

export function damagedRecord(context: Context, { release, revision, record }: ReleaseState): Finding | undefined {
  if (!record?.damage) return undefined;
  const { newest, records } = release;
  const loss = records.length > 1 ? `Helm then forgets revision ${revision}` : 'Helm then forgets the release';
  return about(release, 'helm-record-damaged', {
    subject: referenceTo(newest),
    summary: `The record of revision ${revision} of ${label(release)} cannot be read: its payload ${record.damage}.`,
    evidence: [`Its label says ${statusLabelOf(release)}. The plugin does not change a record that it cannot read.`],
    advice: [
      { text: 'To see whether Helm can read it', command: helmCommand(context, release, 'history') },
      {
        text: `If Helm cannot, restore the record from a backup, or delete it. ${loss}, and its objects stay. This command saves a copy first`,
        command: unstick(context, 'delete', ...kubectlArguments(newest)),
      },
    ],
  });
}

/** Before an upgrade, Helm looks up every object of the last deployed manifest by its exact API version. */
export function removedApi(read: Reader, context: Context, state: ReleaseState): Finding | undefined {
  const { release, status } = state;
  if (!state.payload || status.startsWith('uninstall')) return undefined;
  const current = lastDeployed(release) ?? release.newest;
  const found = read.helmRecord(current);
  const { types, failed, isPartial } = read.discovery();
  if (isPartial) return void read.couldNotSee('the list of API types', NOT_COLLECTED);
  const served = read.once('served kinds', () => new Set(types.map((type) => `${apiVersionOf(type)} ${type.kind}`)));
  const removed = (found.ok ? (found.value.payload?.objects ?? []) : []).filter(
    ({ apiVersion, kind }) =>
      !served.has(`${apiVersion} ${kind}`) && !failed.some((each) => apiVersionOf(each) === apiVersion),
  );
  if (removed.length === 0) return undefined;
  const kinds = uniqueBy(removed, ({ apiVersion, kind }) => `${apiVersion} ${kind}`);
  const evidence = kinds.slice(0, 5).map(({ apiVersion, kind, name }) => {
    const other = typeOfKind(read.discovery(), groupOf(apiVersion), kind);
    const now = other ? ` The cluster serves this kind as ${apiVersionOf(other)}.` : '';
    return `Revision ${revisionOfRecord(current)} has ${kind.toLowerCase()}/${name} as ${apiVersion}.${now}`;
  });
  const { custom = [], builtIn = [] } = Object.groupBy(kinds, ({ apiVersion }) =>
    isCustomGroup(groupOf(apiVersion)) ? 'custom' : 'builtIn',
  );
  const rewrite = {
    text: 'The Helm plugin helm-mapkubeapis rewrites the stored manifest. Install it, and run it. Then upgrade to a chart that uses the current API',
    command: helmCommand(context, release, 'mapkubeapis'),
  };
  return about(release, 'helm-removed-api', {
    summary: `Helm cannot upgrade ${label(release)}, because its stored manifest names an API that the cluster does not serve.`,
    evidence,
    advice: [
      ...(builtIn.length > 0 ? [rewrite] : []),
      ...(custom.length > 0
        ? [
            {
              text: `Install the CRD of ${listOf(custom.map(({ kind, apiVersion }) => `${kind} (${apiVersion})`))} again, or make it serve that version, until the upgrade is done.`,
            },
          ]
        : []),
    ],
  });
}
