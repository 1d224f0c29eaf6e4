import type { Findings } from '../model/cause.ts';
import type { Context, Selection } from '../model/context.ts';
import type { Look } from '../model/look.ts';
import { diagnose, rediagnose } from '../rules/diagnose.ts';
import { stuckPods, stuckPodsAgain } from '../rules/pods/survey.ts';
import { remember, type Memory } from '../teardown/scope.ts';
import { teardown } from '../teardown/teardown.ts';
import type { Job } from './assessor.ts';

export function jobFor(selection: Selection): Job {
  if (selection.of === 'pods')
    return {
      first: (look, context) => stuckPods(look, context, selection),
      again: (look, context, targets) => stuckPodsAgain(look, context, selection, targets),
    };
  if (selection.of !== 'manifests')
    return { first: (look, context) => diagnose(look, context, selection), again: rediagnose };
  let memory: Memory = { pins: new Map(), family: new Set(), markedAtFirst: new Set() };
  const look = (at: Look, context: Context): Findings => {
    const { scope, ...findings } = teardown(at, context, selection, memory);
    memory = remember(memory, scope);
    return findings;
  };
  return { first: look, again: look };
}
