import { kubectl } from '../findings/commands.ts';
import type { Context } from '../findings/context.ts';
import type { Observation } from '../findings/finding.ts';
import { CRDS } from '../k8s/builtin-types.ts';
import { referenceTo, typeName, type Item } from '../k8s/resource.ts';
import type { Crd, Gap } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { excerpt } from '../text/words.ts';
import { backendOf } from './backend.ts';

export function conversionDown(
  read: Reader,
  context: Context,
  { type, failure }: Gap,
  affected: readonly Item[],
): Observation {
  const address = { type: CRDS, name: typeName(type) };
  const found = read.track(() => read.get<Crd>(address)).value;
  const crd = found.ok ? found.value : undefined;
  const service = crd?.spec.conversion?.webhook?.clientConfig?.service;
  const backend = service && read.track(() => backendOf(read, service)).value;
  const text =
    'Repair the webhook. Do not set the conversion strategy to None, because writes would then lose fields permanently. To find its Service';
  const output = 'jsonpath={.spec.conversion.webhook.clientConfig.service}';
  return {
    because: backend?.because,
    code: 'conversion-webhook-down',
    groupKey: address.name,
    summary: `The conversion webhook of ${address.name} is down, so Kubernetes cannot list or delete these objects.`,
    subject: referenceTo({ ...address, uid: crd?.metadata.uid }),
    evidence: [excerpt(failure.message), ...(backend ? [backend.evidence] : [])],
    affected,
    advice: [{ text, command: kubectl(context, 'get', 'crd', address.name, '-o', output) }],
    state: 'blocked',
  };
}
