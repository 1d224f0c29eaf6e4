import { containersOf, type Container, type Pod } from './pods.ts';

/** Each declared port as a user reads it, such as `8080 (http)`. */
export const declaredPorts = (containers: readonly Container[]): string[] =>
  containers.flatMap(({ ports = [] }) =>
    ports.map(({ name, containerPort }) => `${containerPort}${name ? ` (${name})` : ''}`),
  );

/** The containers of a pod share their ports. `port` is a name or a number. */
export const declaresPort = (pod: Pod, port: string | number): boolean =>
  containersOf(pod).some(({ ports = [] }) =>
    ports.some(({ name, containerPort }) => port === name || port === containerPort),
  );

/** A probe that runs a command has no port. */
export const probedPort = (probe: Container['readinessProbe']): string | number | undefined =>
  probe?.httpGet?.port ?? probe?.tcpSocket?.port ?? probe?.grpc?.port;

export const hostPortsOf = (pod: Pod): string[] =>
  containersOf(pod).flatMap(({ ports = [] }) =>
    ports.flatMap(({ hostPort, protocol = 'TCP' }) => (hostPort ? `${hostPort}/${protocol}` : [])),
  );
