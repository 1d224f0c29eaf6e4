// Turns the findings that are not stuck into notices.
import { label, labelsOf, referenceTo, uniqueItems } from '../k8s/resource.ts';
import { Reader } from '../snapshot/reader.ts';
import { unique, uniqueBy } from '../text/words.ts';
import type { Context } from './context.ts';
import type { Notice } from './diagnosis.ts';
import type { Explanation, Finding } from './finding.ts';

const MOST_DETAILS = 3;
const MOST_NOTICES = 5;

/** The findings that become notices under their own code. A scan shows a few of each code, and counts the rest. */
function ownNotices(read: Reader, { named }: Context, findings: readonly Finding[]): Notice[] {
  const own = findings.filter(({ notStuck }) => notStuck === 'harmless' || notStuck === 'in-progress');
  return read.flatMap([...Map.groupBy(own, ({ code }) => code)], ([code, same]): Notice[] => {
    const shown = named ? same : same.slice(0, MOST_NOTICES);
    const notices = read.each(shown, (finding): Notice => {
      const { summary = '', evidence, advice = [] } = explanationFor(read, finding);
      const fixes = (finding.fixes ?? []).map(({ summary: text, command }) => ({ text, command }));
      const affected = uniqueBy([finding.subject, ...finding.affected.map(referenceTo)], (each) => label(each));
      const replacesAllClear = finding.notStuck === 'in-progress';
      return { code, summary, affected, details: evidence, advice: [...advice, ...fixes], replacesAllClear };
    });
    const affected = same.slice(shown.length).map(({ subject }) => subject);
    return affected.length > 0
      ? [...notices, { code, summary: `The same is true of ${labelsOf(affected)}.`, affected }]
      : notices;
  });
}

const explanationFor = (read: Reader, finding: Finding): Partial<Explanation> => ({
  ...finding,
  ...read.explain((detail) => finding.explain?.(detail, [finding])),
});

/** A scan leaves out what is deliberate, and has one notice for what is too young and one for what is unknown. */
export function noticesFor(read: Reader, context: Context, findings: readonly Finding[]): Notice[] {
  const { named, options } = context;
  const explained = (finding: Finding): Partial<Explanation> => explanationFor(read, finding);
  const young = findings.filter(({ notStuck }) => notStuck === 'too-young');
  const deliberate = findings.filter(({ notStuck }) => named && notStuck === 'deliberate');
  const unknown = findings.filter(({ notStuck }) => notStuck === 'unknown');
  const undecided = uniqueItems(unknown.flatMap((each) => each.affected)).map(referenceTo);
  const details = (some: readonly Finding[]): string[] =>
    unique(read.each(some.slice(0, MOST_DETAILS), (each) => explained(each).summary ?? ''));
  const affected = uniqueItems(young.flatMap((each) => each.affected.slice(0, 1))).map(referenceTo);
  const tooYoung = (): Notice => ({
    code: 'too-young',
    summary: `It is too early to call ${labelsOf(affected)} stuck.`,
    affected,
    details: details(young),
    advice: options.stuckAfter > 0 ? [{ text: 'To diagnose such objects sooner, add --stuck-after=0s.' }] : [],
  });
  return [
    ...read.each(deliberate, (finding): Notice => {
      const { summary = '', advice = [] } = explained(finding);
      const fixes = (finding.fixes ?? []).map(({ summary: text, command }) => ({ text, command }));
      return { code: 'not-stuck', summary, affected: finding.affected.map(referenceTo), advice: [...fixes, ...advice] };
    }),
    ...ownNotices(read, context, findings),
    ...(unknown.length > 0
      ? [
          {
            code: 'cannot-tell',
            summary: `It is not known whether ${labelsOf(undecided)} ${undecided.length > 1 ? 'work' : 'works'}.`,
            affected: undecided,
            details: details(unknown),
          },
        ]
      : []),
    ...(young.length > 0 ? [tooYoung()] : []),
  ];
}
