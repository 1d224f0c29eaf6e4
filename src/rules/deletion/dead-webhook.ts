import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { isExempt, isNamedBy } from '../../model/exemption.ts';
import { failedWebhook, isForbidden, type WebhookFailure } from '../../model/failure.ts';
import { selects } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { referenceTo, typeName } from '../../model/resource.ts';
import { excerpt, listOf, unique, uniqueBy } from '../../model/words.ts';
import { backendOf } from './backend.ts';
import { bypassOf } from './bypass.ts';
import { catchUp, nextTries } from './collector.ts';
import { reportedWebhook } from './denial.ts';
import { lacksNamespace, type Outcome, type Probe } from './probes.ts';
import type { Scene } from './scene.ts';
import { standInLabels } from './stand-in.ts';
import { allHooks, hooksFor, isMutating, rulesCover, type Hook } from './webhooks.ts';

interface Sighting {
  readonly probe: Probe;
  /** Absent for a webhook that no dry run of ours reaches. */
  readonly failure?: WebhookFailure;
  readonly hook?: Hook;
}

/** Webhooks that fail closed and do not answer. Each is bypassed for the target alone, and put back. */
export function deadWebhooks(look: Look, context: Context, scene: Scene, outcomes: readonly Outcome[]): Cause[] {
  const sightings = look.each(outcomes, (outcome) => sightingsOf(look, scene, outcome)).flat();
  const byHook = Map.groupBy(sightings, ({ hook, failure }) => hook ?? failure?.name);
  return look
    .all(
      () => look.each([...byHook.values()], (group) => explain(look, context, scene, group)),
      () =>
        look.each(outcomes.length > 0 ? (allHooks(look) ?? []) : [], (hook) =>
          behindBypass(look, context, scene, hook, outcomes),
        ),
    )
    .flat(2);
}

/** The diagnosis is made again inside a bypass, where dry runs pass. What it was made for is still due. */
function behindBypass(look: Look, context: Context, scene: Scene, hook: Hook, outcomes: readonly Outcome[]): Cause[] {
  const { item, webhook } = hook;
  const probes = outcomes
    .filter(({ probe, result }) => result && rulesCover(hook, probe) && isExempt(webhook, probe.address))
    .map(({ probe }) => probe);
  if (probes.length === 0) return [];
  const cause = {
    ...headOf(hook, webhook.name),
    subject: referenceTo(item),
    evidence: [],
    affected: probes.flatMap((probe) => probe.item ?? []),
    advice: [],
  };
  const remedy = catchUp(look, context, scene, probes).filter(({ change }) => change.op === 'delete');
  return [
    ...(remedy.length > 0 ? [{ ...cause, stance: 'fix', remedy } as const] : []),
    ...nextTries(look, context, scene, probes).map((part) => ({ ...cause, ...part })),
  ];
}

const headOf = (hook: Hook | undefined, name: string): Pick<Cause, 'code' | 'identity' | 'summary'> => ({
  code: 'webhook-unreachable',
  identity: `${hook?.item.metadata.uid ?? ''} ${name}`,
  summary: `The ${hook ? (isMutating(hook) ? 'mutating ' : 'validating ') : ''}webhook ${name} does not answer, and fails closed.`,
});

