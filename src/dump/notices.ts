// Says what a diagnosis from a dump could not use, and how to collect it.
import { kubectl, NO_FLAGS, unstick } from '../findings/commands.ts';
import type { Notice } from '../findings/diagnosis.ts';
import { RECORD_TYPES } from '../helm/records.ts';
import {
  CLAIMS,
  DAEMON_SETS,
  DEPLOYMENTS,
  EVENTS,
  isCustomGroup,
  JOBS,
  NAMESPACES,
  NODES,
  PODS,
  REPLICA_SETS,
  SECRETS,
  SERVICES,
  STATEFUL_SETS,
} from '../k8s/builtin-types.ts';
import { resolveType, type ServedType } from '../k8s/discovery.ts';
import { sameType, typeName, type ResourceType } from '../k8s/resource.ts';
import { isNotCollected, type Unseen } from '../snapshot/query.ts';
import { count, listOf, unique, uniqueBy } from '../text/words.ts';
import type { Dump } from './dump.ts';
import { BUILT_IN_TYPES } from './types.ts';

const MOST_WARNINGS = 5;
const MOST_TYPES = 40;
/** These are named first. */
const MOST_TELLING = [
  PODS,
  NODES,
  EVENTS,
  NAMESPACES,
  DEPLOYMENTS,
  REPLICA_SETS,
  STATEFUL_SETS,
  DAEMON_SETS,
  JOBS,
  CLAIMS,
  SERVICES,
  SECRETS,
];

/** `atAnyAge`: the run has counted every problem as stuck, because the dump does not say when it was taken. */
export function noticesAbout(dump: Dump, unseen: readonly Unseen[], atAnyAge: boolean): Notice[] {
  const { warnings } = dump;
  const skipped = warnings.slice(0, MOST_WARNINGS).map(({ text, command }): Notice => {
    const advice = command ? [{ text: 'To get those objects as YAML', command }] : [];
    return { code: 'dump-unreadable', level: 'warning', summary: text, advice };
  });
  const more = `${count(warnings.length - MOST_WARNINGS, 'more part')} of the dump could not be read.`;
  const time = `The dump does not say when it was taken, so ages are counted to its newest timestamp.${atAnyAge ? ' An error counts at any age, so a recent one may have passed by itself.' : ''}`;
  return [
    ...skipped,
    ...(warnings.length > MOST_WARNINGS ? [{ code: 'dump-unreadable', summary: more }] : []),
    ...(dump.timeSource === 'objects' ? [{ code: 'dump-time-unknown', summary: time }] : []),
    ...notCollectedNotice(dump, unseen.filter(isNotCollected)),
  ];
}

export const LOGS_NOT_COLLECTED: Notice = {
  code: 'not-collected-logs',
  summary: 'The dump lacks a log that may say more about a cause.',
  advice: [
    { text: 'To collect it, run this on the cluster', command: unstick(NO_FLAGS, 'dump', 'dump.json.gz', '--logs') },
  ],
};

function notCollectedNotice({ discovery, lists, layouts }: Dump, lacking: readonly Unseen[]): Notice[] {
  if (lacking.length === 0) return [];
  // Each name begins with a type or a kind, as in `secrets in shop` or `node/worker-1`.
  const typeOf = ({ what }: Unseen): ServedType | undefined =>
    resolveType(discovery, /^[^ /]+(?=$|\/| in )/.exec(what)?.[0] ?? '')[0];
  const rank = (type: ResourceType): number => MOST_TELLING.findIndex((each) => sameType(each, type)) + 1 || Infinity;
  const types = uniqueBy(
    lacking.flatMap((each) => typeOf(each) ?? []),
    typeName,
  ).sort((a, b) => rank(a) - rank(b) || 0);
  const nameOf = (type: ResourceType): string => (isCustomGroup(type.group) ? typeName(type) : type.plural);
  const { partly = [], wholly = [] } = Object.groupBy(types, (type) =>
    lists.some((list) => sameType(list.type, type) && !list.failure) ? 'partly' : 'wholly',
  );
  const absent = [...wholly.map(nameOf), ...lacking.filter((each) => !typeOf(each)).map(({ what }) => what)];
  const sentences = [
    absent.length > 0 && `The dump lacks ${listOf(absent, 6)}.`,
    partly.length > 0 && `It may have only some of the ${listOf(partly.map(nameOf), 4)}.`,
    'What it lacks was not checked, and may well exist in the cluster.',
  ];
  // kubectl would print the values of Secrets and ConfigMaps. Of the other built-in types, only those that rules name matter.
  const words = types
    .filter((type) => !RECORD_TYPES.some((each) => sameType(each, type)))
    .filter((type) => isCustomGroup(type.group) || BUILT_IN_TYPES.some((each) => sameType(each, type)))
    .map((type) => (isCustomGroup(type.group) ? typeName(type) : (type.shortNames[0] ?? type.plural)))
    .slice(0, MOST_TYPES);
  const withKubectl = {
    text: 'Or run this there, and pass a folder with both files. Its output can hold passwords, so check it before you share it',
    command: `${kubectl(NO_FLAGS, 'get', words.join(), '-A', '-o', 'yaml', '--show-managed-fields')} > more.yaml`,
  };
  const advice = [
    {
      text: 'To collect all of it without secrets, run this on the cluster',
      command: unstick(NO_FLAGS, 'dump', 'dump.json.gz'),
    },
    ...(words.length > 0 && !layouts.includes('unstick') ? [withKubectl] : []),
  ];
  const summary = sentences
    .filter(Boolean)
    .join(' ')
    .replace(/^It may/, 'The dump may');
  return [{ code: 'not-collected', summary, advice }];
}

/** What a dump holds, in sentences. They are printed, and saved in the file. */
export function contentsOf({ lists, answers }: Dump): string[] {
  const objects = lists.reduce((sum, { items }) => sum + items.length, 0);
  const types = unique(lists.filter(({ items }) => items.length > 0).map(({ type }) => typeName(type)));
  const logs = answers.filter(({ query, known }) => query.ask === 'log' && known.ok).length;
  return [
    `It holds ${count(objects, 'object')} of ${count(types.length, 'type')}, with their names, labels, images, IP addresses, permissions, status and events.`,
    logs > 0
      ? `It holds the end of ${count(logs, 'log')}. What looks like a credential is masked, but a log can hold other private data.`
      : 'It holds no logs.',
    'It holds no values of Secrets, ConfigMaps, environment variables or arguments, no Helm values or manifests, and no copies of manifests. In messages, what looks like a credential is masked.',
  ];
}
