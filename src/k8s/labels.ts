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
