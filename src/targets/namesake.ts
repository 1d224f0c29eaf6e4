import { rerun } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import { singleCause, type Diagnosis } from '../findings/diagnosis.ts';
import { label, referenceTo, type Address } from '../k8s/resource.ts';

/** The target is gone, and a new object of that name is Terminating. The user has not agreed to change that one. */
export function stuckNamesake(context: Context, namesake: Address): Diagnosis {
  const options = { force: false, finalize: false, cleanup: undefined };
  return singleCause(namesake, `${label(namesake)} exists again.`, {
    code: 'recreated',
    groupKey: label(namesake),
    summary: `The original ${label(namesake)} is gone. A new object with the same name has been created and deleted, and is still Terminating.`,
    subject: referenceTo(namesake),
    evidence: [`The new object has another UID, ${namesake.uid ?? ''}, so this run does not change it.`],
    affected: [],
    advice: [
      {
        text: 'To fix the new object',
        command: rerun({ ...context, options: { ...context.options, ...options } }, namesake),
      },
    ],
    state: 'blocked',
  });
}
