// Takes the values of variables and arguments out of a container, and keeps the few facts that rules read from them.
import { namespacesWatchedBy, portsNamedBy, wordsPassedTo, type Mentions } from '../controllers/settings.ts';
import {
  CONFIG_MAPS,
  EVENTS,
  isCustomGroup,
  PODS,
  SECRETS,
  SERVICES,
  VOLUME_ATTACHMENTS,
  VOLUMES,
} from '../k8s/builtin-types.ts';
import { fieldAt, recordsAt, textAt, type KubeObject } from '../k8s/objects.ts';
import { containersOf, type Container, type Pod } from '../k8s/pods.ts';
import { sameType, type ResourceType } from '../k8s/resource.ts';
import { maskCredentials } from '../snapshot/credentials.ts';
import { isCredentialName, maskForDisplay } from '../snapshot/display.ts';
import { unique } from '../text/words.ts';
import { objectsOfType, type SavedList } from './dump.ts';
import { Placeholders } from './placeholders.ts';

const PROGRAM = /^[\w./-]+$/;

/** The names and numbers that a dump holds anyway. Only these can be kept as facts. */
export interface Vocabulary {
  readonly names: ReadonlySet<string>;
  readonly ports: ReadonlySet<number>;
  /** The names of storage drivers, and the words in them. */
  readonly driverWords: readonly string[];
  /** The programs that containers and probes run. */
  readonly programs: ReadonlySet<string>;
  /** The names that an event or a status reports as not found. */
  readonly notFound: ReadonlySet<string>;
}

export function vocabularyOf(lists: readonly SavedList[]): Vocabulary {
  const of = (type: ResourceType): KubeObject[] => objectsOfType(lists, type);
  const services = of(SERVICES);
  const drivers = [
    ...of(VOLUMES).flatMap((each) => [
      textAt(each, 'spec', 'csi', 'driver'),
      each.metadata.annotations?.['pv.kubernetes.io/provisioned-by'],
    ]),
    ...of(VOLUME_ATTACHMENTS).map((each) => textAt(each, 'spec', 'attacher')),
  ];
  const reports = lists.flatMap(({ type, items }) =>
    sameType(type, EVENTS) || isCustomGroup(type.group) ? items : [],
  );
  const errors = reports.flatMap((each) => [
    ...JSON.stringify([fieldAt(each, 'message'), fieldAt(each, 'status')]).matchAll(/\\"([\w.-]{1,253})\\" not found/g),
  ]);
  const programs = of(PODS)
    .flatMap((pod) => containersOf(pod as Pod))
    .flatMap((each) => [each, each.readinessProbe?.exec, each.livenessProbe?.exec, each.startupProbe?.exec])
    .flatMap((each) => each?.command?.[0] ?? []);
  return {
    programs: new Set(programs.filter((word) => PROGRAM.test(word))),
    notFound: new Set(errors.map(([, name = '']) => name)),
    names: new Set([
      ...[...of(SECRETS), ...of(CONFIG_MAPS), ...services].map(({ metadata }) => metadata.name),
      ...services.map(({ metadata }) => `${metadata.name}.${metadata.namespace ?? ''}`),
    ]),
    ports: new Set(
      services.flatMap((each) =>
        recordsAt(each, 'spec', 'ports').map(({ targetPort, port }) => Number(targetPort ?? port)),
      ),
    ),
    driverWords: unique(
      drivers.flatMap((driver) => (driver ? [driver, ...driver.toLowerCase().split(/[.-]/).slice(0, -1)] : [])),
    ).filter((word) => word.length > 2),
  };
}

export function mentionsOf(given: Container, { names, ports, driverWords }: Vocabulary): Mentions | undefined {
  // A password can be the same as the name of a Service.
  const env = given.env?.filter(({ name }) => !isCredentialName(name));
  const container = { ...given, env, args: maskForDisplay(given.args), command: maskForDisplay(given.command) };
  const settings = JSON.stringify([container.command, container.args, env?.map(({ value }) => value)]).toLowerCase();
  const words = wordsPassedTo(container).flatMap((word) => [word, word.split('.').slice(0, 2).join('.')]);
  const facts = {
    namespaces: namespacesWatchedBy(given, '')?.filter((each) => /^[a-z0-9-]{1,63}$|^\*$/.test(each)) ?? [],
    ports: unique(portsNamedBy(container).filter((port) => ports.has(port))),
    names: unique([
      ...words.filter((word) => names.has(word)),
      ...driverWords.filter((word) => settings.includes(word)),
    ]),
  };
  const found = Object.entries(facts).filter(([, values]) => values.length > 0);
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

/** Keeps the name of the program and the names of long flags. `field` is `command` or `args`. */
export const withoutArguments = (words: readonly unknown[], field: string, placeholders: Placeholders): string[] =>
  words.map(String).map((word, index) => {
    const isProgram = index === 0 && PROGRAM.test(word) && (field === 'command' || word.startsWith('/'));
    if (isProgram && maskCredentials(word) === word) return word;
    const [, flag, rest] = /^(--[a-z][a-z.-]{0,60})(=.*)?$/s.exec(word) ?? [];
    if (flag) return rest === undefined ? flag : `${flag}=${placeholders.of(flag, rest)}`;
    return `${word.startsWith('-') ? '-' : ''}${placeholders.of(`${field} ${index}`, word)}`;
  });
