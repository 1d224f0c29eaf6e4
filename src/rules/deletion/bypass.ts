import { NAMESPACES } from '../../model/builtin-types.ts';
import type { Cause } from '../../model/cause.ts';
import type { Context } from '../../model/context.ts';
import { exemptObjects, exempts, inBatches, type Exemption } from '../../model/exemption.ts';
import type { Look } from '../../model/look.ts';
import { addressOf, label, sameType, type Address } from '../../model/resource.ts';
import type { DetourSpec, Proposal, Risk, Wait, Write } from '../../model/step.ts';
import { listOf, uniqueBy } from '../../model/words.ts';
import { catchUp } from './collector.ts';
import type { Probe } from './probes.ts';
import { ripeAt, type Scene } from './scene.ts';
import { untilMarked } from './steps.ts';
import type { Hook } from './webhooks.ts';

/** The narrowest way past a dead webhook for the requests that it fails, if there is one. */
export function bypassOf(
  look: Look,
  context: Context,
  scene: Scene,
  hook: Hook,
  probes: readonly Probe[],
): Pick<Cause, 'stance' | 'remedy' | 'evidence' | 'override'> {
  const isInside = ({ type, name, namespace }: Address): boolean =>
    scene.of !== 'object' && (sameType(type, NAMESPACES) ? name : namespace) === scene.target.name;
  const [inside, outside] = [
    probes.filter(({ address }) => isInside(address)),
    probes.filter(({ address }) => !isInside(address)),
  ];
  const wholeNamespace = (namespace: string, among: readonly Probe[], risk: Risk): DetourSpec =>
    detour(context, scene, hook, { by: 'namespace', namespace }, `namespace/${namespace}`, among, risk);
  const steps = catchUp(look, context, scene, probes);
  const remedy: Proposal[] = [
    ...steps,
    ...(inside.length > 0 ? [wholeNamespace(scene.target.name, inside, 'safe')] : []),
    ...untilTheirsMarked(probes, steps),
  ];
  if (outside.length === 0) return { stance: 'fix', remedy, evidence: [] };

  if (hasMatchConditions(look)) {
    // Only a sample was tried, so the exemption also takes in the target's other objects of the same types.
    const alike = scene.held
      .map(({ item }) => addressOf(item))
      .filter((address) => !isInside(address) && outside.some((probe) => sameType(probe.address.type, address.type)));
    const objects = uniqueBy([...outside.map(({ address }) => address), ...alike], (address) => label(address));
    const detours = inBatches(objects).map((batch) => {
      const exemption = exemptObjects(batch);
      const among = outside.filter(({ address }) => exempts(exemption, address));
      return detour(context, scene, hook, exemption, listOf(batch.map((each) => label(each))), among, 'safe');
    });
    return { stance: 'fix', remedy: [...remedy, ...detours], evidence: [] };
  }
  const byNamespace = Map.groupBy(outside, ({ address }) => address.namespace);
  const wider = [...byNamespace].map(([namespace = '', among]) => wholeNamespace(namespace, among, 'forced'));
  return {
    stance: 'stop',
    remedy: [],
    evidence: ['Before Kubernetes 1.28, a webhook cannot be bypassed for single objects.'],
    override: byNamespace.has(undefined)
      ? undefined
      : { offer: 'To bypass it briefly for the whole of a live namespace', remedy: [...remedy, ...wider] },
  };
}

/** The bypass stays until Kubernetes has made the deletes that are not among our steps. */
function untilTheirsMarked(probes: readonly Probe[], steps: readonly Write[]): Wait[] {
  const deleted = new Set(steps.filter(({ change }) => change.op === 'delete').map(({ address }) => address.uid));
  const objects = probes
    .filter(({ verb, write, address }) => verb === 'DELETE' && !write && !deleted.has(address.uid))
    .map(({ address }) => address);
  return untilMarked(objects);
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
