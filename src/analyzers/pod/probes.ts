import { containerNamed, containersOf, type Pod } from '../../k8s/pods.ts';
import { declaredPorts, declaresPort, probedPort } from '../../k8s/ports.ts';
import { maskCredentials } from '../../snapshot/credentials.ts';
import { maskForDisplay } from '../../snapshot/display.ts';
import { excerpt, listOf } from '../../text/words.ts';

type ProbeKind = 'liveness' | 'readiness' | 'startup';

/** Says what a probe asks for. If the pod does not declare that port, it names the ports that it does declare. */
export function describeProbe(
  pod: Pod,
  container: string,
  kind: ProbeKind,
): { text: string; hasWrongPort: boolean } | undefined {
  const probe = containerNamed(pod, container)?.[`${kind}Probe`];
  if (!probe) return undefined;
  const port = probedPort(probe);
  if (port === undefined)
    return { text: `The ${kind} probe runs: ${commandText(probe.exec?.command)}`, hasWrongPort: false };
  const request = probe.httpGet
    ? `asks for ${maskCredentials(probe.httpGet.path ?? '/')} on port ${port}`
    : `connects to port ${port}`;
  const declared = declaredPorts(containersOf(pod).filter(({ name }) => name === container));
  const hasWrongPort = !declaresPort(pod, port) && (declared.length > 0 || typeof port === 'string');
  const but = hasWrongPort
    ? `, but the container declares ${declared.length > 0 ? `only port ${listOf(declared)}` : 'no port'}`
    : '';
  return { text: `The ${kind} probe ${request}${but}.`, hasWrongPort };
}

/** How much time a probe gives its container. */
export function probeTiming(pod: Pod, container: string, kind: ProbeKind): string {
  const {
    initialDelaySeconds = 0,
    periodSeconds = 10,
    timeoutSeconds = 1,
    failureThreshold = 3,
  } = containerNamed(pod, container)?.[`${kind}Probe`] ?? {};
  return `It has initialDelaySeconds ${initialDelaySeconds}, periodSeconds ${periodSeconds}, timeoutSeconds ${timeoutSeconds} and failureThreshold ${failureThreshold}.`;
}

export const commandText = (command: readonly string[] = []): string =>
  excerpt(maskCredentials(maskForDisplay(command).join(' ')), 200);
