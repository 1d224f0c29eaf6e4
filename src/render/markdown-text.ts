// Writes text as Markdown in which nothing from a cluster can become markup, a link or a mention.
// A backslash would not be enough: GitHub finds mentions, issue numbers and links after it has removed the backslashes.
import { Page, printable } from './page.ts';

const PLAIN_WORD = /^["(]*[A-Za-z0-9]+([-,'/][A-Za-z0-9]+)*["'),.:;?]*$/;
/** A commit, a ticket such as GH-12, or the name of an object such as pod/web. */
const REFERENCE = /\b[0-9a-f]{7,}\b|\b[A-Za-z][A-Za-z0-9]*-\d|[A-Za-z]\//i;
const LIST_MARKER = /^\d+[.)]$/;

const longestRun = (text: string): number =>
  (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);

export function code(text: string): string {
  const safe = printable(text);
  const [ticks, pad] = ['`'.repeat(longestRun(safe) + 1), safe.includes('`') ? ' ' : ''];
  return `${ticks}${pad}${safe}${pad}${ticks}`;
}

/** A sentence on one line. Each word that is not plain English goes into a code span. */
export function inline(text: string): string {
  return printable(text)
    .split(/\s+/)
    .filter(Boolean)
    .map((word, index) => {
      if (PLAIN_WORD.test(word) && !REFERENCE.test(word) && !(index === 0 && LIST_MARKER.test(word))) return word;
      const [, start = '', core = '', end = ''] = /^(["(]{0,2})(.+?)(["),.:;]{0,3})$/s.exec(word) ?? [];
      return `${start}${code(core)}${end}`;
    })
    .join(' ');
}

/** A code block that no line of its content can close. `indent` puts it into a list item. */
export function fenced(language: string, text: string, indent: string = ''): string {
  const fence = '`'.repeat(Math.max(3, longestRun(text) + 1));
  return [`${fence}${language}`, ...text.trimEnd().split('\n').map(printable), fence]
    .map((line) => (line ? indent + line : ''))
    .join('\n');
}

/** What `write` would print on a terminal, as a code block. */
export function fencedPage(language: string, write: (page: Page) => void): string {
  const page = new Page({ width: 100, colour: false });
  write(page);
  return fenced(language, page.toString());
}
