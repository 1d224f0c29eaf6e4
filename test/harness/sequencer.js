import path from 'node:path';
import Sequencer from '@jest/test-sequencer';

/** The slowest files, slowest first. One of them that started last would keep the run going on a single worker. */
const SLOWEST = [
  'cluster-wide',
  'install',
  'faults',
  'admission',
  'pods',
  'pods-back-off',
  'helm',
  'drain',
  'advice',
  'fixes',
  'live-objects',
  'operators',
  'impact',
  'objects',
  'delete-namespace',
  'connection',
  'teardown-operator',
  'lost-node',
  'drain-kubelet',
  'namespace',
  'rbac',
  'dump',
  'properties',
];

function rankOf(test) {
  const rank = SLOWEST.indexOf(path.basename(test.path, '.test.ts'));
  if (rank >= 0) return rank;
  return SLOWEST.length + (test.context.config.displayName.name === 'e2e' ? 0 : 1);
}

/** jest's own order needs the times of an earlier run, which CI does not have. Without them it goes by file size. */
export default class SlowestFirst extends Sequencer {
  async sort(tests) {
    return (await super.sort(tests)).toSorted((a, b) => rankOf(a) - rankOf(b));
  }
}
