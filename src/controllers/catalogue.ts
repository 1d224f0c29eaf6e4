import { CLOUD } from './catalogue/cloud.ts';
import type { Entry } from './catalogue/entry.ts';
import { GITOPS } from './catalogue/gitops.ts';
import { KUBERNETES } from './catalogue/kubernetes.ts';
import { OPERATORS } from './catalogue/operators.ts';
import { STORAGE } from './catalogue/storage.ts';

/** The first entry that matches wins, so the narrower of two stands first. */
export const CATALOGUE: readonly Entry[] = [...KUBERNETES, ...GITOPS, ...CLOUD, ...STORAGE, ...OPERATORS];

export const OWNERS_WORKLOADS: readonly string[] = [...new Set(CATALOGUE.flatMap(({ owner }) => owner.workloads))];

const found = new Map<string, Entry | undefined>();

function matches(pattern: string, finalizer: string): boolean {
  const [before = '', ...rest] = pattern.split('*');
  if (rest.length === 0 || !finalizer.startsWith(before)) return pattern === finalizer;
  return new RegExp(`^${pattern.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(finalizer);
}

export function lookUp(finalizer: string, kind: string): Entry | undefined {
  const key = `${kind} ${finalizer}`;
  if (!found.has(key)) {
    found.set(
      key,
      CATALOGUE.find(
        ({ match, kinds }) => (kinds?.includes(kind) ?? true) && match.some((each) => matches(each, finalizer)),
      ),
    );
  }
  return found.get(key);
}

export const isBuiltIn = (finalizer: string, kind: string): boolean => lookUp(finalizer, kind)?.owner.builtIn === true;