function sightingsOf(look: Look, scene: Scene, outcome: Outcome): Sighting[] {
  const { probe, failures } = outcome;
  const named = failures
    .flatMap((failure) => failedWebhook(failure) ?? [])
    .flatMap((failure): Sighting[] => {
      const hooks = (allHooks(look) ?? []).filter(
        (hook) =>
          isNamedBy(failure, hook.webhook) && rulesCover(hook, probe) && hook.webhook.failurePolicy !== 'Ignore',
      );
      const selected = hooksFor(look, probe).filter((hook) => hooks.includes(hook));
      if (hooks.length === 0) return allHooks(look) ? [] : [{ probe, failure }];
      return (selected.length > 0 ? selected : hooks).map((hook) => ({ probe, failure, hook }));
    });
  const awaitsStandIn = scene.of === 'orphans' && lacksNamespace(outcome);
  // A dry run shows only the first failure, and none to someone who may not write.
  const isCutShort = named.length > 0 || awaitsStandIn || failures.some(isForbidden);
  const reported = probe.verb === 'DELETE' && !probe.write ? reportedWebhook(scene) : undefined;
  if (!isCutShort && !reported) return [];
  const called = hooksFor(look, probe).filter(
    ({ webhook }) => !awaitsStandIn || selects(webhook.namespaceSelector, standInLabels(scene.target.name)),
  );
  // A webhook with nothing behind its Service is sure to fail. Match conditions may spare us, and not the controller.
  const foreseen = look.each(called, (hook): Sighting[] => {
    const {
      failurePolicy,
      matchConditions,
      clientConfig: { service },
    } = hook.webhook;
    const isCalled = matchConditions?.length ? reported && isNamedBy(reported, hook.webhook) : isCutShort;
    if (failurePolicy === 'Ignore' || !isCalled || !service || named.some((each) => each.hook === hook)) return [];
    return backendOf(look, service).answers === false ? [{ probe, hook }] : [];
  });
  return [...named, ...foreseen.flat()].filter(({ hook }) => !hook || !isExempt(hook.webhook, probe.address));
}

function explain(look: Look, context: Context, scene: Scene, group: readonly Sighting[]): Cause[] {
  const { hook } = group[0] ?? {};
  const failure = group.find((each) => each.failure)?.failure;
  const name = hook?.webhook.name ?? failure?.name ?? '';
  const probes = group.map(({ probe }) => probe);
  const blocked = unique(
    probes.map(
      ({ verb, address, subresource }) => `${verb} of ${typeName(address.type)}${subresource ? `/${subresource}` : ''}`,
    ),
  );
  const service = hook?.webhook.clientConfig.service;
  const backend = service && backendOf(look, service);
  const cause: Cause = {
    ...headOf(hook, name),
    subject: referenceTo(hook?.item ?? scene.target),
    evidence: [
      failure
        ? `A dry run of ${listOf(blocked)} fails: ${excerpt(failure.problem)}`
        : `It would be called for ${listOf(blocked)}.`,
      ...(backend ? [backend.evidence] : []),
    ],
    affected: uniqueBy(
      probes.flatMap(({ item }) => item ?? []),
      ({ metadata }) => metadata.uid,
    ),
    advice:
      hook && backend?.state === 'gone'
        ? [removeForGood(context, hook)]
        : [{ text: 'It still fails for the rest of the cluster: repair its backend.' }],
    stance: 'stop',
    remedy: [],
  };
  if (!hook)
    return [{ ...cause, advice: [{ text: 'Bypassing it takes the right to read and patch webhook configurations.' }] }];

  const bypass = bypassOf(look, context, scene, hook, probes);
  const isBypassed = bypass.stance === 'fix' || (context.options.force && bypass.override !== undefined);
  return [
    { ...cause, ...bypass, evidence: [...cause.evidence, ...bypass.evidence] },
    ...(isBypassed ? nextTries(look, context, scene, probes) : []).map((part) => ({ ...cause, ...part })),
  ];
}

function removeForGood(context: Context, { item, configuration, webhook }: Hook): Advice {
  const text = 'Its backend is gone. If that is for good, remove the webhook';
  const names = [item.type.kind.toLowerCase(), item.metadata.name];
  const all = configuration.webhooks ?? [];
  if (
    all.every(
      ({ clientConfig }) =>
        clientConfig.service?.name === webhook.clientConfig.service?.name &&
        clientConfig.service?.namespace === webhook.clientConfig.service?.namespace,
    )
  ) {
    return { text, command: kubectl(context, 'delete', ...names) };
  }
  const path = `/webhooks/${all.indexOf(webhook)}`;
  const patch = [
    { op: 'test', path: `${path}/name`, value: webhook.name },
    { op: 'remove', path },
  ];
  return { text, command: kubectl(context, 'patch', ...names, '--type=json', '-p', JSON.stringify(patch)) };
}
