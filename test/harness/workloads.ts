import type { Cluster } from './cluster.ts';
import { object, podSpec } from './objects.ts';
import { until } from './processes.ts';
import { addNamespace } from './setup.ts';
import { User } from './user.ts';

export const shell = (script: string) => ({ command: ['sh', '-c', script] });

/** A workload called web, with one pod. */
export const workload = (kind: string, within: string, spec = {}, container = {}, pod = {}) =>
  object('apps/v1', kind, within, 'web', [], {
    spec: {
      selector: { matchLabels: { app: 'web' } },
      template: { metadata: { labels: { app: 'web' } }, spec: podSpec(pod, container) },
      ...spec,
    },
  });

export const podsIn = async (cluster: Cluster, within: string): Promise<any[]> =>
  ((await cluster.get('pods', '-n', within))?.items ?? []).filter(({ metadata }: any) => !metadata.deletionTimestamp);

export const untilReady = (cluster: Cluster, within: string, isWanted: (pods: any[]) => boolean = () => true) =>
  until(`the pods in ${within} are ready`, async () => {
    const pods = await podsIn(cluster, within);
    const isReady = ({ status }: any) =>
      status.conditions?.some(({ type, status }: any) => type === 'Ready' && status === 'True');
    return pods.length > 0 && pods.every(isReady) && isWanted(pods);
  });

/** Makes a namespace with these objects, and waits until its pods are ready. */
export async function addRunning(cluster: Cluster, within: string, ...objects: object[]) {
  await addNamespace(cluster, within, ...objects);
  await untilReady(cluster, within);
}

/** Diagnoses until the report has a cause that matches, as a user would after a change. */
export const untilReported = (cluster: Cluster, line: string, pattern: RegExp) => {
  const user = new User(cluster);
  return until(`"${line}" reports ${pattern}`, async () => {
    const result = await user.json(line);
    if (!pattern.test(JSON.stringify(result.report.causes))) throw new Error(result.text);
    return result;
  });
};
