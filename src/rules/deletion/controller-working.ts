import { NOTHING } from '../../controllers/catalogue/entry.ts';
import { SERVICE_ACCOUNTS } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import type { Look } from '../../model/look.ts';
import { markedAt } from '../../model/objects.ts';
import { kubectlArguments, label } from '../../model/resource.ts';
import { complaintsAbout } from './controller-reports.ts';
import type { Case } from './controller.ts';

/** Annotations under which a controller does nothing for an object, its clean-up included. */
const PAUSES: Readonly<Record<string, RegExp>> = { 'crossplane.io/paused': /^true$/, 'cluster.x-k8s.io/paused': /^/ };

/** Many controllers try to make a child again as its namespace empties, and then finish all the same. */
const HARMLESS_FOR = 120_000;

/** A controller that runs and has the rights. It is waited for, unless it is plain that it will not finish. */
export function workingController(look: Look, context: Context, found: Case): Cause {
  const { base, items, controller, entry, remove, wait } = found;
  const [{ failing, notes }, lostAccount] = look.all(
    () => complaintsAbout(look, items),
    () => missingAccount(look, found),
  );
  const workload = controller?.workload.item;
  const name = workload ? label(workload) : 'Its controller';
  const [type = '', ...rest] = workload ? kubectlArguments(workload) : [];
  const logs: Advice = {
    text: 'Read its log',
    command: kubectl(context, 'logs', `${type}/${rest[0] ?? ''}`, ...rest.slice(1), '--tail=50'),
  };
  const destroys = entry && entry.destroys !== NOTHING ? [`Its clean-up destroys: ${entry.destroys}`] : [];
  const obstacle = pause(context, found) ?? closedNamespace(look, context, found, failing);
  const state =
    failing.length > 0
      ? 'is running, and reports an error in its clean-up.'
      : 'is working, and has not finished its clean-up yet.';
  return {
    ...base,
    code: failing.length > 0 || obstacle ? 'controller-failing' : 'controller-working',
    summary: `${name} ${obstacle?.state ?? state}`,
    evidence: [...base.evidence, ...lostAccount, ...failing, ...notes, ...destroys],
    advice: [...(obstacle ? [obstacle.advice] : []), ...base.advice, logs],
    stance: obstacle ? 'stop' : 'wait',
    remedy: obstacle ? [] : [wait],
    // Whoever asks for the clean-up to run means --force for waking the controller, not for overruling it.
    override:
      context.options.cleanup === 'run'
        ? undefined
        : {
            offer: 'To overrule it and go without its clean-up',
            remedy: remove('forced', 'Its controller is alive, and may be halfway through.'),
          },
  };
}

interface Obstacle {
  readonly state: string;
  readonly advice: Advice;
}

function pause(context: Context, { items }: Case): Obstacle | undefined {
  for (const item of items) {
    const [key] =
      Object.entries(item.metadata.annotations ?? {}).find(
        ([key, value]) => Object.hasOwn(PAUSES, key) && PAUSES[key]?.test(value),
      ) ?? [];
    if (key)
      return {
        state: `is running, but ${label(item)} is paused by the annotation ${key}.`,
        advice: {
          text: 'To let its clean-up run, and destroy what it manages',
          command: kubectl(context, 'annotate', ...kubectlArguments(item), `${key}-`),
        },
      };
  }
  return undefined;
}

function closedNamespace(
  look: Look,
  { options }: Context,
  { first }: Case,
  failing: readonly string[],
): Obstacle | undefined {
  const isOld = look.now - (markedAt(first) ?? look.now) > Math.max(options.stuckAfter, HARMLESS_FOR);
  if (!isOld || !failing.some((line) => line.includes('unable to create new content in namespace'))) return undefined;
  return {
    state: 'is running, but its clean-up needs to create something, and a Terminating namespace takes nothing new.',
    advice: { text: 'Waiting will not help. Do its clean-up by hand, then overrule it.' },
  };
}

/** Its bindings outlive the account, so a review of its rights does not show this. */
function missingAccount(look: Look, { controller }: Case): string[] {
  if (!controller) return [];
  const { namespace, serviceAccount: name } = controller.workload;
  const address = { type: SERVICE_ACCOUNTS, namespace, name };
  const fact = look.get(address, { form: 'metadata', optional: true });
  return fact.ok && !fact.value
    ? [`Its ${label(address)} no longer exists, which voids its pods' tokens. Create it again, and restart them.`]
    : [];
}
