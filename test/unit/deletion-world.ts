import { flatten, summarize } from '../../src/steps/step.ts';
import { namespace } from '../harness/objects.ts';
import { diagnoseFixture } from './failed-reads.ts';
import { ago, type World } from './snapshot.ts';

export const terminating = (made: any, age = 600, more = {}) => ({
  ...made,
  metadata: { ...made.metadata, deletionTimestamp: ago(age), ...more },
});

export const team = (conditions: object[] = [], age = 600) =>
  terminating(namespace('team', [], { spec: { finalizers: ['kubernetes'] }, status: { conditions } }), age);

export const TEAM = { of: 'namespaces', names: ['team'] };

export function planFor(world: World, selection: any, options = {}, earlier = {}) {
  const { results, notices, plan } = diagnoseFixture({
    world,
    selection,
    options: { stuckAfter: 0, ...options },
    context: earlier,
  });
  const steps = flatten(plan);
  return {
    causes: results[0].findings.map(({ code, state }) => `${code} ${state}`),
    steps: steps.map((step) => `${step.kind === 'write' ? step.risk : 'safe'} ${summarize([step], 'team')}`),
    text: JSON.stringify([results[0].findings, notices]),
  };
}
