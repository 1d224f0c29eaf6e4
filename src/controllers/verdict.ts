import { LEASES } from '../model/builtin-types.ts';
import type { Verdict } from '../model/cause.ts';
import type { Look } from '../model/look.ts';
import { isMarked } from '../model/objects.ts';
import { label, typeName, type Item } from '../model/resource.ts';
import { capital, duration, listOf } from '../model/words.ts';
import { search, type Search } from './candidates.ts';
import type { Question } from './clues.ts';
import { lapsesAt } from './leases.ts';
import { domainOf, isApplier, provisionerOf } from './names.ts';
import { eventsSinceMarked, reasonToBeOutOfSight, signOfLife } from './signs.ts';
import { TIES, type Candidate } from './ties.ts';
import { healthOf, isNamespaceGoing, type Health } from './workloads.ts';

interface Examined extends Candidate {
  readonly health: Health;
}

export interface Judgement {
  readonly verdict: Verdict;
  readonly evidence: readonly string[];
  /** The workload that a verdict of working or stopped is about. */
  readonly controller?: Examined;
  /** Set when several stopped workloads fit equally well, so that waking one would be a guess. */
  readonly isAmbiguous?: boolean;
}

/** Decides whether anything will ever remove a finalizer from these items, which share a type and a namespace. */
export function judge(look: Look, question: Question, items: readonly Item[]): Judgement {
  const { finalizer, item, managers } = question;
  const key = [
    'search',
    finalizer,
    typeName(item.type),
    item.metadata.namespace,
    provisionerOf(item),
    ...managers,
  ].join(' ');
  const [found, eventsRead] = look.all(
    () => look.once(key, () => search(look, question)),
    () => items.every((each) => eventsSinceMarked(look, each) !== undefined),
  );
  const examined = look.each(found.candidates, (candidate) => examine(look, candidate, item));
  const leaving = examined.filter(({ health }) => health.state === 'being-deleted');
  const staying = examined.filter((each) => !leaving.includes(each));
  const firmest = TIES.map((tie) => staying.filter((each) => each.tie === tie)).find((tier) => tier.length > 0) ?? [];
  const origin = managers.length > 0 ? [originOf(question)] : [];
  const about = (each: Examined): string => describe(each, item);

  const working = firmest.find((each) => each.tie !== 'suspect' && isRunning(each) && each.mayFinish === true);
  if (working) return { verdict: 'working', controller: working, evidence: [...origin, about(working)] };

  // Whatever a workload that we can see has written is no sign of another that we cannot.
  const seen = examined.some(({ tie }) => tie !== 'suspect');
  const doubts = [
    ...(found.complete && (eventsRead || seen) ? [] : ['Not everything that could show a controller could be read.']),
    ...firmest.flatMap((each) => doubtAbout(each, item) ?? []),
    ...strayLeases(look, found),
    ...(firmest.length > 0 ? [] : outsiders(found)),
    ...(firmest.length > 0 ? [] : [reasonToBeOutOfSight(look, question) ?? []].flat()),
    ...(seen ? [] : items.flatMap((each) => signOfLife(look, question, each) ?? []).slice(0, 2)),
  ];
  if (doubts.length > 0) return { verdict: 'unknown', evidence: [...origin, ...doubts] };

  // Of several copies, the one with the rights is the one for this object.
  const likeliest = firmest.some((each) => each.mayFinish) ? firmest.filter((each) => each.mayFinish) : firmest;
  const stopped = likeliest.find(isRunning) ?? likeliest.find(({ health }) => health.state === 'down') ?? likeliest[0];
  if (stopped) {
    const others = staying
      .filter((each) => each !== stopped)
      .slice(0, 3)
      .map((each) => `Also: ${about(each)}`);
    const isAmbiguous = firmest.filter((each) => each.mayFinish).length > 1;
    return {
      verdict: 'stopped',
      controller: stopped,
      isAmbiguous,
      evidence: [...origin, about(stopped), ...others, ...outsiders(found)],
    };
  }
  const domain = domainOf(finalizer);
  const realm = domain?.endsWith(`.${item.type.group}`) ? item.type.group : (domain ?? finalizer);
  const nobody = `No ${leaving.length > 0 ? 'other ' : ''}workload, Lease or role binding in the cluster answers for ${realm}.`;
  return {
    verdict: 'gone',
    evidence: [
      ...origin,
      ...leaving.map(({ workload, health }) => `${label(workload.item)} ${health.detail}.`),
      nobody,
    ],
  };
}

const isRunning = ({ health }: Examined): boolean => health.state === 'ready' || health.state === 'starting';

function examine(look: Look, candidate: Candidate, item: Item): Examined {
  const [health, going] = look.all(
    () => healthOf(look, candidate.workload),
    () => isNamespaceGoing(look, candidate.workload.namespace),
  );
  // Its pods go first, so it can only finish what is marked while one of them still runs.
  const stillAble =
    health.state === 'ready' &&
    candidate.mayFinish !== false &&
    (isMarked(item) || item.metadata.namespace !== candidate.workload.namespace);
  return {
    ...candidate,
    health: going && !stillAble ? { state: 'being-deleted', detail: 'is being deleted with its namespace' } : health,
  };
}

function originOf({ finalizer, managers, entry }: Question): string {
  const who = listOf(managers.map((manager) => `"${manager}"`));
  return managers.every((manager) => isApplier(manager) && !entry?.owner.workloads.includes(manager))
    ? `${finalizer} came with a manifest or a command (${who}).`
    : `${who} set ${finalizer}.`;
}

function describe({ workload, why, health, mayFinish }: Examined, { type, metadata }: Item): string {
  const where = metadata.namespace ? ` in ${metadata.namespace}` : '';
  const rights =
    mayFinish === false ? `, and its service account may neither update nor patch ${typeName(type)}${where}` : '';
  return `${label(workload.item)} ${why}. It ${health.detail}${rights}.`;
}

function doubtAbout(candidate: Examined, item: Item): string | undefined {
  if (candidate.tie === 'suspect')
    return `${describe(candidate, item)} Nothing says whether this finalizer is its own.`;
  if (candidate.health.state === 'periodic') return describe(candidate, item);
  return isRunning(candidate) && candidate.mayFinish === undefined
    ? `${describe(candidate, item)} Its rights could not be checked.`
    : undefined;
}

function strayLeases(look: Look, found: Search): string[] {
  const going = look.each(found.strayLeases, ({ metadata }) => isNamespaceGoing(look, metadata.namespace ?? ''));
  return found.strayLeases
    .filter((_, index) => !going[index])
    .map(
      (lease) =>
        `${label({ type: LEASES, metadata: lease.metadata })} is held by "${lease.spec?.holderIdentity ?? ''}", which is no workload here. ` +
        `Unless it is renewed, it lapses in ${duration(Math.max(lapsesAt(lease) - look.now, 1000))}.`,
    );
}

const outsiders = (found: Search): string[] =>
  found.outsiders
    .slice(0, 3)
    .map(
      ({ holder, role }) =>
        `${capital(holder.kind)} "${holder.name ?? ''}" ${holder.kind === 'ServiceAccount' ? 'has a long-lived token in use, and ' : ''}is bound to ${role}, as a controller outside the cluster would be.`,
    );
