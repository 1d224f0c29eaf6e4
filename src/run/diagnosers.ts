import type { Context, Selection } from '../findings/context.ts';
import type { Diagnosis } from '../findings/diagnosis.ts';
import type { Reader } from '../snapshot/reader.ts';
import { diagnose, rediagnose } from '../targets/diagnose.ts';
import type { FixMemory } from '../targets/live.ts';
import { namedObjects, namedObjectsAgain } from '../targets/objects.ts';
import { stuckPods, stuckPodsAgain } from '../targets/pods.ts';
import type { Memory } from '../teardown/memory.ts';
import { remember } from '../teardown/scope.ts';
import { teardown } from '../teardown/teardown.ts';
import type { Diagnoser } from './planner.ts';

export const diagnoserFor = (selection: Selection): Diagnoser => ({ selection, ...rulesFor(selection) });

function rulesFor(selection: Selection): Diagnoser {
  if (selection.of === 'pods')
    return {
      first: (read, context) => stuckPods(read, context, selection),
      again: (read, context, targets) => stuckPodsAgain(read, context, selection, targets),
    };
  if (selection.of === 'objects') {
    const fixes: FixMemory = new Map();
    return {
      first: (read, context) => namedObjects(read, context, selection, fixes),
      again: (read, context, targets) => namedObjectsAgain(read, context, targets, fixes),
    };
  }
  if (selection.of !== 'manifests' && selection.of !== 'live-objects')
    return { first: (read, context) => diagnose(read, context, selection), again: rediagnose };
  let memory: Memory = { pins: new Map(), ownership: new Set(), terminatingAtFirst: new Set() };
  const diagnoseWave = (read: Reader, context: Context): Diagnosis => {
    const { scope, ...diagnosis } = teardown(read, context, selection, memory);
    memory = remember(memory, scope);
    return diagnosis;
  };
  return { first: diagnoseWave, again: diagnoseWave };
}
