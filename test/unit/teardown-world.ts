import { writesIn } from '../../src/steps/step.ts';
import { account, binding, clusterRole, deployment } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { NOW, type World } from './snapshot.ts';

export const CLEANUP = ['acme.example/cleanup'];

export const ownedBy = (apiVersion: string, kind: string, name: string, within = 'shop') => ({
  ownerReferences: [{ apiVersion, kind, name, uid: `${kind}:${within}:${name}`, controller: true }],
});

export const owned = (made: any, more: object) => ({ ...made, metadata: { ...made.metadata, ...more } });

export const partOf = (name: string, ...objects: any[]) =>
  objects.map((each) => owned(each, { labels: { 'app.kubernetes.io/part-of': name } }));

export const operator = (name: string, group: string, spec = {}, container = {}): any[] => [
  account('shop', name),
  clusterRole(name, [group], ['*']),
  binding(name, name, `shop:${name}`),
  deployment('shop', name, 1, { serviceAccountName: name, ...spec }, container),
];

export const manifestsOf = (set: any[], includeForeign = false) => ({
  of: 'manifests',
  manifests: set.map(({ apiVersion, kind, metadata: { name, namespace } }) => ({
    apiVersion,
    kind,
    name,
    namespace,
    source: 'test',
  })),
  title: 'test',
  words: [],
  namespace: 'default',
  isNamespaceGiven: false,
  includeForeign,
});

export const teardownOf = (set: any[], includeForeign = false, diagnose = diagnoseFixture) =>
  roundsOf(manifestsOf(set, includeForeign), diagnose);

/** One run of `delete`. Each call is its next round, on a cluster that has these objects. */
export function roundsOf(selection: object, diagnose = diagnoseFixture) {
  const earlier: World[] = [];
  return (
    objects: any[],
    { after = 0, mode = 'fix', ...world }: Partial<World> & { after?: number; mode?: string } = {},
  ) => {
    const allowed = objects.map(({ metadata }) => `${metadata.namespace}:${metadata.name}`);
    const now = { objects, allowed, now: NOW + after, ...world };
    const {
      results,
      notices,
      plan: actions,
    } = diagnose({ world: now, selection, context: { mode }, earlier: [...earlier] });
    earlier.push(now);
    const waves = actions.flatMap((action) =>
      action.kind === 'wait' && action.until.state === 'gone'
        ? [action.objects.map(({ type, name }) => `${type.kind}/${name}`).join(' ')]
        : [],
    );
    const deleted = writesIn(actions).map(({ address }) => `${address.type.kind}/${address.name}`);
    const codes = results.flatMap(({ findings }) => findings.map(({ code }) => code));
    return {
      actions,
      waves,
      deleted,
      codes,
      said: notices.flatMap(({ summary, details = [] }) => [summary, ...details]).join('\n'),
    };
  };
}

export const plan = (set: any[], around: any[] = [], world: Partial<World> = {}) =>
  teardownOf(set)([...set, ...around], world);
