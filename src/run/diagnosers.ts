import type { Context, Selection } from '../findings/context.ts';
import type { Diagnosis } from '../findings/diagnosis.ts';
import type { Reader } from '../snapshot/reader.ts';
import { diagnose, rediagnose } from '../targets/diagnose.ts';
import type { FixMemory } from '../targets/live.ts';
import { namedObjects, namedObjectsAgain } from '../targets/objects.ts';
import { stuckPods, stuckPodsAgain } from '../targets/pods.ts';
import { namedReleases, namedReleasesAgain, scanReleases } from '../targets/releases.ts';
import { NO_MEMORY } from '../teardown/memory.ts';
import { tearDownRelease, type ReleaseMemory } from '../teardown/release.ts';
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
  if (selection.of === 'releases') {
    const fixes: FixMemory = new Map();
    return {
      first: (read, context) =>
        selection.names.length > 0
          ? namedReleases(read, context, selection, fixes)
          : scanReleases(read, context, selection),
      again: (read, context, targets) => namedReleasesAgain(read, context, selection, targets, fixes),
    };
  }
  if (selection.of === 'release-teardown') {
    let memory: ReleaseMemory = { objects: NO_MEMORY };
    const diagnoseRound = (read: Reader, context: Context): Diagnosis => {
      const { results, notices, ...rest } = read.once('release teardown', () =>
        tearDownRelease(read, context, selection, memory),
      );
      memory = rest.memory;
      return { results, notices };
    };
    return { first: diagnoseRound, again: diagnoseRound };
  }
  if (selection.of !== 'manifests' && selection.of !== 'live-objects') {
    const coversCluster = selection.of === 'all-namespaces' || (selection.of === 'cluster' && !selection.namespace);
    const prepared = (read: Reader): Reader => {
      if (coversCluster) read.joinLists();
      return read;
    };
    return {
      first: (read, context) => diagnose(prepared(read), context, selection),
      again: (read, context, targets) => rediagnose(prepared(read), context, targets),
    };
  }
  let memory = NO_MEMORY;
  const diagnoseWave = (read: Reader, context: Context): Diagnosis => {
    const { scope, ...diagnosis } = teardown(read, context, selection, memory);
    memory = remember(memory, scope);
    return diagnosis;
  };
  return { first: diagnoseWave, again: diagnoseWave };
}
