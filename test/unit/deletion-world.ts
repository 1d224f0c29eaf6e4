import { flatten, summarize } from '../../src/model/step.ts';
import { makePlan } from '../../src/plan/plan.ts';
import { diagnose } from '../../src/rules/diagnose.ts';
import { namespace } from '../harness/objects.ts';
import { ago, context, evaluate, NOW, type World } from './snapshot.ts';

export const marked = (made: any, age = 600, more = {}) => ({
  ...made,
  metadata: { ...made.metadata, deletionTimestamp: ago(age), ...more },
});

export const team = (conditions: object[] = [], age = 600) =>
  marked(namespace('team', [], { spec: { finalizers: ['kubernetes'] }, status: { conditions } }), age);

export const TEAM = { of: 'namespaces', names: ['team'] };

export function planFor(world: World, selection: any, options = {}, earlier = {}) {
  const given = context({ stuckAfter: 0, ...options }, earlier);
  const { traces, notices } = evaluate(world, (look) => diagnose(look, given, selection));
  const steps = flatten(makePlan(traces, given.options, NOW));
  return {
    causes: traces[0].causes.map(({ code, stance }) => `${code} ${stance}`),
    steps: steps.map((step) => `${step.kind === 'write' ? step.risk : 'safe'} ${summarize([step], 'team')}`),
    text: JSON.stringify([traces[0].causes, notices]),
  };
}
