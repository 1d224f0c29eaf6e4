import { CONVENTIONS } from '../../catalogue/conventions.ts';
import { portsNamedBy } from '../../controllers/settings.ts';
import type { Context } from '../../findings/context.ts';
import type { Finding } from '../../findings/finding.ts';
import { about, needsChange } from '../../findings/live.ts';
import { createdAt } from '../../k8s/objects.ts';
import { containersOf, isLive, podLabel, type Pod } from '../../k8s/pods.ts';
import { declaredPorts, declaresPort, probedPort } from '../../k8s/ports.ts';
import { label, type Item } from '../../k8s/resource.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { anyOf, listOf, unique } from '../../text/words.ts';
import { suggestChange } from '../../workloads/messages.ts';
import { backendsOf, type Service } from './backends.ts';

type ServicePort = NonNullable<NonNullable<Service['spec']>['ports']>[number];

const targetOf = ({ targetPort, port }: ServicePort): string | number => targetPort ?? port;

/** A container can listen on a port that it does not declare. Its probes, arguments or variables then often name that port. */
function mayListenOn(pod: Pod, port: number): boolean {
  const helpers = anyOf(CONVENTIONS.helperContainers);
  return (pod.spec?.containers ?? []).some((container) => {
    const { name, ports = [], readinessProbe, livenessProbe } = container;
    // Charts often declare only the port that a monitoring system must find.
    return (
      (ports.every((each) => /metric|prom|health|admin|telemetry/.test(each.name ?? '')) && !helpers.test(name)) ||
      [readinessProbe, livenessProbe].map(probedPort).includes(port) ||
      portsNamedBy(container).includes(port)
    );
  });
}

/** A named targetPort that no pod has is certainly wrong. A number is reported only if other ports fit better. */
export function wrongTargetPort(read: Reader, context: Context, item: Item): Finding | undefined {
  const pods = backendsOf(read, context, item)?.filter(isLive) ?? [];
  const { ports = [], clusterIP } = (item.object as Service).spec ?? {};
  const [pod] = pods;
  // The clients of a headless Service connect to the pods directly.
  if (!pod || clusterIP === 'None') return undefined;
  const unknown = ports.filter((port) => !pods.some((each) => declaresPort(each, targetOf(port))));
  const named = unknown.find((port) => typeof targetOf(port) === 'string');
  const declared = unique(declaredPorts(containersOf(pod)));
  // The Service's own port number is declared, and nothing is sent there.
  const missesOwnPort = ({ port }: ServicePort): boolean =>
    declaresPort(pod, port) && !ports.some((each) => targetOf(each) === port || typeof targetOf(each) === 'string');
  const unlikely = unknown.filter(
    (port) => declared.length > 0 && !pods.some((each) => mayListenOn(each, Number(targetOf(port)))),
  );
  const wrong = named ?? (unlikely.length === ports.length ? unlikely[0] : unlikely.find(missesOwnPort));
  if (!wrong) return undefined;
  // Charts often keep a port for a feature that is turned off, such as metrics.
  const isSpare = named !== undefined && unknown.length < ports.length && !context.named;
  const text = named
    ? 'Correct the targetPort'
    : `Check on which port the container listens. If that is not ${targetOf(wrong)}, correct the targetPort`;
  return about(item, 'service-target-port', {
    ...needsChange(read, context, createdAt(item)),
    ...(isSpare && { notStuck: 'deliberate' }),
    summary: `${label(item)} sends port ${wrong.port} to the targetPort ${targetOf(wrong)}, but its pods declare ${declared.length > 0 ? `only port ${listOf(declared)}` : 'no port'}.`,
    evidence: [
      named
        ? `${podLabel(pod)} has no port with that name, so this port of the Service has no endpoints.`
        : `Nothing in the spec of ${podLabel(pod)} names port ${targetOf(wrong)}. A container can still listen on a port that it does not declare.`,
    ],
    advice: [suggestChange({ read, context }, item, text, 'edit')],
  });
}
