import { writesIn } from '../../src/model/step.ts';
import { makePlan } from '../../src/plan/plan.ts';
import { jobFor } from '../../src/run/jobs.ts';
import { account, binding, clusterRole, deployment } from '../harness/objects.ts';
import { context, evaluate, NOW, type World } from './snapshot.ts';

export const CLEANUP = ['acme.example/cleanup'];

export const ownedBy = (apiVersion: string, kind: string, name: string, within = 'shop') => ({
  ownerReferences: [{ apiVersion, kind, name, uid: `${kind}:${within}:${name}`, controller: true }],
});

export const owned = (made: any, more: object) => ({ ...made, metadata: { ...made.metadata, ...more } });

export const operator = (name: string, group: string, spec = {}, container = {}): any[] => [
  account('shop', name),
  clusterRole(name, [group], ['*']),
  binding(name, name, `shop:${name}`),
  deployment('shop', name, 1, { serviceAccountName: name, ...spec }, container),
];

/** One run of `delete`. Each call is its next look, at a cluster that holds these objects. */
export function teardownOf(set: any[], includeForeign = false) {
  const job = jobFor({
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
  return (objects: any[], { after = 0, ...world }: Partial<World> & { after?: number } = {}) => {
    const allowed = objects.map(({ metadata }) => `${metadata.namespace}:${metadata.name}`);
    const { traces, notices } = evaluate({ objects, allowed, now: NOW + after, ...world }, (look) =>
      job.first(look, context()),
    );
    const actions = makePlan(traces, context().options, NOW);
    const waves = actions.flatMap((action) =>
      action.kind === 'wait' && action.until.state === 'gone'
        ? [action.objects.map(({ type, name }) => `${type.kind}/${name}`).join(' ')]
        : [],
    );
    const deleted = writesIn(actions).map(({ address }) => `${address.type.kind}/${address.name}`);
    const codes = traces.flatMap(({ causes }) => causes.map(({ code }) => code));
    return { actions, waves, deleted, codes, said: notices.map(({ summary }) => summary).join('\n') };
  };
}

export const plan = (set: any[], around: any[] = [], world: Partial<World> = {}) =>
  teardownOf(set)([...set, ...around], world);
