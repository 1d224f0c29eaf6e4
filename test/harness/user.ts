import path from 'node:path';
import type { Cluster } from './cluster.ts';
import { GO_ENV, start, type Finished, type RunOptions } from './processes.ts';
import { schemaProblems } from './report-schema.ts';

export const ROOT = path.resolve(import.meta.dirname, '../..');
export const BINARY = path.join(ROOT, 'build', 'kubectl-unstick');

/** These objects as manifests on stdin. */
export const bundle = (...items: object[]) => ({ input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });

/** Somebody with a kubeconfig, a home folder and the plugin. Their PATH has no Node. */
export class User {
  readonly cluster: Cluster;
  readonly name: string;
  readonly env: NodeJS.ProcessEnv;

  constructor(cluster: Cluster, name = cluster.nextAdmin()) {
    this.cluster = cluster;
    this.name = name;
    const home = cluster.path(`home-${name}`);
    this.env = {
      PATH: [path.dirname(BINARY), cluster.bin].join(path.delimiter),
      HOME: home,
      XDG_STATE_HOME: path.join(home, 'state'),
      KUBECONFIG: cluster.kubeconfig(name),
      UNSTICK_DEBUG: '1',
      ...GO_ENV,
    };
  }

  /** The words of a command line, or one string to split at its spaces. */
  start(line: string | string[], options: RunOptions = {}) {
    const variables = Object.entries({ ...this.env, ...options.env }).flatMap(([key, value]) =>
      value === undefined ? [] : `${key}=${value}`,
    );
    const words = typeof line === 'string' ? line.split(' ').filter(Boolean) : line;
    return start(
      [...this.cluster.enter, 'env', '-i', ...variables, path.join(this.cluster.bin, 'kubectl'), 'unstick', ...words],
      { ...options, env: process.env },
    );
  }

  async run(line: string | string[], options?: RunOptions): Promise<Finished & { all: string }> {
    const finished = await this.start(line, options).finished;
    return { ...finished, all: (finished.stdout + finished.stderr).replace(/\s+/g, ' ') };
  }

  /** Runs with -o json, and with --stuck-after=0s unless the line sets that flag. */
  async json(line: string, options?: RunOptions) {
    const patience = /--stuck-after|^(apply|undo|history)/.test(line) ? '' : '--stuck-after=0s';
    const result = await this.run(`${line} ${patience} -o json`, options);
    if (!result.stdout) throw new Error(`no report from "${line}" (exit ${result.code}): ${result.stderr}`);
    const report = JSON.parse(result.stdout);
    const problems = /^(history|version)/.test(line) ? [] : schemaProblems(report);
    if (problems.length > 0) throw new Error(`"${line}" breaks docs/report.schema.json:\n${problems.join('\n')}`);
    const codes: string[] = report.causes?.map((cause: any) => cause.code);
    const requests: any[] = report.steps?.filter((step: any) => step.request);
    return { ...result, report, codes, requests, text: JSON.stringify(report) };
  }

  requests() {
    return this.cluster
      .audit()
      .filter(({ user, stage }) => user.username === this.name && stage === 'ResponseComplete');
  }

  /** Every request of theirs that could change something, as `verb resource namespace/name`. */
  writes(): string[] {
    const isDry = ({ verb, requestURI, requestObject }: any) =>
      verb === 'delete' ? requestObject?.dryRun?.includes('All') : requestURI.includes('dryRun=All');
    return this.requests()
      .filter((event) => !['get', 'list', 'watch'].includes(event.verb) && !isDry(event))
      .map(
        ({ verb, objectRef: { resource, subresource, namespace, name } }) =>
          `${verb} ${resource}${subresource ? `/${subresource}` : ''} ${namespace && resource !== 'namespaces' ? `${namespace}/` : ''}${name}`,
      );
  }
}
