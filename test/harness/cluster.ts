import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import {
  closeSync,
  copyFileSync,
  mkdtempSync,
  openSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { AuditLog } from './audit-log.ts';
import { controlPlaneFolder } from './binaries.ts';
import { issue, type Pair } from './certificates.ts';
import { apiFlags, gateFlags, USES_LATER_GATES } from './later-gates.ts';
import { reservePort } from './ports.ts';
import { must, until, type RunOptions } from './processes.ts';
import { RestClient } from './rest-client.ts';

/** Each test gets an administrator of its own, so that the audit log can tell its writes from its neighbours'. */
const ADMINS_PER_FILE = 200;

const DIE_WITH_PARENT = ['setpriv', '--pdeathsig', 'KILL'];
let canDieWithParent: boolean | undefined;

/** On Linux, a server then ends even if the process that started it is killed. */
function dyingWithParent(): string[] {
  canDieWithParent ??= spawnSync(DIE_WITH_PARENT[0], [...DIE_WITH_PARENT.slice(1), 'true']).status === 0;
  return canDieWithParent ? DIE_WITH_PARENT : [];
}

export interface ClusterOptions {
  /** In a network namespace of its own, which a kubelet needs. Takes root. */
  isolated?: boolean;
  /** How many test files may share it. */
  files?: number;
  /** With the feature gates that later releases turn on. By default UNSTICK_TEST_LATER_GATES decides. */
  laterGates?: boolean;
}

/** What a test file needs to use a cluster that another process runs. */
export interface SharedCluster extends Pick<Cluster, 'folder' | 'bin' | 'server' | 'authority' | 'serving'> {
  secret: string;
  firstAdmin: number;
}

/** etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback. */
export class Cluster {
  folder = '';
  bin = '';
  server = '';
  etcd = '';
  authority!: Pair;
  serving!: Pair;
  /** What to put before a command so that it runs where the cluster is. */
  enter: string[] = [];
  private secret = randomBytes(12).toString('hex');
  private readonly running = new Map<string, { child: ChildProcess; command: string[] }>();
  private readonly killAll = () => this.running.forEach(({ child }) => child.kill('SIGKILL'));
  rest!: RestClient;
  private auditLog!: AuditLog;
  /** The numbers of the administrators that are not given out yet. */
  private admins = { next: 0, end: 0 };
  private isStopped = false;

  async start({ isolated, files = 1, laterGates = USES_LATER_GATES }: ClusterOptions = {}): Promise<this> {
    this.admins.end = files * ADMINS_PER_FILE;
    this.bin = await controlPlaneFolder();
    this.folder = mkdtempSync(path.join(tmpdir(), 'unstick-'));
    this.connect(this.folder);
    process.on('exit', this.killAll);
    if (isolated) await this.isolate();
    const [port, etcdPort, peerPort] = [await reservePort(), await reservePort(), await reservePort()];
    this.server = `https://127.0.0.1:${port}`;
    this.authority = issue('test authority');
    this.serving = issue('api server', this.authority);
    const [ca, cert, key] = [
      this.write('ca.crt', this.authority.cert),
      this.write('tls.crt', this.serving.cert),
      this.write('tls.key', this.serving.key),
    ];
    const admins = ['setup', ...Array.from({ length: this.admins.end }, (_, index) => `admin-${index}`)].map(
      (name) => `${this.token(name)},${name},${name},system:masters`,
    );
    const tokens = this.write(
      'tokens.csv',
      [...admins, ...['reader', 'tenant', 'fixer'].map((name) => `${this.token(name)},${name},${name}`)].join('\n'),
    );
    const rules = [
      { level: 'None', users: ['setup', 'system:apiserver'] },
      { level: 'None', userGroups: ['system:serviceaccounts'] },
      { level: 'Request', verbs: ['delete', 'patch'] },
      { level: 'Metadata' },
    ];
    const policy = this.write(
      'audit.json',
      JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', omitStages: ['RequestReceived'], rules }),
    );
    const kubeconfig = this.kubeconfig('setup');

    const [etcd, peer] = [etcdPort, peerPort].map((each) => `http://127.0.0.1:${each}`);
    this.etcd = etcd;
    const program = (name: string, flags: Record<string, unknown>) =>
      this.launch(name, [
        path.join(this.bin, name),
        ...Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`),
      ]);
    program('etcd', {
      'data-dir': this.path('etcd'),
      'unsafe-no-fsync': true,
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    // Service addresses are loopback too, so a dead webhook or API is refused on this machine.
    const network = {
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'service-cluster-ip-range': '127.10.0.0/16',
      'endpoint-reconciler-type': 'none',
      'enable-aggregator-routing': true,
      'kubelet-preferred-address-types': 'InternalIP',
    };
    const identity = {
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'client-ca-file': ca,
      'token-auth-file': tokens,
      'authorization-mode': 'RBAC',
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'service-account-issuer': 'https://localhost',
    };
    program('kube-apiserver', {
      'etcd-servers': etcd,
      ...network,
      ...identity,
      ...gateFlags(laterGates),
      ...apiFlags(laterGates),
      'audit-policy-file': policy,
      'audit-log-path': this.path('audit.log'),
      'audit-log-maxsize': 2000,
    });
    this.launch('proxy', [
      path.join(this.bin, 'kubectl'),
      'proxy',
      `--kubeconfig=${kubeconfig}`,
      `--unix-socket=${this.path('api.sock')}`,
    ]);
    await this.ready();
    // On a busy machine a late renewal would otherwise end them.
    const patient = { kubeconfig, 'secure-port': 0, 'leader-elect-renew-deadline': '14s', ...gateFlags(laterGates) };
    program('kube-controller-manager', { ...patient, 'service-account-private-key-file': key, 'root-ca-file': ca });
    program('kube-scheduler', patient);
    await until('the controller manager starts', () => this.get('serviceaccount', 'default'));
    return this;
  }

  /** Reserves administrators for one more test file. */
  share(): SharedCluster {
    const { folder, bin, server, authority, serving, secret } = this;
    return { folder, bin, server, authority, serving, secret, firstAdmin: this.takeAdmins(ADMINS_PER_FILE) };
  }

  /** In place of `start`. Kubeconfigs and home folders go into a folder of this file's own, which `stop` removes. */
  join({ folder, firstAdmin, ...rest }: SharedCluster) {
    Object.assign(this, rest);
    this.admins = { next: firstAdmin, end: firstAdmin + ADMINS_PER_FILE };
    this.folder = mkdtempSync(path.join(folder, 'file-'));
    copyFileSync(path.join(folder, 'ca.crt'), this.path('ca.crt'));
    this.kubeconfig('setup');
    this.connect(folder);
  }

  private connect(serverFolder: string) {
    this.rest = new RestClient(path.join(serverFolder, 'api.sock'));
    this.auditLog = new AuditLog(path.join(serverFolder, 'audit.log'));
  }

  private async isolate() {
    const { pid } = this.launch('network', ['unshare', '--net', 'sleep', 'infinity']);
    await until(
      'the network namespace exists',
      () => readlinkSync(`/proc/${pid}/ns/net`) !== readlinkSync('/proc/self/ns/net'),
    );
    this.enter = ['nsenter', `--net=/proc/${pid}/ns/net`];
    await this.run(['ip', 'link', 'set', 'lo', 'up']);
  }

  ready() {
    return until('the API server is ready', () => this.rest.send('GET', '/readyz')).catch((error) => {
      throw new Error(`${error.message}\n${readFileSync(this.path('kube-apiserver.log'), 'utf8').slice(-2000)}`);
    });
  }

  launch(name: string, command: string[]): ChildProcess {
    if (this.isStopped) throw new Error(`cannot start ${name}: the cluster is stopped`);
    const log = openSync(this.path(`${name}.log`), 'a');
    const [program, ...args] = [...this.enter, ...dyingWithParent(), ...command];
    const child = spawn(program!, args, { stdio: ['ignore', log, log] });
    closeSync(log);
    this.running.set(name, { child, command });
    return child;
  }

  /** Ends one of the cluster's processes, and returns a function that starts it again. */
  async halt(name: string): Promise<(...flags: string[]) => void> {
    const { child, command } = this.running.get(name)!;
    if (child.exitCode === null && child.signalCode === null && child.kill('SIGKILL')) await once(child, 'exit');
    return (...flags) => void this.launch(name, [...command, ...flags]);
  }

  async stop() {
    this.isStopped = true;
    for (const name of [...this.running.keys()].reverse()) await this.halt(name);
    process.off('exit', this.killAll);
    if (this.folder) rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  path(name: string) {
    return path.join(this.folder, name);
  }

  write(name: string, content: string | Buffer, mode = 0o600) {
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  token(user: string) {
    return `${this.secret}-${user}`;
  }

  nextAdmin() {
    return `admin-${this.takeAdmins(1)}`;
  }

  private takeAdmins(count: number): number {
    const first = this.admins.next;
    if (first + count > this.admins.end) throw new Error('the cluster has no unused administrator left');
    this.admins.next += count;
    return first;
  }

  config(user: string, server = this.server) {
    return {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'sandbox',
      clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority': this.path('ca.crt') } }],
      users: [{ name: user, user: { token: this.token(user) } }],
      contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user } }],
    };
  }

  kubeconfig(user: string) {
    return this.write(`${user}.kubeconfig`, JSON.stringify(this.config(user)));
  }

  run(command: string[], options?: RunOptions) {
    return must([...this.enter, ...command], options);
  }

  private setup(args: string[], input?: string) {
    return this.run(
      [
        path.join(this.bin, 'kubectl'),
        '--kubeconfig',
        this.path('setup.kubeconfig'),
        '--cache-dir',
        this.path('cache'),
        ...args,
      ],
      { input },
    );
  }

  kubectl(...args: string[]) {
    return this.setup(args);
  }

  /** Creates objects in order, as the given field manager. */
  async createAs(manager: string, ...items: object[]): Promise<true> {
    for (const item of items) await this.rest.create(manager, item);
    return true;
  }

  create(...items: object[]) {
    return this.createAs('kubectl-create', ...items);
  }

  /** The object or the list, or undefined if there is none. It takes the arguments of `kubectl get`. */
  async get(...args: string[]): Promise<any> {
    const { values, positionals } = parseArgs({ args, options: { n: { type: 'string' } }, strict: false });
    const { n: namespace, ...otherFlags } = values as Record<string, string>;
    const [types, name, ...otherNames] = positionals;
    const resources = await Promise.all(types.split(',').map((type) => this.rest.resolve(type)));
    const isOneObject = resources.length === 1 && otherNames.length === 0;
    if (resources.includes(undefined) || Object.keys(otherFlags).length > 0 || (name && !isOneObject))
      return this.getWithKubectl(args);
    const items = (await Promise.all(resources.map((each) => this.rest.read(each!, namespace, name)))).flat();
    return name || items.length === 0 ? items[0] : { apiVersion: 'v1', kind: 'List', items };
  }

  private async getWithKubectl(args: string[]) {
    const text = await this.kubectl('get', ...args, '--ignore-not-found', '-o', 'json');
    return text.trim() ? JSON.parse(text) : undefined;
  }

  patch(args: string[], patch: object) {
    return this.kubectl(
      'patch',
      ...args,
      '--type',
      Array.isArray(patch) ? 'json' : 'merge',
      '-p',
      JSON.stringify(patch),
    );
  }

  raw(verb: 'create' | 'replace', url: string, body: object) {
    return this.setup([verb, '--raw', url, '-f', '-'], JSON.stringify(body));
  }

  audit() {
    return this.auditLog.events();
  }
}
