import { isRelease } from '../helm/records.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { kubectlArguments, sameType, slashArguments, type Address } from '../k8s/resource.ts';
import type { Context, PlanOptions } from './context.ts';

/** Characters that a terminal acts on or hides: controls, line separators and invisible formatting. */
export const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Quotes one word for a POSIX shell. */
export function quote(word: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word)) return word;
  if (word.search(UNPRINTABLE) < 0) return `'${word.replaceAll("'", "'\\''")}'`;
  const bytes = (text: string): string =>
    [...new TextEncoder().encode(text)].map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join('');
  return `$'${word.replace(/['\\!]/g, bytes).replace(UNPRINTABLE, bytes)}'`;
}

type Connected = Pick<Context, 'connectionFlags'>;

/** For a command that is about no connection of this run. */
export const NO_FLAGS: Connected = { connectionFlags: [] };

export const kubectl = ({ connectionFlags }: Connected, ...words: readonly string[]): string =>
  ['kubectl', ...words, ...connectionFlags].map(quote).join(' ');

export const patchCommand = (context: Connected, names: readonly string[], patch: unknown): string =>
  kubectl(context, 'patch', ...names, '--type=json', '-p', JSON.stringify(patch));

export const unstick = (context: Connected, ...words: readonly string[]): string =>
  kubectl(context, 'unstick', ...words);

/** The arguments for targets of one type in one namespace. A namespace without a UID has only orphans left. */
export function targetWords([first, ...others]: readonly Address[]): string[] {
  if (!first) return [];
  if (isRelease(first)) return ['helm', first.name, ...others.map(({ name }) => name), '-n', first.namespace ?? ''];
  if ([first, ...others].some(({ name }) => name.startsWith('-')))
    return [...others.flatMap((each) => slashArguments(each).slice(0, 1)), ...slashArguments(first)];
  const [type = '', name = '', ...namespace] = kubectlArguments(first);
  const command = sameType(first.type, NAMESPACES) ? (first.uid === undefined ? 'orphans' : 'ns') : type;
  return [command, name, ...others.map((each) => each.name), ...namespace];
}

/** The command that fixes a target, with the flags of this run and those in `more`. It never includes --yes. */
export function rerun(context: Context, target: Address | readonly Address[], more: Partial<PlanOptions> = {}): string {
  const { cleanup, fix, force, finalize, keepVolumes } = context.options;
  const chosen = more.cleanup ?? cleanup;
  const flags = [
    chosen && `--cleanup=${chosen}`,
    fix && `--fix=${fix}`,
    (more.force ?? force) && '--force',
    (more.finalize ?? finalize) && '--finalize',
    (more.keepVolumes ?? keepVolumes) && '--keep-volumes',
  ];
  return unstick(
    context,
    ...(context.words ?? targetWords([target].flat())),
    ...flags.filter((flag) => typeof flag === 'string'),
    ...(context.catalogueFlags ?? []),
  );
}
