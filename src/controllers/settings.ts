// What the rules read from the variables and arguments of a container.
import { CONVENTIONS } from '../catalogue/conventions.ts';
import type { Container } from '../k8s/pods.ts';
import { MASK } from '../snapshot/credentials.ts';

/** A dump has no values of variables or arguments. It has these facts about them, in the container's field `mentions`. */
export interface Mentions {
  readonly namespaces?: readonly string[];
  readonly ports?: readonly number[];
  readonly names?: readonly string[];
}

const savedIn = (container: Container): Mentions | undefined => (container as { mentions?: Mentions }).mentions;

/** The namespaces that a setting such as WATCH_NAMESPACE limits it to. `own` is the namespace of its pod. */
export function namespacesWatchedBy(container: Container, own: string): readonly string[] | undefined {
  const { env = [], command = [], args = [] } = container;
  const variable = env.find(({ name }) => CONVENTIONS.namespaceSettings.includes(name));
  if (variable?.valueFrom?.fieldRef?.fieldPath === 'metadata.namespace') return [own];
  const flag = [...command, ...args]
    .map((word) => word.split('='))
    .find(([name = '', value]) => CONVENTIONS.namespaceSettings.includes(name) && value);
  const value = variable?.value || flag?.[1];
  const isKnown = value && !value.includes('$') && !value.includes(MASK);
  return isKnown ? value.split(',').map((each) => each.trim()) : savedIn(container)?.namespaces;
}

/** The numbers that could be a port on which it listens. */
export function portsNamedBy(container: Container): number[] {
  const { env = [], command = [], args = [] } = container;
  const settings = [
    ...command,
    ...args,
    ...env.filter((each) => /PORT|ADDR|LISTEN|BIND/i.test(each.name)).map(({ value = '' }) => value),
  ].filter((each) => !each.includes(`${MASK} (`));
  const numbers = settings.join(' ').match(/(?<![\d.])[1-9]\d{0,4}(?![\d.])/g) ?? [];
  return [...numbers.map(Number), ...(savedIn(container)?.ports ?? [])];
}

/** A controller also reads ConfigMaps and Secrets through the API, by names that it gets as arguments or variables. */
export function wordsPassedTo(container: Container): string[] {
  const { env = [], args = [] } = container;
  const words = [...args, ...env.map(({ value = '' }) => value)].join(' ').match(/[a-z0-9.-]+/g) ?? [];
  return [...words, ...(savedIn(container)?.names ?? [])];
}
