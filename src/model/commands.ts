import { NAMESPACES } from './builtin-types.ts';
import type { Context, PlanOptions } from './context.ts';
import { kubectlArguments, sameType, type Address } from './resource.ts';

/** Characters that a terminal acts on or hides: controls, line separators, and invisible formatting such as bidi marks. */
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

export const kubectl = ({ connectionFlags }: Connected, ...words: readonly string[]): string =>
  ['kubectl', ...words, ...connectionFlags].map(quote).join(' ');

export const unstick = (context: Connected, ...words: readonly string[]): string =>
  kubectl(context, 'unstick', ...words);

/** The words after `kubectl unstick` that name a target. A namespace without a UID is gone, and has left orphans. */
function targetWords(target: Address): string[] {
  if (!sameType(target.type, NAMESPACES)) return kubectlArguments(target);
  return [target.uid === undefined ? 'orphans' : 'ns', target.name];
}

/** The command that fixes a target with the flags given so far, and these. It never carries --yes. */
export function rerun(context: Context, target: Address, more: Partial<PlanOptions> = {}): string {
  const { cleanup, force, finalize, keepVolumes } = context.options;
  const chosen = more.cleanup ?? cleanup;
  const flags = [
    chosen && `--cleanup=${chosen}`,
    (more.force ?? force) && '--force',
    (more.finalize ?? finalize) && '--finalize',
    (more.keepVolumes ?? keepVolumes) && '--keep-volumes',
  ];
  return unstick(
    context,
    ...(context.words ?? targetWords(target)),
    ...flags.filter((flag) => typeof flag === 'string'),
  );
}
