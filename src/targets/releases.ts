// Finds the Helm releases that a command names, and diagnoses them.
import { explainRelease, rollbackAdvice, upgradeAdvice } from '../analyzers/helm/commands.ts';
import { objectsOfRelease } from '../analyzers/helm/objects.ts';
import { ownerAdvice, ownerOfRelease } from '../analyzers/helm/owner.ts';
import { listReleases, stateOf } from '../analyzers/helm/releases.ts';
import { engine } from '../analyzers/index.ts';
import { causesOf } from '../engine/group.ts';
import { traitsOf } from '../findings/codes.ts';
import { targetWords, unstick } from '../findings/commands.ts';
import { placeOf, type Context, type ReleaseSelection } from '../findings/context.ts';
import { gather, notConfirmed, onlyNotice, type Diagnosis, type Notice } from '../findings/diagnosis.ts';
import { fromLive } from '../graph/graph.ts';
import {
  isPending,
  RECORD_SELECTOR,
  RECORD_TYPES,
  RELEASES,
  releasesAmong,
  revisionOfRecord,
  type Release,
} from '../helm/records.ts';
import { NAMESPACES, SECRETS } from '../k8s/builtin-types.ts';
import { CommandError, isForbidden, isNotFound } from '../k8s/failure.ts';
import { addressOf, itemOf, label, referenceTo, type Address } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import { nearName } from '../text/near-name.ts';
import { unlessUnseen } from './all-clear.ts';
import { withoutIgnored } from './ignored.ts';
import { analyzeWithFix, unusedFixNotice, type FixMemory } from './live.ts';
import { absent, cannotRead } from './named.ts';

type Named = Pick<ReleaseSelection, 'namespace' | 'driver'>;

const driverOf = ({ newest }: Release): string => newest.type.kind.toLowerCase();

/** A failed list counts only if the release is not found. Many users may read Secrets and not ConfigMaps, or the reverse. */
export function releaseNamed(
  read: Reader,
  context: Context,
  { namespace, driver }: Named,
  name: string,
): Release | undefined {
  const { releases, failure } = read.optional(() => listReleases(read, context, namespace));
  const found = releases.filter(({ metadata }) => metadata.name === name);
  if (found.length === 0 && failure) throw cannotRead(context, `the Helm records in ${namespace}`, failure);
  // An incomplete dump may lack a newer revision.
  if (found[0]) listReleases(read, context, namespace, [found[0].newest.type]);
  if (found.length < 2) return found[0];
  const chosen = found.find((each) => driver?.startsWith(driverOf(each)));
  if (chosen) return chosen;
  throw new CommandError(
    `${namespace} has two releases called ${name}, one in Secrets and one in ConfigMaps`,
    'Choose one with HELM_DRIVER=secret or HELM_DRIVER=configmap.',
  );
}

export function noSuchRelease(
  read: Reader,
  context: Context,
  { namespace }: Named,
  name: string,
  ...verb: string[]
): Notice {
  const [nearby = [], everywhere = []] = read.each([namespace, undefined], (scope) =>
    read.flatMap(RECORD_TYPES, (type) => {
      const listed = read.tryList(type, { namespace: scope, labels: RECORD_SELECTOR, form: 'metadata' });
      return releasesAmong(listed.ok ? listed.value.map((each) => itemOf(type, each)) : []);
    }),
  );
  const near = nearName(
    name,
    nearby.map(({ metadata }) => metadata.name),
  );
  const meant =
    everywhere.find(({ metadata }) => metadata.name === name) ?? nearby.find(({ metadata }) => metadata.name === near);
  const address = { type: RELEASES, namespace, name };
  return {
    code: 'not-found',
    replacesAllClear: true,
    summary: `No Secret or ConfigMap in ${namespace} records a Helm release called ${name}, in ${placeOf(context)}.`,
    affected: [referenceTo(address)],
    advice: meant
      ? [
          {
            text: `Did you mean ${label(meant)}?`,
            command: unstick(context, ...verb, ...targetWords([addressOf(meant)])),
          },
        ]
      : [],
  };
}

/** `helm` without a name. Unlike the scan of all areas, it reads the newest payload of each release. */
export function scanReleases(
  read: Reader,
  given: Context,
  { namespace: own, everywhere }: ReleaseSelection,
): Diagnosis {
  const wide =
    everywhere === 'if-allowed' ? read.tryList(SECRETS, { labels: RECORD_SELECTOR, form: 'metadata' }) : undefined;
  const isNarrowed = wide?.ok === false && isForbidden(wide.failure);
  const namespace = everywhere && !isNarrowed ? undefined : own;
  const context = { ...given, isClusterWide: namespace === undefined };
  const { releases, failure } = listReleases(read, context, namespace);
  const narrowed = {
    code: 'one-namespace',
    summary: `You may not list Secrets in all namespaces, so only ${own} was checked.`,
  };
  const found = gather([
    withoutIgnored(read, namespace, engine.analyze(read, context, fromLive(releases))),
    {
      notices: [
        ...(isNarrowed ? [narrowed] : []),
        ...(releases.length > 0 || failure ? [] : noReleases(read, context, namespace)),
      ],
    },
  ]);
  return unlessUnseen(read, namespace, found);
}

