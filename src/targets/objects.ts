import { FIX_ACTIONS, FIX_KINDS, type Context, type Selection } from '../findings/context.ts';
import { gather, type Diagnosis } from '../findings/diagnosis.ts';
import { isKind, NAMESPACES } from '../k8s/builtin-types.ts';
import { CommandError } from '../k8s/failure.ts';
import { isTerminating } from '../k8s/objects.ts';
import { label, sameType, type Address } from '../k8s/resource.ts';
import { readObject } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { rediagnose } from './diagnose.ts';
import { expectForWorkload } from './expected-reads.ts';
import { explainLive, explainLiveAgain, type FixMemory } from './live.ts';
import { addressNamed, namedNamespace, objectAt } from './named.ts';

type ObjectSelection = Selection & { readonly of: 'objects' };

/** Refuses a fix that cannot apply to an object, before anything is planned. */
function checkFix(read: Reader, { options: { fix } }: Context, address: Address): void {
  if (!fix) return;
  if (!isKind(address, ...FIX_KINDS[fix])) {
    const others = FIX_ACTIONS.filter((each) => isKind(address, ...FIX_KINDS[each]));
    throw new CommandError(
      `--fix ${fix} cannot be used with ${label(address)}. It is for ${fix === 'unlock' ? 'the command helm RELEASE' : `these kinds: ${FIX_KINDS[fix].join(', ')}`}`,
      others.length > 0
        ? `For this kind, --fix can be ${others.join(' or ')}.`
        : 'To see why the object is stuck, leave out --fix.',
    );
  }
  if (readObject(read, address).items.some(isTerminating))
    throw new CommandError(
      `${label(address)} is being deleted, so --fix ${fix} does not apply`,
      'To fix the deletion, leave out --fix.',
    );
}

/** Diagnoses the objects of `TYPE NAME...`, whether or not they are being deleted. */
export function namedObjects(
  read: Reader,
  given: Context,
  { namespace, objects }: ObjectSelection,
  memory: FixMemory,
): Diagnosis {
  if (given.options.fix === 'drain' && objects.length > 1)
    throw new CommandError(
      '--fix drain takes one node',
      'Drain one node after another, so that each plan counts the room that is really left.',
    );
  const context = { ...given, targets: objects.map(({ name }) => ({ namespace, name })) };
  return gather(
    read.each(objects, ({ type, name }) => {
      const address = addressNamed(read, context, namespace, type, name);
      expectForWorkload(read, address);
      checkFix(read, context, address);
      return sameType(address.type, NAMESPACES)
        ? namedNamespace(read, context, name)
        : objectAt(read, context, address, (item) => explainLive(read, context, item, memory));
    }),
  );
}

export function namedObjectsAgain(
  read: Reader,
  context: Context,
  targets: readonly Address[],
  memory: FixMemory,
): Diagnosis {
  const { live = [], deleted = [] } = Object.groupBy(targets, ({ uid = '' }) => (memory.has(uid) ? 'live' : 'deleted'));
  return gather(
    read.all(
      () => rediagnose(read, context, deleted),
      () => gather(read.each(live, (target) => explainLiveAgain(read, context, target, memory))),
    ),
  );
}
