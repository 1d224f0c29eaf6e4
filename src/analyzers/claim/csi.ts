import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { identifyingWords } from '../../controllers/names.ts';
import { DAEMON_SETS, DEPLOYMENTS, LEASES, STATEFUL_SETS } from '../../k8s/builtin-types.ts';
import { lapsedFor, type Lease } from '../../k8s/leases.ts';
import type { KubeObject } from '../../k8s/objects.ts';
import { containersOf, templateOf } from '../../k8s/pods.ts';
import { itemOf, label, labelsOf, wholeItem } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { duration } from '../../text/words.ts';

/** Says whether a driver's provisioner or resizer runs, according to its Lease and to the workloads. */
export function sidecarEvidence(read: Reader, driver: string, role: 'provisioner' | 'resizer'): string[] {
  const [leases, ...lists] = read.all(
    () => read.tryList<Lease>(LEASES),
    () => read.tryList(DEPLOYMENTS),
    () => read.tryList(STATEFUL_SETS),
    () => read.tryList(DAEMON_SETS),
  );
  const leaseName = `${role === 'resizer' ? 'external-resizer-' : ''}${driver.replace(/[^a-zA-Z0-9-]/g, '-')}`;
  const lease = leases.ok ? leases.value.find(({ metadata }) => metadata.name === leaseName) : undefined;
  if (lease) {
    const lapsed = lapsedFor(lease, leases.at);
    const name = label(itemOf(LEASES, lease));
    return [
      lapsed
        ? `The ${role} of ${driver} is not running: it last renewed ${name} ${duration(lapsed)} ago.`
        : `The ${role} of ${driver} is running, and holds ${name}. Its log may say more.`,
    ];
  }
  if (!leases.ok || lists.some(({ ok }) => !ok)) return [];
  const words = identifyingWords(driver).filter((word) => !CONVENTIONS.driverWords.includes(word));
  const candidates = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS].flatMap((type, index) => {
    const listed = lists[index];
    return (listed?.ok ? listed.value : [])
      .map((object) => wholeItem(type, object))
      .filter(({ object, metadata }) => {
        const text = [
          metadata.name,
          ...containersOf(templateOf(object as KubeObject)).flatMap(({ name, image = '' }) => [name, image]),
        ].join(' ');
        return text.includes(role) && (words.length === 0 || words.some((word) => text.includes(word)));
      });
  });
  return [
    candidates.length > 0
      ? `${labelsOf(candidates)} may be the ${role} of ${driver}. Check that it runs, and read its log.`
      : `No running ${role} for ${driver} was found (checked workloads and Leases). A cloud provider can run one outside the cluster.`,
  ];
}
