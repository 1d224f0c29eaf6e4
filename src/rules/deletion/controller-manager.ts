import { lookUp } from '../../controllers/catalogue.ts';
import { lapsedFor, type Lease } from '../../controllers/leases.ts';
import { LEASES } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionsOf, finalizersOf } from '../../model/objects.ts';
import { itemOf, label, referenceTo } from '../../model/resource.ts';
import { duration } from '../../model/words.ts';
import type { Rule } from './scene.ts';

const LEASE = { type: LEASES, namespace: 'kube-system', name: 'kube-controller-manager' };

/** Namespaces, garbage collection and the built-in finalizers all stop with kube-controller-manager. */
export const controllerManager: Rule = (look, context, scene) => {
  const waiting = scene.held.filter(
    ({ item, fate }) =>
      fate === 'marked' && finalizersOf(item).some((each) => lookUp(each, item.type.kind)?.owner.name === LEASE.name),
  );
  if (scene.of !== 'namespace' && waiting.length === 0) return [];
  const fact = look.get<Lease>(LEASE, { optional: true });
  const silence = fact.ok && fact.value ? lapsedFor(fact.value, fact.at) : undefined;
  if (!fact.ok || !fact.value || silence === undefined) return [];
  // One that runs without leader election leaves an old Lease behind, and still writes conditions.
  if (
    conditionsOf(scene.namespace).some(
      ({ lastTransitionTime = '' }) => Date.parse(lastTransitionTime) > fact.at - silence + 15_000,
    )
  )
    return [];
  const lease = itemOf(LEASES, fact.value);
  return [
    {
      code: 'controller-manager-down',
      identity: LEASE.name,
      summary:
        'kube-controller-manager is not running, so nothing finishes deleting. No change to the objects would help.',
      subject: referenceTo(lease),
      evidence: [
        `${label(lease)} was last renewed ${duration(silence)} ago; a running controller manager renews it every few seconds.`,
      ],
      affected: (scene.of === 'namespace' ? scene.held.slice(0, 1) : waiting).map(({ item }) => item),
      advice: [
        {
          text: 'Get it running, or ask your provider to; the deletion then goes on by itself',
          command: kubectl(context, 'get', 'pods', '-n', 'kube-system', '-l', 'component=kube-controller-manager'),
        },
      ],
      stance: 'stop',
      remedy: [],
    },
  ];
};
