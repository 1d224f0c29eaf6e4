import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { MINOR } from './binaries.ts';
import { Cluster, type ClusterOptions } from './cluster.ts';
import { faultProxy } from './fault-proxy.ts';
import { Kubelet, whyNoKubelet } from './kubelet.ts';
import { ROOT, User } from './user.ts';

/** A cluster for the tests of one file. */
export function useCluster(options?: ClusterOptions): Cluster {
  const cluster = new Cluster();
  beforeAll(() => cluster.start(options).then(() => undefined));
  afterAll(() => cluster.stop());
  return cluster;
}

/**
 * The cluster that several files use, at the same time or one after another. Such a file must not depend on the state
 * of the whole cluster or disturb it, and its namespaces, API groups and cluster-scoped objects need names of their own.
 */
export function useSharedCluster(): Cluster {
  const cluster = new Cluster();
  beforeAll(async () => {
    const reply: any = await json(connect(process.env.UNSTICK_TEST_SHARED_CLUSTER!));
    if (reply.error) throw new Error(`the shared cluster is not available: ${reply.error}`);
    cluster.join(reply);
  });
  afterAll(() => cluster.stop());
  return cluster;
}

/** Gives a function that makes a user whose every request passes through a proxy of their own. */
export function useFaultProxies(cluster: Cluster) {
  const closers: (() => void)[] = [];
  afterAll(() => closers.forEach((close) => close()));
  return async (decide: Parameters<typeof faultProxy>[1]) => {
    const proxy = await faultProxy(cluster, decide);
    closers.push(proxy.close);
    const user = new User(cluster);
    cluster.write(`${user.name}.kubeconfig`, JSON.stringify(cluster.config(user.name, proxy.url)));
    return { user, ...proxy };
  };
}

export function withKubelet(title: string, body: (cluster: Cluster, node: () => Kubelet) => void) {
  const reason = whyNoKubelet();
  (reason ? describe.skip : describe)(reason ? `${title} (skipped: ${reason})` : title, () => {
    const cluster = useCluster({ isolated: true });
    let kubelet: Kubelet;
    beforeAll(async () => void (kubelet = await new Kubelet(cluster).start()));
    body(cluster, () => kubelet);
  });
}

/** A concurrent test of a feature that older releases of Kubernetes lack. */
export const since = (minor: number) => (MINOR >= minor ? test.concurrent : test.skip);

/** Replaces what differs from run to run. */
export function steady(text: string): string {
  return text
    .replace(/127\.0\.0\.1:\d+/g, '127.0.0.1:6443')
    .replace(/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '00000000-0000-0000-0000-000000000000')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, '2026-01-01T00:00:00Z')
    .replace(/\d{8}-\d{6}(-\d+)?/g, '20260101-000000')
    .replace(/resourceVersion: "\d+"/g, 'resourceVersion: "1"')
    .replace(/Terminating for \w+/g, 'Terminating for 3h12m');
}

/** Compares with a file in test/golden. UPDATE_GOLDEN=1 records it instead. */
export function expectGolden(name: string, text: string) {
  const file = path.join(ROOT, 'test/golden', name);
  if (process.env.UPDATE_GOLDEN) writeFileSync(file, text);
  expect(text).toBe(existsSync(file) ? readFileSync(file, 'utf8') : `${file} is missing`);
}
