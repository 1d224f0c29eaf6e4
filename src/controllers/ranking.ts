import { containersOf, templateOf } from '../k8s/pods.ts';
import { LEVELS } from './access.ts';
import { isLinked, isNamed, type Candidate, type Evidence } from './matching.ts';
import type { WorkloadProfile } from './workloads.ts';

/** The first number that differs decides. */
function rankOf(evidence: Evidence & Pick<Candidate, 'doubt'>): number[] {
  const { signs, access, mayFinish, doubt } = evidence;
  const isAble = mayFinish !== false;
  return [
    isAble && signs.isCatalogued,
    isAble && signs.manager !== undefined,
    isAble && access.level === 'controller',
    // A controller that has lost its permission comes before the users of its type.
    !doubt && (signs.hasPlainName || (!isAble && (isNamed(evidence) || signs.isLabelled || access.namesStatus))),
    isAble && Math.max(1, LEVELS.indexOf(access.level)),
    !signs.isHelper,
    isLinked(evidence),
    signs.soundsLikeController,
  ].map(Number);
}

const difference = (a: readonly number[], b: readonly number[]): number =>
  a.map((each, index) => each - (b[index] ?? 0)).find(Boolean) ?? 0;

export const outranks = (a: Evidence, b: Evidence): boolean => difference(rankOf(a), rankOf(b)) > 0;

/** Workloads with the same program are copies of one controller. */
export const programOf = ({ object, images, commands }: WorkloadProfile): string =>
  JSON.stringify([
    images,
    commands,
    containersOf(templateOf(object)).map(({ args }) =>
      args?.find((each, index) => index === 0 && !each.startsWith('-')),
    ),
  ]);

/**
 * The candidates that match best. An identified controller comes before all others, so a running dashboard with
 * permissions on a type cannot hide that the operator is stopped.
 */
export function strongest<T extends Candidate>(candidates: readonly T[]): T[] {
  const identified = candidates.filter(({ doubt }) => !doubt);
  if (identified.length === 0) return candidates.toSorted((a, b) => difference(rankOf(b), rankOf(a)));
  const best = identified.filter((each) => !identified.some((other) => outranks(other, each)));
  const preferred = [best.filter(({ signs }) => signs.isOwnName), best.filter(({ signs }) => signs.lease), best];
  const programs = preferred.find(({ length }) => length > 0)?.map(({ workload }) => programOf(workload));
  return best.filter(({ workload }) => programs?.includes(programOf(workload)));
}
