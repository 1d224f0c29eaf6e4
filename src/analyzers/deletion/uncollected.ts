// A deletion in a dump that lacks the objects that block it. The conditions of a namespace still name them.
import { CATALOGUE } from '../../catalogue/catalogue.ts';
import { kubectl, unstick } from '../../findings/commands.ts';
import type { Observation } from '../../findings/finding.ts';
import {
  contentOf,
  failureCondition,
  firstItem,
  remainingFinalizers,
  type Graph,
  type Rule,
} from '../../graph/graph.ts';
import { RECORD_TYPES } from '../../helm/records.ts';
import { isCustomGroup } from '../../k8s/builtin-types.ts';
import type { FailedGroup } from '../../k8s/discovery.ts';
import { isUncollected } from '../../k8s/failure.ts';
import { conditionsOf, describeCondition } from '../../k8s/objects.ts';
import { label, referenceTo, typeName } from '../../k8s/resource.ts';
import { Reader } from '../../snapshot/reader.ts';
import { excerpt, listOf, matchesPattern } from '../../text/words.ts';

const MOST_FINALIZERS = 5;

const hasUncollected = (read: Reader, { gaps }: Graph): boolean =>
  read.discovery().isPartial === true || gaps.some(({ failure }) => isUncollected(failure));

/** The types that a namespace still has, and whose objects the dump lacks. */
function lackingTypes(read: Reader, graph: Graph): string[] {
  const remaining = failureCondition(graph, 'NamespaceContentRemaining') ?? '';
  const seen = new Set(contentOf(graph).map(({ item }) => typeName(item.type)));
  const unlisted = new Set(graph.gaps.map(({ type }) => typeName(type)));
  const mayBeUnknown = (name: string): boolean =>
    read.discovery().isPartial === true && isCustomGroup(name.replace(/^[^.]*\.?/, ''));
  return [...remaining.matchAll(/ ([a-z0-9.-]+?)\.? has \d+ resource/g)]
    .map(([, name = '']) => name)
    .filter((name) => !seen.has(name) && (unlisted.has(name) || mayBeUnknown(name)));
}

export const uncollectedContent: Rule = (read, context, graph) => {
  const lacking = graph.of === 'namespace' && hasUncollected(read, graph) ? lackingTypes(read, graph) : [];
  if (lacking.length === 0) return [];
  const reported = failureCondition(graph, 'NamespaceFinalizersRemaining');
  const finalizers = remainingFinalizers(graph.namespace);
  const owners = finalizers.slice(0, MOST_FINALIZERS).flatMap((finalizer) => {
    const entry = [...read.userEntries, ...CATALOGUE].find(({ match }) =>
      match.some((each) => matchesPattern(each, finalizer)),
    );
    return entry ? `${finalizer} belongs to ${entry.owner.name}.` : [];
  });
  // kubectl would print the values of these two types.
  const printable = lacking.filter((name) => !RECORD_TYPES.some((type) => typeName(type) === name));
  const get = kubectl(context, 'get', printable.join(), '-n', graph.target.name, '-o', 'yaml', '--show-managed-fields');
  return [
    {
      code: 'not-fully-seen',
      groupKey: label(graph.target),
      subject: referenceTo(graph.target),
      affected: firstItem(graph),
      state: 'blocked',
      finalizers: finalizers.length > 0 ? finalizers : undefined,
      summary: `${label(graph.target)} waits for its ${listOf(lacking)}, which are not in the dump.`,
      evidence: [
        ...[reported, failureCondition(graph, 'NamespaceDeletionContentFailure')].flatMap((each) =>
          each ? excerpt(each) : [],
        ),
        ...owners,
      ],
      advice: [
        {
          text: 'To find out why, run this on the cluster. It changes nothing',
          command: unstick(context, 'diff', 'ns', graph.target.name),
        },
        ...(printable.length > 0 ? [{ text: 'Or collect those objects', command: get }] : []),
      ],
    },
  ];
};

/** An incomplete dump cannot show that nothing blocks a deletion. */
export function unexplainedInDump(read: Reader, graph: Graph): Observation | undefined {
  if (!hasUncollected(read, graph)) return undefined;
  return {
    code: 'not-fully-seen',
    groupKey: label(graph.target),
    subject: referenceTo(graph.target),
    affected: firstItem(graph),
    state: 'blocked',
    summary: `Nothing in the dump blocks the deletion of ${label(graph.target)}, but the dump is not complete.`,
    evidence: conditionsOf(graph.namespace)
      .filter(({ status }) => status === 'True')
      .map((each) => excerpt(describeCondition(each))),
  };
}

/** A dump without discovery shows a failing API only in the condition of a namespace. */
export function apisReportedDown(read: Reader, graph: Graph): FailedGroup[] {
  const message = read.discovery().isPartial ? failureCondition(graph, 'NamespaceDeletionDiscoveryFailure') : undefined;
  return [...(message ?? '').matchAll(/ ([a-z0-9.-]+)\/(v\w+): /g)].map(([, group = '', version = '']) => ({
    group,
    version,
    reason: 'the namespace controller reports that its discovery fails',
  }));
}
