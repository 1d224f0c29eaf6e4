import { expect, test } from '@jest/globals';
import { base64, issue, type Pair } from '../../harness/certificates.ts';
import { Cluster } from '../../harness/cluster.ts';
import { arrivals, type Setup } from '../../harness/differential.ts';
import { reservePort } from '../../harness/ports.ts';
import { PROXY_LOGIN, Routes, type RouteName } from '../../harness/routes.ts';

/** One API server, the proxies and gateways in front of it, and kubeconfigs that use them. */
export class Fixture {
  readonly cluster: Cluster;
  readonly routes: Routes;
  /** A client certificate that the server trusts, and one that it does not. */
  trusted!: Pair;
  untrusted!: Pair;
  /** An address at which nothing listens. */
  closed = '';

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.routes = new Routes(cluster);
  }

  async start() {
    await this.routes.start();
    this.trusted = issue('trusted', this.cluster.authority, 'system:masters');
    this.untrusted = issue('untrusted', issue('another authority'));
    this.closed = `127.0.0.1:${await reservePort()}`;
  }

  url = (route: RouteName, host = '127.0.0.1', scheme = 'https') => `${scheme}://${host}:${this.routes.ports[route]}`;

  proxy = (route: RouteName, scheme = 'http', login = PROXY_LOGIN) => this.url(route, `${login}@127.0.0.1`, scheme);

  token = (user = 'admin-1') => ({ token: this.cluster.token(user) });

  certificate = ({ cert, key } = this.trusted) => ({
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

  /** A kubeconfig with a different user, address and namespace. */
  second = (name = 'two') =>
    this.config(this.token('admin-2'), { server: this.url('other') }, { namespace: 'second' }, name);

  /** A setup whose ~/.kube/config is `config`. */
  using = (config: string | Buffer | object, more: Setup = {}): Setup => ({
    ...more,
    files: { '.kube/config': config, ...more.files },
  });
}

/** The user and route that the audit log must show. Or the plugin's error, if kubectl and the plugin both fail. */
type Expected = { user?: string; via?: RouteName; namespace?: string; as?: object } | RegExp;

export type Case = [title: string, setup: () => Setup, expected: Expected];

export function compare(fixture: Fixture, cases: Case[]) {
  test.concurrent.each(cases)('%s', async (_title, setup, expected) => {
    const { env, ...rest } = setup();
    // Without a server address, kubectl would try localhost:8080, which the tests do not own.
    const fallback = { KUBERNETES_MASTER: `http://${fixture.closed}` };
    const { kubectl, plugin } = await arrivals(fixture.cluster, { ...rest, env: { ...fallback, ...env } });
    const output = `kubectl: ${kubectl.stderr.slice(-400)}\nplugin: ${plugin.stderr}`;
    expect({ output, arrival: plugin.arrival }).toEqual({ output, arrival: kubectl.arrival });
    expect(plugin.stdout + plugin.stderr).not.toContain(fixture.cluster.token(''));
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
      expect({ output, arrival: plugin.arrival }).toMatchObject({ output, arrival });
    }
  });
}
