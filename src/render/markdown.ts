// The report for a ticket or a job summary.
import { homeOfResults, isInconclusive, type Notice } from '../findings/diagnosis.ts';
import type { Advice, Cause } from '../findings/finding.ts';
import type { ReportedCause } from '../findings/report.ts';
import type { FleetResult, RunResult } from '../findings/result.ts';
import { label } from '../k8s/resource.ts';
import { isNotCollected } from '../snapshot/query.ts';
import { fold, summarize } from '../steps/step.ts';
import { count, excerpt, timestamp, unique } from '../text/words.ts';
import { allClearOf, describeDump, FOR_THAT_CLUSTER } from './diagnosis.ts';
import { writeDiff } from './diff.ts';
import { summaryOf } from './fleet.ts';
import { code, fenced, fencedPage, inline } from './markdown-text.ts';
import { leadIn, Page } from './page.ts';
import { consequenceOf, riskOf } from './plan.ts';
import { writeChain } from './tree.ts';

/** GitHub takes at most 1 MiB as a job summary. The JSON report is complete. */
const MOST_CAUSES = 50;
const MOST_AFFECTED = 10;
const MOST_STEPS = 50;

/** The paragraphs of a document. Those that are false are left out. */
type Blocks = (string | false | undefined)[];

const join = (blocks: Blocks): string => `${blocks.filter(Boolean).join('\n\n')}\n`;

const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${inline(line)}`).join('\n');

const section = (title: string, body: string | false): Blocks => (body ? [`**${title}**`, body] : []);

const leftOut = (total: number, most: number, what: string): string | false =>
  total > most &&
  `${count(total - most, `more ${what} is`, `more ${what}s are`)} left out. The report of \`-o json\` has all of them.`;

const adviceList = (advice: readonly Advice[]): string =>
  advice
    .map(({ text, command }) =>
      command ? `- ${inline(leadIn(text))}\n${fenced('sh', command, '  ')}` : `- ${inline(text)}`,
    )
    .join('\n');

const STATES: Readonly<Record<ReportedCause['status'], string>> = {
  fixable: 'The plugin can fix it.',
  waiting: 'It should pass by itself.',
  blocked: 'It needs a flag or a person.',
  resolved: 'It is fixed.',
};

function causeBlocks(cause: Cause, state: ReportedCause['status'], heading: string, withLogs: boolean): Blocks {
  const { summary, since, chain, spread, evidence, logs = [], advice, fixes = [] } = cause;
  const affected = spread?.workloads ?? cause.affected.map((each) => label(each));
  const more = affected.length > MOST_AFFECTED ? [`and ${count(affected.length - MOST_AFFECTED, 'more', 'more')}`] : [];
  const offers = fixes
    .filter(({ isChosen }) => !isChosen)
    .map(({ summary, risk, command }) => ({ text: `(${risk}) ${summary}`, command }));
  return [
    `${heading} ${inline(summary)}`,
    `Cause ${code(cause.code)}${since ? `, since ${code(timestamp(since) ?? '')}` : ''}. ${STATES[state]}`,
    chain.length > 1 && fencedPage('text', (page) => writeChain(page, chain)),
    ...section('Affects', bullets([...affected.slice(0, MOST_AFFECTED), ...more])),
    ...section('Evidence', bullets(evidence)),
    ...section('Log', withLogs && logs.length > 0 && fenced('text', logs.join('\n'))),
    ...section('Next', state !== 'resolved' && adviceList(advice)),
    ...section('Fix', state !== 'resolved' && adviceList(offers.slice(0, MOST_AFFECTED))),
  ];
}

