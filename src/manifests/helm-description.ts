// An error of Helm can quote a rejected value, or a whole object. Helm stores that error as the revision's description.
import { MASK, maskCredentials } from '../snapshot/credentials.ts';
import { excerpt } from '../text/words.ts';

const SHORTEST_VALUE = 3;
const LONGEST_DESCRIPTION = 5000;

/** The strings and numbers among the values, also in base64. The longest comes first. */
function leavesOfValues(values: unknown): string[] {
  const [all, leaves] = [[values], new Set<string>()];
  for (const each of all) {
    if (typeof each === 'string' || typeof each === 'number') leaves.add(String(each));
    else if (typeof each === 'object' && each !== null) for (const child of Object.values(each)) all.push(child);
  }
  return [...leaves]
    .filter(({ length }) => length >= SHORTEST_VALUE)
    .flatMap((leaf) => [leaf, Buffer.from(leaf).toString('base64')])
    .sort((a, b) => b.length - a.length);
}

/** A value inside a longer word is not masked. The mask would make the word unreadable, and would give the value away. */
const withoutWord = (text: string, word: string): string =>
  text.includes(word)
    ? text.replace(new RegExp(`(?<![a-zA-Z\\d])${RegExp.escape(word)}(?![a-zA-Z\\d])`, 'g'), MASK)
    : text;

/** A text in quotes, which may lack its closing quote. The first group is set if it is the name of a webhook or a policy. */
const QUOTATION = /(webhook |Policy |binding )?(?:"((?:[^"\\]|\\.)*)(?:"|\\?$)|(?<!\w)'([^']*)(?:'|$))/g;

/** Keeps the words of Helm and of the API server, and the `names` of objects. */
export function withoutValues(description: string, names: ReadonlySet<string>, values: unknown): string {
  // Helm 3 puts each of several errors on a line of its own. Any other line may be a part of a manifest.
  const [first = '', ...lines] = description.slice(0, LONGEST_DESCRIPTION).split('\n');
  const errors = lines.filter((line) => line.startsWith('\t* ')).map((line) => line.slice(3));
  const isCut = lines.filter((line) => line.trim()).length > errors.length;
  const plain = [first.replace(/ \d+ errors? occurred:$/, ''), errors.join('; '), isCut ? '...' : '']
    .filter(Boolean)
    .join(' ')
    // A webhook or a policy can write anything into its message.
    .replace(/(denied (?:the )?request).*/, '$1: ...')
    .replace(/\{(.*\}|.*)|\bmap\[(.*\]|.*)/, '...')
    .replace(/(value: )[^\s"'.][^\s]*(?=:|$)/gi, `$1${MASK}`)
    .replace(QUOTATION, (whole, isName: string | undefined, double: string | undefined, single: string | undefined) =>
      isName || names.has(double ?? single ?? '') ? whole : MASK,
    );
  const hidden = leavesOfValues(values).filter((value) => !names.has(value));
  return excerpt(maskCredentials(hidden.reduce(withoutWord, plain)), 400);
}
