import type { TargetResult } from '../findings/diagnosis.ts';
import type { Cause, ChainLink } from '../findings/finding.ts';
import { NAMESPACES } from '../k8s/builtin-types.ts';
import { label, referenceTo, type Address, type Reference } from '../k8s/resource.ts';
import { homeOf } from '../steps/step.ts';
import { count, uniqueBy } from '../text/words.ts';
import type { Page } from './page.ts';

const MOST_BRANCHES = 10;

/** An object in a tree. `parent` is the key of the object that waits for it. */
interface Branch {
  readonly key: string;
  readonly parent?: string;
  readonly name: string;
  readonly note: string;
}

const keyOfObject = (object: Reference): string => object.uid ?? label(object);

export const startsAt = ({ chain: [first] }: Cause, target: Address): boolean =>
  first !== undefined && keyOfObject(first.object) === keyOfObject(referenceTo(target));

/** An object is named with its namespace only where that differs from the namespace above it. */
function branchesOf(chain: readonly ChainLink[], home?: string): Branch[] {
  return chain.map(({ object, note = '' }, index) => {
    const above = chain[index - 1]?.object;
    const within = above?.kind === NAMESPACES.kind ? above.name : (above?.namespace ?? home);
    return {
      key: keyOfObject(object),
      parent: above && keyOfObject(above),
      name: object.kind === 'Teardown' ? `the teardown of ${object.name}` : label(object, within),
      note,
    };
  });
}

export function writeChain(page: Page, chain: readonly ChainLink[]): void {
  page.gap();
  writeTree(page, branchesOf(chain));
}

/** A target, the objects that block it, and below those the chain of each cause. */
export function writeBlockers(
  page: Page,
  { target, blockers = [], name }: TargetResult,
  causes: readonly Cause[],
): void {
  const [root, home] = [keyOfObject(referenceTo(target)), homeOf([target])];
  const own = blockers.find(({ item }) => item.metadata.uid === root)?.note ?? '';
  // Of two chains through one object, the longer one has the better note for it.
  const chains = causes
    .filter((cause) => startsAt(cause, target))
    .map(({ chain }) => chain)
    .sort((a, b) => b.length - a.length);
  const all = [
    { key: root, name: name ?? label(target, home), note: own },
    ...blockers.map(({ item, holdsUp, note }) => ({
      key: item.metadata.uid,
      parent: holdsUp ?? root,
      name: label(item, home),
      note,
    })),
    ...chains.flatMap((chain) => branchesOf(chain, home)),
  ];
  const branches = uniqueBy(all, ({ key }) => key);
  if (branches.length > 1 || own) writeTree(page, branches);
}

function writeTree(page: Page, [root, ...others]: readonly Branch[]): void {
  if (!root) return;
  const children = Map.groupBy(others, ({ parent }) => parent);
  const rows = [{ ...root, branch: '' }];
  const drawn = new Set<string>();
  const draw = (all: readonly Branch[] = [], indent: string = ''): void => {
    const fresh = all.filter(({ key }) => !drawn.has(key)).sort((a, b) => (a.name < b.name ? -1 : 1));
    for (const { key } of fresh) drawn.add(key);
    // Branches that lead to a cause are shown first, so that they are not left out.
    const first = new Set(
      fresh.toSorted((a, b) => Number(children.has(b.key)) - Number(children.has(a.key))).slice(0, MOST_BRANCHES),
    );
    const shown = fresh.length > MOST_BRANCHES + 1 ? fresh.filter((each) => first.has(each)) : fresh;
    for (const [index, each] of shown.entries()) {
      const isLast = index === fresh.length - 1;
      rows.push({ ...each, branch: indent + (isLast ? '└─ ' : '├─ ') });
      draw(children.get(each.key), indent + (isLast ? '   ' : '│  '));
    }
    const more = `and ${count(fresh.length - shown.length, 'more', 'more')}`;
    if (shown.length < fresh.length) rows.push({ key: '', branch: `${indent}└─ `, name: more, note: '' });
  };
  draw(children.get(root.key));
  // Two objects that wait for each other are not below the root.
  draw(others.filter(({ key, parent }) => children.get(key)?.some((child) => child.key === parent)));

  const column =
    Math.min(Math.floor(page.width * 0.65), Math.max(...rows.map(({ branch, name }) => branch.length + name.length))) +
    2;
  for (const { branch, name, note } of rows) {
    const used = branch.length + name.length;
    if (note && used + 2 <= column && 2 + column + note.length <= page.width)
      page.verbatim(`${name}${' '.repeat(column - used)}${note}`, `  ${branch}`);
    else {
      page.say(name, `  ${branch}`);
      if (note) page.say(note, `  ${branch.replace('├─', '│ ').replace('└─', '  ')}    `);
    }
  }
  page.gap();
}
