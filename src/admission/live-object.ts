import { unstick } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Notice } from '../findings/diagnosis.ts';
import type { Advice } from '../findings/finding.ts';
import { CRDS, isCustomGroup, MUTATING_WEBHOOKS, POLICIES, VALIDATING_WEBHOOKS } from '../k8s/builtin-types.ts';
import { failedWebhook, isDenial, isForbidden, isUncollected, isUnserved } from '../k8s/failure.ts';
import type { Request } from '../k8s/request.ts';
import {
  addressOf,
  kubectlArguments,
  label,
  objectPath,
  referenceTo,
  typeName,
  type Address,
  type Item,
  type ResourceType,
} from '../k8s/resource.ts';
import { maskCredentials } from '../snapshot/credentials.ts';
import type { Reader } from '../snapshot/reader.ts';
import { requestFor } from '../steps/change.ts';
import { isNamedBy } from '../steps/exemption.ts';
import { excerpt } from '../text/words.ts';
import { backendOf } from './backend.ts';
import { denierOf } from './denial.ts';
import { servedMutatingPolicies } from './policies.ts';
import { webhooksFor, type ConfiguredWebhook, type Operation } from './webhooks.ts';

const REQUESTS = { UPDATE: 'updates', DELETE: 'the deletion' } as const;

/** A patch that changes nothing. Admission checks it like any other update. */
export const emptyPatch = (address: Address): Request => ({
  method: 'PATCH',
  path: objectPath(address),
  body: [{ op: 'test', path: '/metadata/uid', value: address.uid }],
});

/** Whether admission may check a request. If the configuration cannot be read, it may. */
function mayBeChecked(read: Reader, operation: Operation): boolean {
  // A release that serves mutating policies by default can also load webhooks and policies from files.
  if (servedMutatingPolicies(read)) return true;
  const [policies, ...configurations] = read.all(
    () => read.tryList(POLICIES, { form: 'metadata' }),
    () => read.tryList(MUTATING_WEBHOOKS),
    () => read.tryList(VALIDATING_WEBHOOKS),
  );
  if (policies.ok ? policies.value.length > 0 : !isUnserved(policies.failure)) return true;
  return configurations.some(({ ok }) => !ok) || read.optional(() => webhooksFor(read, operation)).length > 0;
}

/** The server of an aggregated API may ignore a dry run, and really make the change. */
export const obeysDryRun = (read: Reader, type: ResourceType): boolean =>
  !isCustomGroup(type.group) || read.ifReadable({ type: CRDS, name: typeName(type) }) !== undefined;

const readableWebhooks = (read: Reader, operation: Operation): ConfiguredWebhook[] =>
  [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS].every((type) => read.tryList(type).ok)
    ? read.optional(() => webhooksFor(read, operation))
    : [];

function refusalNotice(read: Reader, context: Context, item: Item, verb: keyof typeof REQUESTS): Notice[] {
  const address = addressOf(item);
  const operation = { address, labels: item.metadata.labels, verb };
  if (!mayBeChecked(read, operation) || (verb === 'DELETE' && !obeysDryRun(read, item.type))) return [];
  const reply = read.dryRun(verb === 'UPDATE' ? emptyPatch(address) : requestFor({ op: 'delete' }, address, item));
  if (reply.ok) return [];
  const { failure } = reply;
  const hooks = readableWebhooks(read, operation);
  const notice = (who: string, reason: string, advice: Advice[]): Notice[] => [
    {
      code: 'admission-refuses',
      level: 'warning',
      summary: `${who}, so the API server would refuse ${REQUESTS[verb]} of ${label(item)}.`,
      affected: [referenceTo(item)],
      details: [excerpt(maskCredentials(reason))],
      advice,
    },
  ];
  const diagnose = (hook: ConfiguredWebhook | undefined): Advice[] =>
    hook ? [{ text: 'To see why', command: unstick(context, ...kubectlArguments(hook.item)) }] : [];
  if (isDenial(failure)) {
    const { who, advice } = denierOf(read, context, failure.message, hooks);
    return notice(`${who} denies a dry run`, failure.message, [advice]);
  }
  const silent = failedWebhook(failure);
  if (silent) {
    const hook = hooks.find(({ webhook }) => isNamedBy(silent, webhook));
    return notice(`The webhook ${silent.name} does not answer`, silent.problem, diagnose(hook));
  }
  // A user who may not send the dry run can still see that a webhook has no backend.
  return read.flatMap(isForbidden(failure) || isUncollected(failure) ? hooks : [], (hook) => {
    const {
      name,
      failurePolicy,
      matchConditions,
      clientConfig: { service },
    } = hook.webhook;
    const backend =
      service && failurePolicy !== 'Ignore' && !matchConditions?.length
        ? read.optional(() => backendOf(read, service))
        : undefined;
    return backend?.answers === false
      ? notice(`The webhook ${name} cannot answer`, backend.evidence, diagnose(hook))
      : [];
  });
}

/** Says whether admission would refuse an update or the deletion of a live object. It sends only dry runs. */
export const admissionNotices = (read: Reader, context: Context, item: Item): Notice[] =>
  context.isTeardown || Object.keys(context.progress).length > 0
    ? []
    : read.flatMap(['UPDATE', 'DELETE'] as const, (verb) => refusalNotice(read, context, item, verb));
