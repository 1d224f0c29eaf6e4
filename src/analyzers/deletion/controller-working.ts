import { NOTHING } from '../../catalogue/entry.ts';
import { kubectl } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import { SERVICE_ACCOUNTS } from '../../k8s/builtin-types.ts';
import { deletionStartedAt } from '../../k8s/objects.ts';
import { kubectlArguments, label } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { reportedErrors } from './controller-reports.ts';
import type { JudgedFinalizer } from './judged-finalizer.ts';

/** With these annotations, a controller does nothing for an object, not even its cleanup. */
const PAUSES: Readonly<Record<string, RegExp>> = { 'crossplane.io/paused': /^true$/, 'cluster.x-k8s.io/paused': /^/ };

/** Many controllers fail to re-create a child in a Terminating namespace, and still finish within this time. */
const HARMLESS_FOR = 120_000;

/** The controller runs and has its permissions. We wait for it, unless it clearly cannot finish. */
export function workingController(read: Reader, context: Context, found: JudgedFinalizer): Finding {
  const { base, items, controller, entry, remove, wait } = found;
  const [{ failing, notes }, lostAccount] = read.all(
    () => reportedErrors(read, items),
    () => read.explain(() => missingAccount(read, found)),
  );
  const workload = controller?.workload.item;
  const name = workload ? label(workload) : 'The controller';
  const [type = '', ...rest] = workload ? kubectlArguments(workload) : [];
  const command = kubectl(context, 'logs', `${type}/${rest[0] ?? ''}`, ...rest.slice(1), '--tail=50');
  const destroys = entry && entry.destroys !== NOTHING ? [entry.destroys] : [];
  const obstacle = pause(context, found) ?? closedNamespace(read, context, found, failing);
  const progress = failing.length > 0 ? 'but reports an error in its cleanup' : 'and has not finished its cleanup yet';
  const steps = remove('forced', 'The controller is running, and may be in the middle of its cleanup.');
  const forcedSteps = { offer: 'To skip its cleanup and remove the finalizer anyway', steps };
  return {
    ...base,
    code: failing.length > 0 || obstacle ? 'controller-failing' : 'controller-working',
    summary: `${name} is running, ${obstacle?.progress ?? progress}.`,
    evidence: [...base.evidence, ...lostAccount, ...failing, ...notes, ...destroys],
    advice: [...(obstacle ? [obstacle.advice] : []), ...base.advice, { text: "Read the controller's log", command }],
    state: obstacle ? 'blocked' : 'waiting',
    steps: obstacle ? [] : [wait],
    // With --cleanup=run, --force is meant for starting the controller. It must not skip the cleanup.
    forcedSteps: context.options.cleanup === 'run' ? undefined : forcedSteps,
  };
}

interface Obstacle {
  readonly progress: string;
  readonly advice: Advice;
}

function pause(context: Context, { items }: JudgedFinalizer): Obstacle | undefined {
  for (const item of items) {
    const annotations = Object.entries(item.metadata.annotations ?? {});
    const [key] = annotations.find(([key, value]) => Object.hasOwn(PAUSES, key) && PAUSES[key]?.test(value)) ?? [];
    if (!key) continue;
    const text = 'To let the cleanup run, which deletes what the controller manages for this object';
    const advice = { text, command: kubectl(context, 'annotate', ...kubectlArguments(item), `${key}-`) };
    return { progress: `but ${label(item)} is paused by the annotation ${key}`, advice };
  }
  return undefined;
}

function closedNamespace(
  read: Reader,
  { options }: Context,
  { first }: JudgedFinalizer,
  failing: readonly string[],
): Obstacle | undefined {
  const isOld = read.now - (deletionStartedAt(first) ?? read.now) > Math.max(options.stuckAfter, HARMLESS_FOR);
  if (!isOld || !failing.some((line) => line.includes('unable to create new content in namespace'))) return undefined;
  return {
    progress: 'but its cleanup needs to create an object, which is not allowed in a Terminating namespace',
    advice: { text: 'Waiting will not help. Do the cleanup by hand, then remove the finalizer with --force.' },
  };
}

/** A SubjectAccessReview does not show this, because role bindings stay after their service account is deleted. */
function missingAccount(read: Reader, { controller }: JudgedFinalizer): string[] {
  if (!controller) return [];
  const { namespace, serviceAccount: name } = controller.workload;
  const address = { type: SERVICE_ACCOUNTS, namespace, name };
  const account = read.get(address, 'metadata');
  return account.ok && !account.value
    ? [`Its ${label(address)} no longer exists, so its pods cannot log in. Create it again, and restart the pods.`]
    : [];
}
