import type { V1PersistentVolumeClaim, V1StorageClass } from '@kubernetes/client-node';
import { CLAIMS, STORAGE_CLASSES } from '../../model/builtin-types.ts';
import { kubectl } from '../../model/commands.ts';
import { isMarked, type Stored } from '../../model/objects.ts';
import { kubectlArguments, label, referenceTo, type Address } from '../../model/resource.ts';
import { listOf, unique } from '../../model/words.ts';
import { claimsOf } from '../deletion/blockers.ts';
import { directory, eventsOf } from './census.ts';
import { atWorkload, quoted, workloadList, type Case, type Diagnosis, type PodRule, type Ward } from './diagnosis.ts';
import { lacksSandbox } from './timeline.ts';
import { schedulerMessage } from './unschedulable.ts';

export type Claim = Stored<V1PersistentVolumeClaim>;

/** A pod is not scheduled until each of its claims exists and is bound, or can be bound where it lands. */
export const claim: PodRule = (ward, patient) => {
  const { look, census, context } = ward;
  const { pod, workload } = patient;
  const isPlaced = Boolean(pod.spec?.nodeName);
  const names = isPlaced && !lacksSandbox(pod, patient.events) ? [] : claimsOf(pod);
  if (names.length === 0) return undefined;
  const message = isPlaced ? '' : schedulerMessage(patient);
  const said = message ? [quoted('The scheduler', message)] : [];
  const { namespace } = pod.metadata;
  const claims = directory<Claim>(look, census, CLAIMS);
  if (!claims) {
    if (!/persistentvolumeclaim/i.test(message)) return undefined;
    const advice = [
      { text: 'To see why', command: kubectl(context, 'describe', 'pvc', ...names, '-n', namespace ?? '') },
    ];
    return {
      ...atWorkload(workload),
      code: 'claim-unbound',
      explain: (cases) => ({ summary: `A claim of ${workloadList(cases)} is not usable.`, evidence: said, advice }),
    };
  }
  for (const name of names) {
    const found = claims(name, namespace);
    const address = { type: CLAIMS, namespace, name, uid: found?.metadata.uid };
    if (!found || (isMarked(found) && !isPlaced)) {
      const text = found
        ? 'Let that finish, then create the claim again. If it hangs'
        : 'Create it, or correct the name in the pod. To see the claims there';
      const words = found ? ['unstick', ...kubectlArguments(address)] : ['get', 'pvc', '-n', namespace ?? ''];
      return {
        code: 'claim-missing',
        identity: label(address),
        subject: referenceTo(address),
        explain: () => ({
          summary: `${label(address)} ${found ? 'is being deleted' : 'does not exist'}.`,
          evidence: [`pod/${pod.metadata.name} mounts it.`, ...said],
          advice: [{ text, command: kubectl(context, ...words) }],
        }),
      };
    }
    const diagnosis = found.status?.phase === 'Bound' ? undefined : unbound(ward, found, address, said);
    if (diagnosis) return diagnosis;
  }
  return undefined;
};

function unbound(ward: Ward, found: Claim, address: Address, said: readonly string[]): Diagnosis | undefined {
  const { look, census, context } = ward;
  const className = found.spec?.storageClassName;
  const classes = directory<Stored<V1StorageClass>>(look, census, STORAGE_CLASSES);
  const storageClass = classes?.(className ?? '');
  const events = eventsOf(look, census, found, address.type.kind);
  const event = events.findLast(({ type }) => type === 'Warning') ?? events.at(-1);
  const evidence = [...(event ? [quoted(`${event.reason ?? ''} on ${label(address)}`, event.message)] : []), ...said];
  if (className && classes && !storageClass && !found.spec?.volumeName) {
    return {
      code: 'storage-class-missing',
      identity: className,
      subject: referenceTo({ type: STORAGE_CLASSES, name: className }),
      explain: (cases) => ({
        summary: `storageclass/${className} does not exist, so its claims get no volume.`,
        evidence: [
          `The pods wait for ${listOf(unique(cases.flatMap(({ patient }) => (patient ? claimsOf(patient.pod) : []))).map((name) => `persistentvolumeclaim/${name}`))}.`,
          ...evidence,
        ],
        advice: [
          {
            text: 'Create the class, or create the claims again with one that exists',
            command: kubectl(context, 'get', 'storageclasses'),
          },
        ],
      }),
    };
  }
  // Such a claim waits for its pod to be placed. It is the cause only once a node was chosen, or none has a volume.
  const isFollowing = storageClass?.volumeBindingMode === 'WaitForFirstConsumer' || !classes;
  const isChosen = found.metadata.annotations?.['volume.kubernetes.io/selected-node'] !== undefined;
  if (isFollowing && !isChosen && !/persistent ?volume|VolumeBinding|free storage/i.test(said.join())) return undefined;
  const why = found.spec?.volumeName
    ? `it cannot have volume ${found.spec.volumeName}`
    : storageClass
      ? `${storageClass.provisioner} has provided no volume`
      : className
        ? 'no volume has been provided'
        : 'it has no storage class, and no free volume fits';
  // Claims of one class that meet the same error, names and numbers aside, wait for the same thing.
  const error = event?.type === 'Warning' ? (event.message ?? '').replace(/"[^"]*"|\S*\d\S*/g, '') : '';
  const others = (cases: readonly Case[]): string[] =>
    unique(cases.map(({ diagnosis }) => label(diagnosis.subject))).filter((name) => name !== label(address));
  return {
    code: 'claim-unbound',
    identity: found.spec?.volumeName ? label(address) : `${className ?? ''} ${error}`,
    subject: referenceTo(address),
    explain: (cases) => ({
      summary: `${label(address)} is not bound: ${why}.`,
      evidence: [...(others(cases).length > 0 ? [`The same goes for ${listOf(others(cases))}.`] : []), ...evidence],
      advice: [
        {
          text: storageClass
            ? 'Check that its provisioner runs, and what it reports'
            : 'Create a volume that fits, or a default storage class. To see what it asks for',
          command: kubectl(context, 'describe', ...kubectlArguments(address)),
        },
      ],
    }),
  };
}
