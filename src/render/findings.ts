import { homeOfResults, type Notice, type TargetResult } from '../findings/diagnosis.ts';
import type { Advice, Cause } from '../findings/finding.ts';
import type { Cluster } from '../findings/report.ts';
import { labelsOf } from '../k8s/resource.ts';
import { isNotCollected, namesOfUnseen, type Unseen } from '../snapshot/query.ts';
import { count, excerpt } from '../text/words.ts';
import type { Page } from './page.ts';
import { writeSpread, writeTimeline } from './pods.ts';
import { inReadingOrder, needsConsent, selectCauses, writeLeftOut } from './selection.ts';
import { startsAt, writeBlockers, writeChain } from './tree.ts';

const MOST_TREES = 10;
const MOST_FIXES = 2;

export function writeContext(page: Page, { context, server }: Pick<Cluster, 'context' | 'server'>): void {
  page.say(`Context ${context} (${server})`);
  page.gap();
}

/** A single cause is printed before the tree. Several causes are printed after the trees. Returns those left out. */
export function writeFindings(page: Page, all: readonly TargetResult[], causes: readonly Cause[]): Cause[] {
  const results = all.filter(({ headline, isNamedLive }) => headline ?? isNamedLive);
  const [only] = causes.length === 1 && results.length === 1 && all.length === 1 ? causes : [];
  const [drawn, rest] = [results.slice(0, MOST_TREES), results.slice(MOST_TREES).map(({ target }) => target)];
  for (const result of drawn) {
    if (result.headline) page.say(result.headline);
    if (only) page.say(only.summary, '', page.paint.bold);
    page.gap();
    writeBlockers(page, result, causes);
  }
  if (rest.length > 0) page.say(`Also stuck: ${labelsOf(rest, 5)}.`);
  if (!only) {
    const home = all.length > 1 ? undefined : homeOfResults(results);
    return writeCauses(page, causes, { home, drawn, isRequired: needsConsent(all) });
  }
  writeDetails(page, only);
  return [];
}

interface Surroundings {
  /** The namespace that needs no mention. */
  readonly home?: string;
  /** The targets whose trees are on the page already. */
  readonly drawn?: readonly TargetResult[];
  /** Such a cause is never left out. */
  readonly isRequired?: (cause: Cause) => boolean;
}

export function writeCauses(page: Page, causes: readonly Cause[], surroundings: Surroundings = {}): Cause[] {
  const { fullCommand } = page;
  const linesOf = (cause: Cause): number => page.linesOf((draft) => writeCause(draft, cause, surroundings));
  const { isRequired = (): boolean => false } = surroundings;
  const selected = fullCommand && causes.length > 1 ? selectCauses(causes, linesOf, isRequired) : new Set(causes);
  for (const cause of inReadingOrder(causes)) if (selected.has(cause)) writeCause(page, cause, surroundings);
  const leftOut = causes.filter((cause) => !selected.has(cause));
  writeLeftOut(page, leftOut);
  return leftOut;
}

function writeCause(page: Page, cause: Cause, { home, drawn = [] }: Surroundings): void {
  page.gap();
  page.say(cause.summary, '', page.paint.bold);
  // A chain of two objects says no more than the lines below.
  if (cause.chain.length > 2 && !drawn.some(({ target }) => startsAt(cause, target))) writeChain(page, cause.chain);
  if (cause.spread) writeSpread(page, cause);
  else if (cause.affected.length > 0) page.under('Affects', [{ text: labelsOf(cause.affected, 4, home) }]);
  writeDetails(page, cause);
}

function writeDetails(page: Page, { evidence, logs = [], advice, fixes = [] }: Cause): void {
  const lines = (texts: readonly string[]): Advice[] => texts.map((text) => ({ text }));
  page.under('Evidence', lines(evidence));
  page.under('Log', lines(logs));
  page.under('Next', advice);
  const offers = fixes
    .filter(({ isChosen }) => !isChosen)
    .map(({ summary, risk, command }) => ({ text: `(${risk}) ${summary}`, command }));
  const more = `${count(offers.length - MOST_FIXES, 'more fix is', 'more fixes are')} left out. To list all of them, use -o json.`;
  page.under('Fix', offers.length > MOST_FIXES ? [...offers.slice(0, MOST_FIXES), { text: more }] : offers);
  page.gap();
}

export function writeNotices(page: Page, notices: readonly Notice[]): void {
  for (const { level, summary, details = [], advice = [] } of notices) {
    page.gap();
    if (level) page.say(`Warning: ${summary}`, '', page.paint.yellow);
    else page.say(summary);
    writeTimeline(page, details);
    page.under('Next', advice);
  }
  page.gap();
}

/** What a dump lacks has a notice of its own. */
export function writeUnseen(page: Page, all: readonly Unseen[]): void {
  const unseen = all.filter((each) => !isNotCollected(each));
  if (unseen.length === 0) return;
  page.gap();
  page.say('Could not read', '', page.paint.bold);
  const groups = Map.groupBy(unseen, ({ reason }) =>
    reason.includes(' is forbidden: User ') ? 'permission denied' : excerpt(reason, 200),
  );
  for (const [reason, some] of [...groups].slice(0, 6)) page.say(`${namesOfUnseen(some, 4)}: ${reason}`, '  ');
  if (groups.size > 6) page.say('For the rest, use -o json.', '  ');
  page.gap();
}
