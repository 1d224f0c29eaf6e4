import type { Analyzer } from '../../engine/analyzer.ts';
import { forEachItem } from '../../graph/graph.ts';
import { isPending, RELEASES, statusLabelOf, type Release } from '../../helm/records.ts';
import type { Item } from '../../k8s/resource.ts';
import { failedRelease, leftHooks } from './failed.ts';
import { damagedRecord, removedApi } from './record.ts';
import { listReleases, noteOfRelease, recordWrittenAt, stateOf } from './releases.ts';
import { unfinished } from './unfinished.ts';

const isUnfinished = (status: string): boolean => isPending(status) || status === 'uninstalling';

const mayBeStuck = (release: Item): boolean =>
  isUnfinished(statusLabelOf(release)) || statusLabelOf(release) === 'failed';

const stuckRelease = forEachItem((read, context, item) => {
  const state = stateOf(read, context, item as Release);
  const damaged = damagedRecord(context, state);
  const since = recordWrittenAt(read, state.release.newest);
  if (damaged) return { since, ...damaged };
  const isFailed = state.status === 'failed';
  const [own, ...found] = read.all(
    () =>
      isUnfinished(state.status)
        ? unfinished(read, context, state)
        : isFailed
          ? failedRelease(read, context, state)
          : undefined,
    () => removedApi(read, context, state),
    () => (isFailed ? leftHooks(read, context, state) : undefined),
  );
  const blocking = found.flatMap((each) =>
    each ? { since: each.code === 'helm-hook-left' ? since : undefined, ...each } : [],
  );
  // With something that blocks the next upgrade, a failed release is no notice.
  return own
    ? [blocking.length > 0 && own.withoutRoot ? { ...own, withoutRoot: 'nothing' } : own, ...blocking]
    : blocking;
});

/** Explains Helm releases. Only the newest revision counts, because an older one can stay pending and do no harm. */
export const helmAnalyzer: Analyzer = {
  kinds: [RELEASES],
  status: (item) => ({ state: mayBeStuck(item) ? 'Failed' : 'Current', note: noteOfRelease(item) }),
  rules: [stuckRelease],
  area: 'helm',
  scan: (read, context, namespace) => listReleases(read, context, namespace).releases.filter(mayBeStuck),
};
