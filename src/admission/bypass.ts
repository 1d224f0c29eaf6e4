import type { Context } from '../findings/context.ts';
import type { Finding } from '../findings/finding.ts';
import { itemsOf, stuckSince, type Graph } from '../graph/graph.ts';
import { untilTerminating } from '../graph/steps.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { addressOf, label, labelsOf, sameType, typeName, type Address } from '../k8s/resource.ts';
import { minorVersion } from '../snapshot/lookups.ts';
import type { Reader } from '../snapshot/reader.ts';
import { exemptObjects, exempts, inBatches, type Exemption } from '../steps/exemption.ts';
import type { Proposal, Risk, TemporaryChangeSpec, Wait, Write } from '../steps/step.ts';
import { uniqueBy } from '../text/words.ts';
import type { DryRunCheck } from './dry-runs.ts';
import { retrySteps } from './garbage-collector.ts';
import type { ConfiguredWebhook } from './webhooks.ts';

/** The smallest temporary exemption from a dead webhook that lets the failed requests pass, if there is one. */
export function bypassOf(
  read: Reader,
  context: Context,
  graph: Graph,
  hook: ConfiguredWebhook,
  attempts: readonly DryRunCheck[],
): Pick<Finding, 'state' | 'steps' | 'evidence' | 'forcedSteps'> {
  const isInside = ({ type, name, namespace }: Address): boolean =>
    graph.of !== 'object' && (sameType(type, NAMESPACES) ? name : namespace) === graph.target.name;
  const inside = attempts.filter(({ address }) => isInside(address));
  const outside = attempts.filter(({ address }) => !isInside(address));
  const wholeNamespace = (namespace: string, among: readonly DryRunCheck[], risk: Risk): TemporaryChangeSpec =>
    temporaryChange(context, graph, hook, { by: 'namespace', namespace }, `namespace/${namespace}`, among, risk);
  const retries = retrySteps(read, context, graph, attempts);
  const steps: Proposal[] = [
    ...retries,
    ...(inside.length > 0 ? [wholeNamespace(graph.target.name, inside, 'safe')] : []),
    ...untilKubernetesDeletes(attempts, retries),
  ];
  if (outside.length === 0) return { state: 'fixable', steps };

  if (hasMatchConditions(read)) {
    // Only a sample was tried, so the exemption also covers the target's other objects of the same types.
    const types = new Set(outside.map(({ address }) => typeName(address.type)));
    const alike = itemsOf(graph.nodes)
      .map(addressOf)
      .filter((each) => !isInside(each) && types.has(typeName(each.type)));
    const objects = uniqueBy([...outside.map(({ address }) => address), ...alike], (address) => label(address));
    const temporaryChanges = inBatches(objects).map((batch) => {
      const exemption = exemptObjects(batch);
      const among = outside.filter(({ address }) => exempts(exemption, address));
      return temporaryChange(context, graph, hook, exemption, labelsOf(batch), among, 'safe');
    });
    return { state: 'fixable', steps: [...steps, ...temporaryChanges] };
  }
  const byNamespace = Map.groupBy(outside, ({ address }) => address.namespace);
  const wider = [...byNamespace].map(([namespace = '', among]) => wholeNamespace(namespace, among, 'forced'));
  return {
    state: 'blocked',
    evidence: ['Before Kubernetes 1.28, a webhook cannot be bypassed for single objects.'],
    forcedSteps: byNamespace.has(undefined)
      ? undefined
      : { offer: 'To bypass it briefly for a whole namespace that is not being deleted', steps: [...steps, ...wider] },
  };
}

/** The bypass stays until Kubernetes has sent the deletes that are not among our own steps. */
function untilKubernetesDeletes(attempts: readonly DryRunCheck[], retries: readonly Write[]): Wait[] {
  const deleted = new Set(retries.filter(({ change }) => change.op === 'delete').map(({ address }) => address.uid));
  const objects = attempts
    .filter(({ verb, write, address }) => verb === 'DELETE' && !write && !deleted.has(address.uid))
    .map(({ address }) => address);
  return untilTerminating(objects);
}

function hasMatchConditions(read: Reader): boolean {
  return minorVersion(read) >= 28;
}

function temporaryChange(
  context: Context,
  graph: Graph,
  { item, configuration, webhook }: ConfiguredWebhook,
  exemption: Exemption,
  whom: string,
  among: readonly DryRunCheck[],
  risk: Risk,
): TemporaryChangeSpec {
  const shared = { kind: 'write', address: addressOf(item), seen: configuration } as const;
  const early = among.some(({ write }) => write?.stage === 'protect');
  const apply: Write = {
    ...shared,
    stage: early ? 'protect' : 'remove',
    risk,
    change: { op: 'exempt', webhook: webhook.name, exemption },
    action: `Exempt ${whom} from the webhook ${webhook.name} in {}`,
    consequence: 'The webhook still applies to all other objects.',
    notBefore: stuckSince(graph, context),
  };
  const restore: Write = {
    ...shared,
    stage: 'finalized',
    risk: 'safe',
    change: { op: 'unexempt', webhook: webhook.name, exemption },
    action: `Remove the exemption for ${whom} from {}`,
  };
  return { kind: 'temporary', apply, restore, probe: among[0] && { request: among[0].request, webhook } };
}
