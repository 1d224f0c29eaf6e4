import { explainRelease, helmCommand } from '../analyzers/helm/commands.ts';
import { entryLabel, isDeleteEvent, skippedHooks, type LiveHook } from '../analyzers/helm/hooks.ts';
import { belongsTo } from '../analyzers/helm/objects.ts';
import { operationOf } from '../analyzers/helm/operation.ts';
import { ownedSentence, ownerOfRelease } from '../analyzers/helm/owner.ts';
import { lastDeployed, stateOf } from '../analyzers/helm/releases.ts';
import { kubectl, unstick } from '../findings/commands.ts';
import type { Context, Manifest, ManifestSelection, ReleaseTeardownSelection } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { Advice, Observation } from '../findings/finding.ts';
import {
  isPending,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  revisionOfRecord,
  statusLabelOf,
  type HookEntry,
  type Payload,
  type Release,
} from '../helm/records.ts';
import { isKind, NAMESPACES } from '../k8s/builtin-types.ts';
import { CommandError } from '../k8s/failure.ts';
import { kubectlArguments, label, labelsOf, referenceTo, type Address, type Item } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import { cannotRead } from '../targets/named.ts';
import { listOf, unique } from '../text/words.ts';
import { findMembers } from './members.ts';

/** What `delete helm` learns from the records in its first round. Later rounds cannot, because they delete the records. */
export interface ReleaseScope {
  readonly release: Release;
  readonly selection: ManifestSelection;
  /** Why the teardown needs --force. */
  readonly objections: readonly Observation[];
  readonly notices: readonly Notice[];
}

/** A failed upgrade leaves objects of the revisions before it. More than this many are not read. */
const MOST_REVISIONS = 10;

function payloadOf(read: Reader, context: Context, record: Item): Payload {
  const found = read.helmRecord(record);
  if (!found.ok) throw cannotRead(context, label(record), found.failure);
  const { payload, damage = 'has a manifest that cannot be parsed' } = found.value;
  if (payload && !payload.isIncomplete) return payload;
  throw new CommandError(
    `the objects of the release are not known, because the payload of ${label(record)} ${damage}`,
    `Nothing was deleted. Delete the objects with their manifests, and the record with: ${unstick(context, 'delete', ...kubectlArguments(record))}`,
  );
}

/** The entries of the newest manifest, and of those since the last one that was deployed. */
function manifestsOf(read: Reader, context: Context, release: Release): Manifest[] {
  const { records, newest } = release;
  if (payloadOf(read, context, newest).status === 'uninstalled') return [];
  const deployed = lastDeployed(release);
  const since = records.slice(deployed ? records.indexOf(deployed) : 0).slice(-MOST_REVISIONS);
  const applied = unique([
    ...since.filter((each) => each === newest || statusLabelOf(each) !== 'superseded'),
    deployed ?? newest,
  ]);
  return read.flatMap(applied, (record) =>
    payloadOf(read, context, record).objects.map(({ apiVersion, kind, name, namespace, keep }) => {
      return { apiVersion, kind, name, namespace, keep, source: `revision ${revisionOfRecord(record)}` };
    }),
  );
}

function hookObjection(
  context: Context,
  release: Release,
  skipped: readonly HookEntry[],
  running?: LiveHook,
): Observation {
  const names = listOf(
    skipped.map((each) => entryLabel(each, isDeleteEvent)),
    10,
  );
  return {
    code: 'helm-hook-skipped',
    groupKey: release.metadata.uid,
    subject: referenceTo(release),
    affected: [release],
    state: 'blocked',
    summary: `The plugin runs no hooks, so it skips ${names}. Such a hook may make a backup, or clean up outside the cluster.`,
    advice: running
      ? [explainRelease(context, release)]
      : [{ text: 'To run the hooks, uninstall with Helm', command: helmCommand(context, release, 'uninstall') }],
  };
}

export function scopeOfRelease(
  read: Reader,
  context: Context,
  given: ReleaseTeardownSelection,
  release: Release,
): ReleaseScope {
  const { name, namespace, words, includeForeign } = given;
  const common = {
    of: 'manifests',
    title: label(release),
    words,
    namespace,
    isNamespaceGiven: false,
    includeForeign,
    isRelease: true,
  } as const;
  const [all, payload] = [manifestsOf(read, context, release), payloadOf(read, context, release.newest)];
  const state = stateOf(read, context, release);
  const [{ live }, operation] = read.all(
    () => findMembers(read, { ...common, manifests: all }),
    () => operationOf(read, context, state),
  );
  const foreign = live.filter((item) => !belongsTo(item, name, payload.namespace));
  const home = live.filter((item) => isKind(item, NAMESPACES.kind) && item.metadata.name === namespace);
  const left = [...foreign, ...home];
  const isLeft = (entry: Manifest): boolean =>
    left.some(
      ({ type, metadata }) =>
        type.kind === entry.kind &&
        metadata.name === entry.name &&
        (metadata.namespace ?? entry.namespace) === entry.namespace,
    );
  const skipped = skippedHooks(payload, operation.hooks);
  const owner = ownerOfRelease(read, context, release, live);
  const hooks = operation.hooks.map(({ workload }) => workload.item);
  const warn = (code: string, summary: string, items: readonly (Item | Address)[], ...advice: Advice[]): Notice[] =>
    items.length > 0 ? [{ code, level: 'warning', summary, affected: items.map(referenceTo), advice }] : [];
  const running = `Revision ${state.revision} is ${state.status}, and Helm may create objects again while they are deleted. ${operation.doubt ?? ''}`;
  return {
    release,
    selection: { ...common, manifests: all.filter((entry) => !isLeft(entry)) },
    objections: [
      ...(skipped.length > 0 ? [hookObjection(context, release, skipped, operation.runningHook)] : []),
      ...(isPending(state.status) && operation.doubt
        ? [
            {
              code: 'helm-pending',
              groupKey: release.metadata.uid,
              subject: referenceTo(release),
              affected: [release],
              state: 'blocked',
              summary: running,
            } as const,
          ]
        : []),
    ],
    notices: [
      ...warn(
        'kept',
        `Keeping ${labelsOf(foreign)}: the manifest names ${foreign.length > 1 ? 'them' : 'it'}, but the annotations ${RELEASE_NAME} and ${RELEASE_NAMESPACE} do not name this release.`,
        foreign,
      ),
      ...warn('kept', `Keeping ${labelsOf(home)}: it holds the records of the release.`, home),
      ...(owner
        ? warn(
            'tracked',
            `${ownedSentence(owner)} It may install the release again. Delete that object instead, or suspend it first.`,
            [owner],
          )
        : []),
      ...warn(
        'helm-hooks-left',
        `As with helm uninstall, the objects of hooks are left behind: ${labelsOf(hooks, 5, namespace)}.`,
        hooks,
        ...hooks.slice(0, 3).map((item) => ({
          text: 'To stop and delete such a hook',
          command: kubectl(context, 'delete', ...kubectlArguments(item)),
        })),
      ),
    ],
  };
}
