import type { Context } from '../../findings/context.ts';
import type { Fix } from '../../findings/finding.ts';
import { offer } from '../../findings/live.ts';
import { statusLabelOf } from '../../helm/records.ts';
import { addressOf, apiVersionOf, label, type Address, type Item } from '../../k8s/resource.ts';
import type { ReleaseStatus } from '../../steps/release-status.ts';
import type { Write } from '../../steps/step.ts';
import type { Operation } from './operation.ts';
import type { ReleaseState } from './releases.ts';

/** The write that changes the status of a revision. `record` must have been read together with its resourceVersion. */
export function statusWrite(
  record: Item,
  statuses: Pick<ReleaseStatus, 'from' | 'to'>,
  rest: Pick<Write, 'risk' | 'action' | 'consequence'>,
): Write {
  const { type, metadata } = record;
  const seen = { apiVersion: apiVersionOf(type), kind: type.kind, metadata };
  const change = { op: 'release-status', ...statuses, resourceVersion: metadata.resourceVersion ?? '' } as const;
  return { kind: 'write', stage: 'remove', address: addressOf(record), change, seen, ...rest };
}

/** Marks the pending revision as failed. Helm then allows the next upgrade, also after a first install. */
export function unlockOf(context: Context, state: ReleaseState, { doubt }: Operation, owner: Address | undefined): Fix {
  const { release, revision, status, record } = state;
  const warning =
    doubt &&
    `${doubt} If Helm still runs, a second operation can then start beside it, and both change the same objects.`;
  const consequence = [
    warning,
    'No object of the release changes.',
    owner && `The controller of ${label(owner)} may then start a new operation by itself.`,
  ];
  const { metadata } = record ?? release.newest;
  const write = statusWrite(
    { type: release.newest.type, metadata },
    { from: { payload: status, label: statusLabelOf({ metadata }) }, to: { payload: 'failed', label: 'failed' } },
    {
      risk: doubt ? 'forced' : 'safe',
      action: `Mark revision ${revision} as failed in {}`,
      consequence: consequence.filter(Boolean).join(' '),
    },
  );
  const caution = doubt ? 'First make sure that no helm process or pipeline still works on this release. ' : '';
  const summary = `${caution}Mark revision ${revision} as failed, so that Helm allows the next upgrade.`;
  return offer(context, 'unlock', release, summary, [write]);
}