function noReleases(read: Reader, context: Context, namespace: string | undefined): Notice[] {
  const address = { type: NAMESPACES, name: namespace ?? '' };
  const home = namespace === undefined ? undefined : read.tryGet(address);
  if (home?.ok === false && isNotFound(home.failure))
    return [read.explain((detail) => absent(read, detail, context, address))];
  return [{ code: 'no-objects', summary: 'No Secret or ConfigMap there records a Helm release.' }];
}

function explainNamed(read: Reader, context: Context, release: Release, memory: FixMemory): Diagnosis {
  const found = analyzeWithFix(read, context, release, memory);
  const { revision, status } = stateOf(read, context, release);
  const checked = unlessUnseen(read, release.metadata.namespace, found);
  const results = checked.results.map((result) => ({
    ...result,
    target: addressOf(release),
    isNamedLive: true,
    // The summary of such a cause is about an object, and does not name the release.
    headline: result.findings.some(({ roots }) => roots)
      ? `Revision ${revision} of ${label(release)} has failed.`
      : result.headline,
    findings: result.findings.map((each) => ({ ...each, isLive: true })),
    blockers: [{ item: release, note: `${status}, revision ${revision}` }],
    success: `${label(release)} is unlocked.`,
  }));
  const state = {
    code: 'not-stuck',
    summary: `Revision ${revision} of ${label(release)} is ${status}. Helm has no operation in progress on it.`,
    affected: [referenceTo(release)],
  };
  const isQuiet = results.length === 0 && checked.notices.length === 0;
  return {
    results,
    notices: [...(isQuiet ? [state] : []), ...checked.notices, ...unusedFixNotice(context, release, found)],
  };
}

export function namedReleases(
  read: Reader,
  context: Context,
  selection: ReleaseSelection,
  memory: FixMemory,
): Diagnosis {
  const { fix } = context.options;
  if (fix && fix !== 'unlock')
    throw new CommandError(`--fix ${fix} cannot be used with a Helm release`, 'For a release, --fix can be unlock.');
  return gather(
    read.each(selection.names, (name) => {
      const release = releaseNamed(read, context, selection, name);
      return release
        ? explainNamed(read, context, release, memory)
        : onlyNotice(noSuchRelease(read, context, selection, name));
    }),
  );
}

/** After `--fix unlock`, a release is fixed when its lock is gone. What made it hang is then repeated as a warning. */
export function namedReleasesAgain(
  read: Reader,
  context: Context,
  selection: ReleaseSelection,
  targets: readonly Address[],
  memory: FixMemory,
): Diagnosis {
  return gather(
    read.each(targets, (target) => {
      const release = releaseNamed(read, context, selection, target.name);
      if (!release) return notConfirmed(target, 'unexplained', 'was uninstalled during this run');
      if (release.metadata.uid !== target.uid)
        return notConfirmed(
          target,
          'recreated',
          `got revision ${revisionOfRecord(release)} during this run, so Helm is at work on it`,
        );
      const { status, payload, revision } = stateOf(read, context, release);
      if (!payload || isPending(status) || !memory.get(release.metadata.uid))
        return explainNamed(read, context, release, memory);
      if (status !== 'failed')
        return onlyNotice({
          code: 'not-stuck',
          summary: `Helm itself has finished revision ${revision}, which is now ${status}.`,
        });
      return { results: [], notices: afterUnlock(read, context, release) };
    }),
  );
}

function afterUnlock(read: Reader, context: Context, release: Release): Notice[] {
  const affected = [referenceTo(release)];
  const [causes, owner] = read.optional(() =>
    read.all(
      () =>
        causesOf(read, engine.analyze(read, { ...context, named: release.metadata.uid }, fromLive([release])).results),
      () =>
        ownerOfRelease(read, context, release, objectsOfRelease(read, context, stateOf(read, context, release)).live),
    ),
  );
  // Missing objects are expected after an operation that was killed, and the next upgrade creates them.
  const remaining = causes.filter((cause) => !traitsOf(cause).endsWithUpgrade && cause.state !== 'waiting');
  const summary = `The next upgrade of ${label(release)} can hang or fail again, because the cause is not fixed.`;
  const details = remaining.slice(0, 3).map((cause) => cause.summary);
  const warning: Notice = {
    code: 'helm-cause-remains',
    level: 'warning',
    summary,
    details,
    affected,
    advice: [explainRelease(context, release)],
  };
  const next: Notice = {
    code: 'helm-next',
    summary: `Revision ${revisionOfRecord(release)} is now marked as failed. Its objects may be only partly applied.`,
    affected,
    advice: owner
      ? [ownerAdvice(context, owner)]
      : [upgradeAdvice(context, release, 'Run the upgrade again'), ...rollbackAdvice(context, release)],
  };
  return [...(remaining.length > 0 ? [warning] : []), next];
}
