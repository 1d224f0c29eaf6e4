import type { V1LabelSelector } from '@kubernetes/client-node';

export function selects(selector: V1LabelSelector | undefined, labels: Readonly<Record<string, string>> = {}): boolean {
  const equal = Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => labels[key] === value);
  return (
    equal &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      if (operator === 'Exists' || operator === 'DoesNotExist')
        return (value !== undefined) === (operator === 'Exists');
      return (value !== undefined && values.includes(value)) === (operator === 'In');
    })
  );
}

/** Whether a list in an RBAC or webhook rule names a value, itself or by `*`. */
export const covers = (values: readonly string[] | undefined, wanted: string): boolean =>
  (values ?? []).some((each) => each === '*' || each === wanted);

/** A selector as `kubectl get -l` takes it. */
export const formatSelector = ({ matchLabels = {}, matchExpressions = [] }: V1LabelSelector = {}): string =>
  [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values }) =>
      values?.length
        ? `${key} ${operator.toLowerCase()} (${values.join()})`
        : `${operator === 'Exists' ? '' : '!'}${key}`,
    ),
  ].join();
