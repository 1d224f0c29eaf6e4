// Reads a kubectl command that stands above its output, and recognizes the outputs that are made for people.
import { kubectl, NO_FLAGS } from '../findings/commands.ts';
import type { Advice } from '../findings/finding.ts';
import { unique } from '../text/words.ts';
import { COMMAND, withoutMargin } from './outputs.ts';

const FILTERS = /^(-l|--selector|--field-selector)/;
const WITH_VALUE =
  /^(-[nlos]|--(namespace|selector|field-selector|output|context|kubeconfig|cluster|user|server|as|token|sort-by))$/;

/** The flags of a command, each joined with its value, and its other words after `get` or `describe`. */
function partsOf(command: string): { flags: string[]; words: string[] } {
  const [flags, words]: [string[], string[]] = [[], []];
  const all = command
    .split(/\s+/)
    .slice(1)
    .map((word) => word.replace(/['"]/g, ''));
  for (let word; (word = all.shift()) !== undefined;)
    if (word.startsWith('-')) flags.push(WITH_VALUE.test(word) ? `${word}=${all.shift() ?? ''}` : word);
    else words.push(word);
  return { flags, words: words.slice(1) };
}

/** Whether the command lists only some objects of a type. */
export function isFiltered(command: string): boolean {
  const { flags, words } = partsOf(command);
  const hasNames = words.some((word) => word.includes('/')) || (words.length > 1 && !command.includes('$('));
  return hasNames || flags.some((flag) => FILTERS.test(flag));
}

/** The columns of `kubectl get`, and the fields of `kubectl describe`, by which a type is recognized. The first match counts. */
const SIGNS: readonly [type: string, columns: RegExp, fields?: RegExp][] = [
  ['pods', /RESTARTS/, /^(QoS Class|Node):/m],
  ['nodes', /ROLES/, /^Roles:/m],
  ['daemonsets', /NODE SELECTOR/, /^Desired Number of Nodes Scheduled:/m],
  ['deployments', /UP-TO-DATE/, /^StrategyType:/m],
  ['replicasets', /DESIRED/, /^Controlled By: +Deployment\//m],
  ['statefulsets', /NAME +READY +AGE/, /^Update Strategy:/m],
  ['persistentvolumes', /RECLAIM POLICY/, /^Reclaim Policy:/m],
  ['persistentvolumeclaims', /VOLUME +CAPACITY/, /^Used By:/m],
  ['services', /CLUSTER-IP/, /^Session Affinity:/m],
  ['ingresses', /HOSTS/, /^Ingress Class:/m],
  ['events', /LAST SEEN/],
  ['cronjobs', /SCHEDULE/, /^Schedule:/m],
  ['jobs', /COMPLETIONS/, /^Completions:/m],
  ['poddisruptionbudgets', /ALLOWED DISRUPTIONS/, /^ +Allowed disruptions:/m],
  ['horizontalpodautoscalers', /MINPODS/, /^Min replicas:/m],
  ['namespaces', /^NAME +STATUS +AGE/, /^(No resource quota|Resource Quotas)/m],
];

const TABLE = /^(?:NAME|NAMESPACE|LAST SEEN)(?: {2,}|\t)[A-Z].*/gm;

/** For a table or the text of `describe`: what it is, and the command that prints the same objects as YAML. */
export function adviceForPlainText(given: string): Required<Advice> | undefined {
  const text = withoutMargin(given) ?? given;
  const headers = text.match(TABLE) ?? [];
  const name = /^Name: +(\S+)\n(?:Namespace|Labels|Roles|Kind)/m.exec(text)?.[1];
  if (headers.length === 0 && name === undefined) return undefined;
  const typed = text
    .split('\n', 10_000)
    .flatMap((line) => COMMAND.exec(line.slice(0, 2000))?.[1] ?? [])
    .find((each) => !/-o[ =]?(yaml|json)/.test(each));
  const words = typed
    ? wordsOfCommand(typed)
    : name === undefined
      ? wordsOfTables(headers)
      : wordsOfDescription(text, name);
  return {
    text: name === undefined ? 'a table from kubectl get' : 'text from kubectl describe',
    command: `${kubectl(NO_FLAGS, 'get', ...words, '-o', 'yaml', '--show-managed-fields')} > dump.yaml`,
  };
}

function wordsOfCommand(command: string): string[] {
  const { flags, words } = partsOf(command.trim());
  const scope = flags.filter(
    (flag) => FILTERS.test(flag) || /^(-n|--namespace|-A$|--all-namespaces|--context)/.test(flag),
  );
  return [...words, ...scope.flatMap((flag) => (/^-\w=/.test(flag) ? [flag.slice(0, 2), flag.slice(3)] : flag))];
}

function wordsOfTables(headers: readonly string[]): string[] {
  const types = unique(headers.map((header) => SIGNS.find(([, columns]) => columns.test(header))?.[0] ?? 'TYPE'));
  const isClusterScoped = types.every((type) => ['nodes', 'namespaces', 'persistentvolumes'].includes(type));
  // A table of one namespace does not say which it is.
  return [types.join(), ...(isClusterScoped ? [] : ['-A'])];
}

function wordsOfDescription(text: string, name: string): string[] {
  const valueOf = (field: string): string | undefined => new RegExp(`^${field}: +(\\S+)`, 'm').exec(text)?.[1];
  const type = valueOf('Kind')?.toLowerCase() ?? SIGNS.find(([, , fields]) => fields?.test(text))?.[0] ?? 'TYPE';
  const namespaces = unique([...text.matchAll(/^Namespace: +(\S+)/gm)].map(([, each = '']) => each));
  const scope = namespaces.length > 1 ? ['-A'] : namespaces.flatMap((each) => ['-n', each]);
  return [type, ...(text.match(/^Name: /gm)?.length === 1 && !name.startsWith('-') ? [name] : []), ...scope];
}
