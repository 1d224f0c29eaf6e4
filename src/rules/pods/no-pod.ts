import { timeOf } from '../../controllers/signs.ts';
import { NAMESPACES, POLICIES, QUOTAS, SERVICE_ACCOUNTS } from '../../model/builtin-types.ts';
import type { Advice, CauseCode } from '../../model/cause.ts';
import { kubectl } from '../../model/commands.ts';
import { conditionOf, fieldAt, isMarked, type KubeObject } from '../../model/objects.ts';
import { wantedPods } from '../../model/readiness.ts';
import { kubectlArguments, label, referenceTo, type Address } from '../../model/resource.ts';
import { duration } from '../../model/words.ts';
import { allHooks } from '../deletion/webhooks.ts';
import { bornAt, controllerOf, directory, eventsOf, isLive, timeAt, type Workload } from './census.ts';
import { atWorkload, inManifest, quoted, workloadList, type Diagnosis, type Ward } from './diagnosis.ts';
import { leaseOf, silenceOf } from './scheduler.ts';

/** The objects of a workload that have fewer pods than they should. */
export function shortMakers({ item, object, makers, pods }: Workload): KubeObject[] {
  if (isMarked(object) || item.type.kind === 'Pod') return [];
  const live = Map.groupBy(pods.filter(isLive), (pod) => controllerOf(pod)?.uid);
  const isUntouched = makers.length === 0 && fieldAt(object, 'spec', 'paused') !== true;
  return (isUntouched ? [object] : makers).filter(
    (maker) => (live.get(maker.metadata.uid)?.length ?? 0) < wantedPods(item.type.kind, maker),
  );
}

/** Why a workload lacks pods, and since when. There is no pod to look at, so the reason is on its controller. */
export function noPod(ward: Ward, workload: Workload): { diagnosis: Diagnosis; since: number } | undefined {
  const short = shortMakers(workload);
  const newest = workload.pods.reduce((latest, pod) => Math.max(latest, bornAt(pod)), 0);
  for (const maker of short) {
    const condition = conditionOf(maker, 'ReplicaFailure');
    const event = eventsOf(ward.look, ward.census, maker).findLast(
      ({ reason, message }) => reason === 'FailedCreate' && message,
    );
    const recent = event && timeOf(event) >= newest ? event : undefined;
    // The condition keeps the first refusal, and the events have the latest.
    const message = condition?.status === 'True' ? (event?.message ?? condition.message) : recent?.message;
    if (message?.includes('because it is being terminated')) return undefined;
    const since = timeAt(condition?.lastTransitionTime ?? recent?.firstTimestamp) || bornAt(maker);
    if (message) return { diagnosis: refused(ward, workload, message), since };
  }
  const silence = short.length > 0 ? silenceOf(ward, 'kube-controller-manager') : undefined;
  if (silence === undefined || ward.look.now - newest < silence - 15_000) return undefined;
  const diagnosis: Diagnosis = {
    code: 'controller-manager-down',
    identity: 'kube-controller-manager',
    subject: referenceTo(leaseOf('kube-controller-manager')),
    explain: () => ({
      summary: 'kube-controller-manager is not running, so no workload gets new pods.',
      evidence: [`Its Lease was last renewed ${duration(silence)} ago.`],
      advice: [{ text: 'Get it running, or ask your provider to.' }],
    }),
  };
  return { diagnosis, since: bornAt(workload.object) };
}

function refused(ward: Ward, workload: Workload, message: string): Diagnosis {
  const { look, census, context } = ward;
  const { namespace = '' } = workload.item.metadata;
  const evidence = [quoted('FailedCreate', message)];
  const by = (code: CauseCode, address: Address, summary: string, ...advice: Advice[]): Diagnosis => ({
    code,
    identity: `${label(address)} ${summary}`,
    subject: referenceTo(address),
    explain: () => ({ summary, evidence, advice }),
  });
  const describe = (text: string, address: Address): Advice => ({
    text,
    command: kubectl(context, 'describe', ...kubectlArguments(address)),
  });
  const [, verb, quota] = /(exceeded|failed) quota: ([^\s,:]+)/.exec(message) ?? [];
  if (quota) {
    const address = { type: QUOTAS, namespace, name: quota };
    return verb === 'exceeded'
      ? by(
          'quota-exceeded',
          address,
          `${label(address)} has no room for more pods.`,
          describe(
            'Raise it or free some of it. For a rollout, maxSurge 0 needs no extra room. To see its use',
            address,
          ),
        )
      : by(
          'quota-exceeded',
          address,
          `${label(address)} refuses pods that do not state their requests or limits.`,
          inManifest(ward, workload, 'Add a LimitRange with defaults, or state them'),
        );
  }
  const account = /serviceaccount "([^"]+)" not found/.exec(message)?.[1];
  if (account) {
    const address = { type: SERVICE_ACCOUNTS, namespace, name: account };
    if (!directory(look, census, SERVICE_ACCOUNTS, 'metadata')?.(account, namespace)) {
      const command = kubectl(context, 'create', 'serviceaccount', account, '-n', namespace);
      return by('service-account-missing', address, `${label(address)} does not exist, so no pod can be created.`, {
        text: 'Create it, or correct serviceAccountName',
        command,
      });
    }
    const summary = `${label(address)} was missing, and exists now. The controller tries again by itself, within 17 minutes.`;
    return { ...by('service-account-missing', address, summary), cure: 'wait' };
  }
  const level = /violates PodSecurity "([^"]+)"/.exec(message)?.[1];
  if (level) {
    const summary = `namespace/${namespace} enforces the Pod Security level ${level}, which these pods do not meet.`;
    return by(
      'pod-creation-denied',
      { type: NAMESPACES, name: namespace },
      summary,
      inManifest(ward, workload, 'Set what the message lists'),
    );
  }
  const [, failing, webhook] = /(failed calling|admission) webhook "([^"]+)"/.exec(message) ?? [];
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1];
  const hook = webhook ? allHooks(look)?.find((each) => each.webhook.name === webhook)?.item : undefined;
  const source = hook
    ? { type: hook.type, name: hook.metadata.name, uid: hook.metadata.uid }
    : policy && { type: POLICIES, name: policy };
  if (source) {
    const who = webhook ? `The webhook ${webhook}` : `The admission policy ${source.name}`;
    return failing === 'failed calling'
      ? by(
          'pod-webhook-down',
          source,
          `${who} does not answer, so no pod can be created.`,
          describe('Bring back the service behind it. To see which that is', source),
        )
      : by(
          'pod-creation-denied',
          source,
          `${who} refuses these pods.`,
          describe('Meet its condition, or ask whoever owns it', source),
        );
  }
  return {
    ...atWorkload(workload),
    code: failing === 'failed calling' ? 'pod-webhook-down' : 'pod-creation-denied',
    explain: (cases) => ({
      summary: `The API server refuses the pods of ${workloadList(cases)}.`,
      evidence,
      advice: [inManifest(ward, workload, 'Provide or correct what the message names')],
    }),
  };
}