function stepBlocks({ steps, results, ending }: RunResult): Blocks {
  const shown = steps.slice(0, MOST_STEPS).map(({ step }) => step);
  const sentOf = new Map(steps.map(({ step, sent }) => [step, sent]));
  const home = homeOfResults(results);
  // The numbers are the same as in the diff.
  const lines = fold(shown).map((some, index) => {
    const outcomes = some.flatMap((step) =>
      [riskOf(step), sentOf.get(step)?.status ?? 'planned', sentOf.get(step)?.detail ?? []].flat(),
    );
    return `${index + 1}. ${inline(`${summarize(some, home)} (${unique(outcomes).join(', ')}). ${consequenceOf(some, home) ?? ''}`)}`;
  });
  const diff = (page: Page): void => writeDiff(page, shown, home);
  return [
    lines.join('\n'),
    leftOut(steps.length, MOST_STEPS, 'step'),
    ending === 'looked' && fencedPage('diff', diff),
    ending === 'looked' && 'Nothing was changed.',
  ];
}

/** `level` is the heading of its sections, such as `##`. */
function resultBlocks(result: RunResult, level: string, withLogs: boolean): Blocks {
  const { cluster, dump, endedAt, outcome, results, causes, resolved, steps, notices, unseen, run, error } = result;
  const state = results.length > 0 && results.every(isInconclusive) ? 'not fully checked' : outcome;
  const facts = [
    cluster.server && `Cluster: ${code(cluster.context)} at ${code(cluster.server)}`,
    dump && `Dump: ${inline(describeDump(dump))}`,
    endedAt && `Time: ${code(timestamp(endedAt) ?? '')}${dump && dump.timeSource !== 'recorded' ? ' or later' : ''}`,
    `Result: **${state}**${causes.length > 0 ? `, ${count(causes.length, 'cause')}` : ''}`,
    run && `Run: ${code(run)}`,
    error && `Error: ${inline(error.message)}`,
  ];
  const all = [
    ...causes.map((cause) => [cause, cause.state] as const),
    ...resolved.map((cause) => [cause, 'resolved'] as const),
  ];
  const failed = unseen.filter((each) => !isNotCollected(each));
  const noticeBlocks = ({ level: severity, summary, details = [], advice = [] }: Notice): Blocks => [
    `${severity ? '**Warning:** ' : ''}${inline(summary)}`,
    details.length > 0 && fenced('text', details.join('\n')),
    adviceList(advice),
  ];
  return [
    facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join('\n'),
    outcome === 'clear' && inline(allClearOf(result) ?? ''),
    dump && results.length > 0 && FOR_THAT_CLUSTER,
    ...all
      .slice(0, MOST_CAUSES)
      .flatMap(([cause, status], index) => causeBlocks(cause, status, `${level} ${index + 1}.`, withLogs)),
    leftOut(all.length, MOST_CAUSES, 'cause'),
    ...(notices.length > 0
      ? [
          `${level} Notices`,
          ...notices.slice(0, MOST_CAUSES).flatMap(noticeBlocks),
          leftOut(notices.length, MOST_CAUSES, 'notice'),
        ]
      : []),
    ...(steps.length > 0 ? [`${level} Steps`, ...stepBlocks(result)] : []),
    ...(failed.length > 0
      ? [
          `${level} Could not read`,
          bullets(failed.slice(0, MOST_AFFECTED).map(({ what, reason }) => `${what}: ${excerpt(reason, 200)}`)),
          leftOut(failed.length, MOST_AFFECTED, 'read'),
        ]
      : []),
  ];
}

const TITLE = '# Report of kubectl unstick';

export const markdownOf = (result: RunResult, withLogs: boolean = false): string =>
  join([TITLE, ...resultBlocks(result, '##', withLogs)]);

/** The line for each cluster comes first here, because a ticket is read from the top. */
export function fleetMarkdownOf(all: readonly FleetResult[], withLogs: boolean = false): string {
  const lines = all.map((each) => {
    const [state, detail] = summaryOf(each);
    return `- ${code(each.cluster.context)}: **${state}**. ${inline(detail)}`;
  });
  const sections = all.flatMap(({ cluster, result, error }) => [
    `## Context ${code(cluster.context)}`,
    ...(result
      ? resultBlocks(result, '###', withLogs)
      : [`**Failed:** ${inline(error.message)}`, inline(error.next ?? '')]),
  ]);
  return join([TITLE, lines.join('\n'), ...sections]);
}
