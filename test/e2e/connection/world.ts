import { expect, test } from '@jest/globals';
import { base64, issue, type Pair } from '../../harness/certificates.ts';
import { Cluster } from '../../harness/cluster.ts';
import { arrivals, type Setup } from '../../harness/differential.ts';
import { reservePort } from '../../harness/ports.ts';
import { PROXY_LOGIN, Routes, type RouteName } from '../../harness/routes.ts';

/** One API server, the ways to it, and kubeconfigs for them. */
export class World {
  readonly cluster: Cluster;
  readonly routes: Routes;
  /** A client certificate that the server trusts, and one that it does not. */
  holder!: Pair;
  stranger!: Pair;
  /** An address at which nothing listens. */
  closed = '';

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.routes = new Routes(cluster);
  }

  async start() {
    await this.routes.start();
    this.holder = issue('holder', this.cluster.authority, 'system:masters');
    this.stranger = issue('stranger', issue('another authority'));
    this.closed = `127.0.0.1:${await reservePort()}`;
  }

  url = (route: RouteName, host = '127.0.0.1', scheme = 'https') => `${scheme}://${host}:${this.routes.ports[route]}`;

  proxy = (route: RouteName, scheme = 'http', login = PROXY_LOGIN) => this.url(route, `${login}@127.0.0.1`, scheme);

  token = (user = 'admin-1') => ({ token: this.cluster.token(user) });

  certificate = ({ cert, key } = this.holder) => ({
    'client-certificate-data': base64(cert),
    'client-key-data': base64(key),
  });

  config = (user: object = this.token(), cluster: object = {}, context: object = {}, name = 'one') => ({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [
      {
        name,
        cluster: {
          server: this.url('direct'),
          'certificate-authority-data': base64(this.cluster.authority.cert),
          ...cluster,
        },
      },
    ],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, ...context } }],
  });

  /** Another user, at another address, in another namespace. */
  second = (name = 'two') =>
    this.config(this.token('admin-2'), { server: this.url('other') }, { namespace: 'second' }, name);

  /** A setup with this as ~/.kube/config. */
  using = (config: string | Buffer | object, more: Setup = {}): Setup => ({
    ...more,
    files: { '.kube/config': config, ...more.files },
  });
}

/** Who must arrive and how, or what the plugin must say when neither it nor kubectl gets through. */
type Expected = { user?: string; via?: RouteName; namespace?: string; as?: object } | RegExp;

export type Case = [title: string, setup: () => Setup, expected: Expected];

export function compare(world: World, cases: Case[]) {
  test.concurrent.each(cases)('%s', async (_title, setup, expected) => {
    const { env, ...rest } = setup();
    // With no server named, kubectl would try localhost:8080, which is not ours.
    const fallback = { KUBERNETES_MASTER: `http://${world.closed}` };
    const { kubectl, plugin } = await arrivals(world.cluster, { ...rest, env: { ...fallback, ...env } });
    const said = `kubectl: ${kubectl.stderr.slice(-400)}\nplugin: ${plugin.stderr}`;
    expect({ said, arrival: plugin.arrival }).toEqual({ said, arrival: kubectl.arrival });
    expect(plugin.stdout + plugin.stderr).not.toContain(world.cluster.token(''));
    if (expected instanceof RegExp) {
      expect(plugin).toMatchObject({
        arrival: undefined,
        code: 2,
        stdout: '',
        stderr: expect.stringMatching(expected),
      });
      expect(plugin.stderr).toMatch(/^error: .+\n(.+\n)?$/);
    } else {
      const arrival = { user: 'admin-1', via: 'direct', namespace: 'default', as: undefined, ...expected };
      expect({ said, arrival: plugin.arrival }).toMatchObject({ said, arrival });
    }
  });
}
