import { gzipSync } from 'node:zlib';
import { old } from './live-world.ts';
import { ago, NOW } from './snapshot.ts';

export const OWNED = { annotations: { 'meta.helm.sh/release-name': 'shop', 'meta.helm.sh/release-namespace': 'team' } };

/** The value of `data.release` in a Secret. */
export const encoded = (json: string | Buffer) => btoa(gzipSync(json).toString('base64'));

export const manifestOf = (...objects: any[]) =>
  objects.map((each) => `---\n# Source: shop/templates/all.yaml\n${JSON.stringify(each)}\n`).join('');

/** The Secret of one revision of the release shop, which Helm last wrote `age` seconds ago. */
export function record(
  version: number,
  status: string,
  { age = 3600, label = status, info = {}, metadata = {}, data, ...payload }: any = {},
) {
  const labels = {
    owner: 'helm',
    name: 'shop',
    status: label,
    version: String(version),
    modifiedAt: String(NOW / 1000 - age),
  };
  const release = { name: 'shop', info: { ...info, status }, version, namespace: 'team', ...payload };
  return old('v1', 'Secret', `sh.helm.release.v1.shop.v${version}`, {
    metadata: { labels, creationTimestamp: ago(Math.max(age, 3600)), resourceVersion: '7', ...metadata },
    data: data ?? { release: encoded(JSON.stringify(release)) },
  });
}

export const hookOf = (job: any, events: string[], phase = '', rest = {}) => ({
  manifest: JSON.stringify(job),
  events,
  last_run: { phase },
  ...rest,
});
