import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { helmProgram } from './binaries.ts';
import type { Cluster } from './cluster.ts';
import { IMAGE } from './kubelet.ts';
import { SECRET_VALUE } from './objects.ts';
import { must, start, until } from './processes.ts';

const VALUES = `image: ${IMAGE}
password: ""
hook: ""
script: "while :; do echo waiting for the database; sleep 2; done"
hold: false
keep: false
extra: false
port: 80
`;

const TEMPLATES = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "{{ .Values.image }}", ports: [{containerPort: {{ .Values.port }} }]}]
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  finalizers: [{{ if .Values.hold }}example.com/hold{{ end }}]
  annotations: { {{ if .Values.keep }}helm.sh/resource-policy: keep{{ end }} }
stringData: {password: "{{ .Values.password }}"}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
{{- end }}
{{- if .Values.hook }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shop-hook, annotations: {helm.sh/hook: {{ .Values.hook }} }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers: [{name: hook, image: ${IMAGE}, command: [sh, -c, "{{ .Values.script }}"]}]
{{- end }}
`;

/** Real Helm, working on the release `shop` in one namespace. Its values always hold a password. */
export class Helm {
  private readonly cluster: Cluster;
  private readonly version: string;
  private readonly within: string;
  private readonly driver: string;
  readonly chart: string;

  constructor(cluster: Cluster, version: string, within: string, driver = 'secret') {
    [this.cluster, this.version, this.within, this.driver] = [cluster, version, within, driver];
    this.chart = cluster.path(`chart-${within}`);
    mkdirSync(path.join(this.chart, 'templates'), { recursive: true });
    writeFileSync(path.join(this.chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 0.1.0\n');
    writeFileSync(path.join(this.chart, 'values.yaml'), VALUES);
    writeFileSync(path.join(this.chart, 'templates/all.yaml'), TEMPLATES);
  }

  private async command(words: string[], variables: string[] = [`HELM_DRIVER=${this.driver}`]) {
    const { cluster } = this;
    const PATH = `${path.dirname(await helmProgram(this.version))}${path.delimiter}/bin`;
    const environment = [`PATH=${PATH}`, `HOME=${this.chart}-home`, `KUBECONFIG=${cluster.path('setup.kubeconfig')}`];
    return [...cluster.enter, 'env', '-i', ...environment, ...variables, ...words];
  }

  private upgradeWords(flags: string[]) {
    return [
      'upgrade',
      '--install',
      'shop',
      this.chart,
      '--create-namespace',
      `--set=password=${SECRET_VALUE}`,
      ...flags,
    ];
  }

  async run(...words: string[]) {
    return must(await this.command(['helm', '-n', this.within, ...words]));
  }

  upgrade(...flags: string[]) {
    return this.run(...this.upgradeWords(flags));
  }

  /** Runs a command that the plugin has printed, in a shell. */
  async follow(advice: string) {
    const command = /(HELM_DRIVER=\w+ )?helm \S+ (--install )?shop .*$/.exec(advice)![0];
    return must(await this.command(['sh', '-c', command.replace('CHART', this.chart)], []));
  }

  async statuses(): Promise<string[]> {
    return JSON.parse(await this.run('history', 'shop', '-o', 'json')).map(({ status }: any) => status);
  }

  /** Starts an upgrade or an uninstall, and returns when `hasBegun` is true. */
  async begin(verb: 'upgrade' | 'uninstall', flags: string[], hasBegun: () => Promise<unknown>) {
    const words = verb === 'upgrade' ? this.upgradeWords(flags) : [verb, 'shop', ...flags];
    const running = start(await this.command(['helm', '-n', this.within, ...words]));
    await until(`helm ${verb} has begun`, hasBegun);
    const kill = async () => {
      running.child.kill('SIGKILL');
      await running.finished;
    };
    return { ...running, kill };
  }
}
