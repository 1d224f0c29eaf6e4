import type { V1NodeSelectorRequirement, V1NodeSelectorTerm } from '@kubernetes/client-node';
import { selects } from './labels.ts';
import type { Node, Pod } from './pods.ts';

type Taint = NonNullable<NonNullable<Node['spec']>['taints']>[number];

const HEALTH_TAINT = /^node\.kubernetes\.io\/(not-ready|unreachable|network-unavailable|(disk|memory|pid)-pressure)$/;

export const isHealthTaint = ({ key }: Taint): boolean => HEALTH_TAINT.test(key);

export const formatTaint = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;

/** The taints that keep a pod off a node. A cordon counts as a taint. */
export function untoleratedTaints({ spec }: Pod, node: Node): Taint[] {
  const cordon = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
  return [...(node.spec?.taints ?? []), ...(node.spec?.unschedulable ? [cordon] : [])].filter(
    (taint: Taint) =>
      taint.effect !== 'PreferNoSchedule' &&
      !spec?.tolerations?.some(
        ({ key, operator, value = '', effect }) =>
          (!effect || effect === taint.effect) &&
          (!key || key === taint.key) &&
          (operator === 'Gt' || operator === 'Lt'
            ? meets({ value: taint.value ?? '' }, { key: 'value', operator, values: [value] })
            : operator === 'Exists' || value === (taint.value ?? '')),
      ),
  );
}

function meets(values: Readonly<Record<string, string>>, requirement: V1NodeSelectorRequirement): boolean {
  const difference = Number(values[requirement.key] || NaN) - Number(requirement.values?.[0] || NaN);
  if (requirement.operator === 'Gt') return difference > 0;
  return requirement.operator === 'Lt' ? difference < 0 : selects({ matchExpressions: [requirement] }, values);
}

const termsOf = ({ spec }: Pod): V1NodeSelectorTerm[] | undefined =>
  spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;

/** A term without requirements matches no node. */
export const meetsAny = (terms: readonly V1NodeSelectorTerm[], { metadata: { name, labels = {} } }: Node): boolean =>
  terms.some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((each) => meets(labels, each)) &&
      matchFields.every((each) => meets({ 'metadata.name': name }, each)),
  );

/** Whether the pod's node selector and required node affinity allow the node. */
export function isSelected(pod: Pod, node: Node): boolean {
  const terms = termsOf(pod);
  return selects({ matchLabels: pod.spec?.nodeSelector }, node.metadata.labels) && (!terms || meetsAny(terms, node));
}

export const formatTerms = (terms: readonly V1NodeSelectorTerm[] = []): string =>
  terms
    .map(
      ({ matchExpressions = [], matchFields = [] }) =>
        [...matchExpressions, ...matchFields]
          .map(({ key, operator, values }) => `${key} ${operator}${values ? ` (${values.join(', ')})` : ''}`)
          .join(' and ') || 'an empty term, which matches no node',
    )
    .join(', or ');

export const formatNodeSelection = (pod: Pod): string =>
  [...Object.entries(pod.spec?.nodeSelector ?? {}).map(([key, value]) => `${key}=${value}`), formatTerms(termsOf(pod))]
    .filter(Boolean)
    .join(' and ');
