import type { Analyzer } from '../../engine/analyzer.ts';
import { forEachItem } from '../../graph/graph.ts';
import { isPending, RELEASES, statusLabelOf, type Release } from '../../helm/records.ts';
import type { Item } from '../../k8s/resource.ts';
import { failedRelease } from './failed.ts';
import { damagedRecord, removedApi } from './record.ts';
import { listReleases, noteOfRelease, stateOf } from './releases.ts';
import { unfinished } from './unfinished.ts';

const isUnfinished = (status: string): boolean => isPending(status) || status === 'uninstalling';

const mayBeStuck = (release: Item): boolean =>
  isUnfinished(statusLabelOf(release)) || statusLabelOf(release) === 'failed';

const stuckRelease = forEachItem((read, context, item) => {
  const state = stateOf(read, context, item as Release);
  const damaged = damagedRecord(context, state);
  if (damaged) return damaged;
  const [own, removed] = read.all(
    () => {
      if (isUnfinished(state.status)) return unfinished(read, context, state);
      return state.status === 'failed' ? failedRelease(read, context, state) : undefined;
    },
    () => removedApi(read, context, state),
  );
  return [removed && own?.withoutRoot === 'notice' ? undefined : own, removed].filter((each) => each !== undefined);
});

/** Explains Helm releases. Only the newest revision counts, because an older one can stay pending and do no harm. */
export const helmAnalyzer: Analyzer = {
  kinds: [RELEASES],
  status: (item) => ({ state: mayBeStuck(item) ? 'Failed' : 'Current', note: noteOfRelease(item) }),
  rules: [stuckRelease],
  area: 'helm',
  scan: (read, context, namespace) => listReleases(read, context, namespace).releases.filter(mayBeStuck),
};
