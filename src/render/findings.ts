import type { Cause, Notice, Trace } from '../model/cause.ts';
import type { Cluster } from '../model/report.ts';
import { label } from '../model/resource.ts';
import type { Unseen } from '../model/snapshot.ts';
import { homeOf } from '../model/step.ts';
import { count, excerpt, listOf } from '../model/words.ts';
import type { Page } from './page.ts';
import { writeSpread, writeTimeline } from './pods.ts';

const MOST_BRANCHES = 10;
const MOST_TREES = 10;

export function writeContext(page: Page, { context, server }: Pick<Cluster, 'context' | 'server'>): void {
  page.say(`Context ${context} (${server})`);
  page.gap();
}

/** With one cause it leads, before the tree and the evidence. With more, each follows the trees in turn. */
export function writeFindings(page: Page, all: readonly Trace[], causes: readonly Cause[]): void {
  const traces = all.filter(({ of }) => of !== 'workload');
  const [only] = causes.length === 1 && traces.length === 1 && all.length === 1 ? causes : [];
  for (const trace of traces.slice(0, MOST_TREES)) {
    page.say(trace.headline);
    if (only) page.say(only.summary, '', page.paint.bold);
    page.gap();
    writeTree(page, trace);
  }
  if (traces.length > MOST_TREES)
    page.say(
      `Also stuck: ${listOf(
        traces.slice(MOST_TREES).map(({ target }) => label(target)),
        5,
      )}.`,
    );
  if (only) writeDetails(page, only);
  else writeCauses(page, causes, all.length > 1 ? undefined : homeOf(traces.map(({ target }) => target)));
}

export function writeCauses(page: Page, causes: readonly Cause[], home?: string): void {
  for (const cause of causes) {
    page.gap();
    page.say(cause.summary, '', page.paint.bold);
    if (cause.spread) writeSpread(page, cause);
    else if (cause.affected.length > 0)
      page.under('Holds', [
        {
          text: listOf(
            cause.affected.map((item) => label(item, home)),
            4,
          ),
        },
      ]);
    writeDetails(page, cause);
  }
}

function writeDetails(page: Page, { evidence, advice }: Cause): void {
  page.under(
    'Evidence',
    evidence.map((text) => ({ text })),
  );
  page.under('Next', advice);
  page.gap();
}

function writeTree(page: Page, { target, blockers, name: title }: Trace): void {
  const root = blockers.find(({ item }) => item.metadata.uid === target.uid);
  if (blockers.length === (root ? 1 : 0) && !root?.note) return;
  const home = homeOf([target]);
  const children = Map.groupBy(
    blockers.filter((each) => each !== root),
    ({ holdsUp }) => holdsUp ?? target.uid,
  );
  const rows = [{ branch: '', name: title ?? label(target, home), note: root?.note ?? '' }];
  const drawn = new Set<string>();
  const draw = (all: Trace['blockers'], indent: string): void => {
    const fresh = all
      .filter(({ item }) => !drawn.has(item.metadata.uid))
      .map((each) => ({ ...each, name: label(each.item, home) }));
    for (const { item } of fresh) drawn.add(item.metadata.uid);
    const shown = fresh
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .slice(0, fresh.length > MOST_BRANCHES + 1 ? MOST_BRANCHES : undefined);
    for (const [index, { item, name, note }] of shown.entries()) {
      const isLast = index === fresh.length - 1;
      rows.push({ branch: indent + (isLast ? '└─ ' : '├─ '), name, note });
      draw(children.get(item.metadata.uid) ?? [], indent + (isLast ? '   ' : '│  '));
    }
    if (shown.length < fresh.length)
      rows.push({
        branch: `${indent}└─ `,
        name: `and ${count(fresh.length - shown.length, 'more', 'more')}`,
        note: '',
      });
  };
  draw(children.get(target.uid) ?? [], '');
  // Objects that wait for each other in a ring hang from no root.
  draw(
    blockers.filter(
      ({ item, holdsUp }) =>
        item !== root?.item &&
        holdsUp !== undefined &&
        children.get(item.metadata.uid)?.some((child) => child.item.metadata.uid === holdsUp),
    ),
    '',
  );

  const column =
    Math.min(Math.floor(page.width / 2), Math.max(...rows.map(({ branch, name }) => branch.length + name.length))) + 2;
  for (const { branch, name, note } of rows) {
    const used = branch.length + name.length;
    const rest = branch.replace('├─', '│ ').replace('└─', '  ');
    if (note && used + 2 <= column && 2 + column + note.length <= page.width)
      page.verbatim(`${name}${' '.repeat(column - used)}${note}`, `  ${branch}`);
    else {
      page.say(name, `  ${branch}`);
      if (note) page.say(note, `  ${rest}    `);
    }
  }
  page.gap();
}

export function writeNotices(page: Page, notices: readonly Notice[]): void {
  for (const { code, summary, details = [], advice = [] } of notices) {
    page.gap();
    if (['volumes-at-risk', 'kept', 'overruled', 'in-use', 'tracked'].includes(code))
      page.say(`Warning: ${summary}`, '', page.paint.yellow);
    else page.say(summary);
    writeTimeline(page, details);
    page.under('Next', advice);
  }
  page.gap();
}

export function writeUnseen(page: Page, unseen: readonly Unseen[]): void {
  if (unseen.length === 0) return;
  page.gap();
  page.say('Not seen', '', page.paint.bold);
  const groups = Map.groupBy(unseen, ({ reason }) =>
    reason.includes(' is forbidden: User ') ? 'you may not read this' : excerpt(reason, 200),
  );
  for (const [reason, some] of [...groups].slice(0, 6))
    page.say(
      `${listOf(
        some.map(({ what }) => what),
        4,
      )}: ${reason}`,
      '  ',
    );
  if (groups.size > 6) page.say('For the rest, use -o json.', '  ');
  page.gap();
}
