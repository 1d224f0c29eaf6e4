import { NAMESPACES } from '../../model/builtin-types.ts';
import type { Advice, Cause } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import type { Context } from '../../model/context.ts';
import { exemptObjects, exempts, inBatches, isExempt, isNamedBy, type Exemption } from '../../model/exemption.ts';
import { failedWebhook, isForbidden, type WebhookFailure } from '../../model/failure.ts';
import { selects } from '../../model/labels.ts';
import type { Look } from '../../model/look.ts';
import { addressOf, label, referenceTo, sameType, typeName, type Address } from '../../model/resource.ts';
import type { DetourSpec, Proposal, Risk, Write } from '../../model/step.ts';
import { excerpt, listOf, unique, uniqueBy } from '../../model/words.ts';
import { backendOf } from './backend.ts';
import { catchUp } from './collector.ts';
import { reportedWebhook } from './denial.ts';
import { lacksNamespace, type Outcome, type Probe } from './probes.ts';
import { ripeAt, type Scene } from './scene.ts';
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

/** The diagnosis is made again inside a bypass, where dry runs pass. The deletes that it was made for are still due. */
function behindBypass(look: Look, context: Context, scene: Scene, hook: Hook, outcomes: readonly Outcome[]): Cause[] {
  const { item, webhook } = hook;
  const probes = outcomes
    .filter(({ probe, result }) => result && rulesCover(hook, probe) && isExempt(webhook, probe.address))
    .map(({ probe }) => probe);
  const remedy =
    probes.length > 0 ? catchUp(look, context, scene, probes).filter(({ change }) => change.op === 'delete') : [];
  if (remedy.length === 0) return [];
  return [
    {
      ...headOf(hook, webhook.name),
      subject: referenceTo(item),
      evidence: [],
      affected: probes.flatMap((probe) => probe.item ?? []),
      advice: [],
      stance: 'fix',
      remedy,
    },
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

  const isInside = ({ type, name, namespace }: Address): boolean =>
    scene.of !== 'object' && (sameType(type, NAMESPACES) ? name : namespace) === scene.target.name;
  const [inside, outside] = [
    probes.filter(({ address }) => isInside(address)),
    probes.filter(({ address }) => !isInside(address)),
  ];
  const bypass = (exemption: Exemption, whom: string, among: readonly Probe[], risk: Risk): DetourSpec =>
    detour(context, scene, hook, exemption, whom, among, risk);
  const wholeNamespace = (namespace: string, among: readonly Probe[], risk: Risk): DetourSpec =>
    bypass({ by: 'namespace', namespace }, `namespace/${namespace}`, among, risk);
  const steps = catchUp(look, context, scene, probes);
  const deleted = new Set(steps.filter(({ change }) => change.op === 'delete').map(({ address }) => address.uid));
  const doomed = probes
    .filter(({ verb, write, address }) => verb === 'DELETE' && !write && !deleted.has(address.uid))
    .map(({ address }) => address);
  const remedy: Proposal[] = [
    ...steps,
    ...(inside.length > 0 ? [wholeNamespace(scene.target.name, inside, 'safe')] : []),
    ...(doomed.length > 0
      ? [
          {
            kind: 'wait',
            stage: 'mark',
            objects: doomed,
            until: { state: 'marked', forAtLeast: 0 },
            action: 'Wait for Kubernetes to delete {}',
          } as const,
        ]
      : []),
  ];
  if (outside.length === 0) return [{ ...cause, stance: 'fix', remedy }];

  // Only a sample was tried, so the exemption also takes in the target's other objects of the same types.
  const alike = scene.held
    .map(({ item }) => addressOf(item))
    .filter((address) => !isInside(address) && outside.some((probe) => sameType(probe.address.type, address.type)));
  const objects = uniqueBy([...outside.map(({ address }) => address), ...alike], (address) => label(address));
  if (hasMatchConditions(look))
    return [
      {
        ...cause,
        stance: 'fix',
        remedy: [
          ...remedy,
          ...inBatches(objects).map((batch) => {
            const exemption = exemptObjects(batch);
            const among = outside.filter(({ address }) => exempts(exemption, address));
            return bypass(exemption, listOf(batch.map((each) => label(each))), among, 'safe');
          }),
        ],
      },
    ];
  const byNamespace = Map.groupBy(outside, ({ address }) => address.namespace);
  const evidence = [...cause.evidence, 'Before Kubernetes 1.28, a webhook cannot be bypassed for single objects.'];
  if (byNamespace.has(undefined)) return [{ ...cause, evidence }];
  const wider = [...byNamespace].map(([namespace = '', among]) => wholeNamespace(namespace, among, 'forced'));
  return [
    {
      ...cause,
      evidence,
      override: { offer: 'To bypass it briefly for the whole of a live namespace', remedy: [...remedy, ...wider] },
    },
  ];
}

function hasMatchConditions(look: Look): boolean {
  const version = look.version();
  return !version.ok || Number(/^v1\.(\d+)/.exec(version.value.gitVersion)?.[1] ?? Infinity) >= 28;
}

function detour(
  context: Context,
  scene: Scene,
  { item, configuration, webhook }: Hook,
  exemption: Exemption,
  whom: string,
  among: readonly Probe[],
  risk: Risk,
): DetourSpec {
  const shared = { kind: 'write', address: addressOf(item), seen: configuration } as const;
  const early = among.some(({ write }) => write?.stage === 'protect');
  const apply: Write = {
    ...shared,
    stage: early ? 'protect' : 'remove',
    risk,
    change: { op: 'exempt', webhook: webhook.name, exemption },
    action: `Exempt ${whom} from the webhook ${webhook.name} in {}`,
    consequence: 'The webhook stays as it is for everything else.',
    notBefore: ripeAt(scene, context),
  };
  const restore: Write = {
    ...shared,
    stage: 'finalized',
    risk: 'safe',
    change: { op: 'unexempt', webhook: webhook.name, exemption },
    action: `Take the exemption for ${whom} out of {} again`,
  };
  return { kind: 'detour', apply, restore, probe: among[0] && { request: among[0].request, webhook } };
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
