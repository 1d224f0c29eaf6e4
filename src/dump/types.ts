// The API types of a dump that has no list of them.
import * as builtIn from '../k8s/builtin-types.ts';
import { resolveType, type Discovery, type ServedType } from '../k8s/discovery.ts';
import { fieldAt, recordsAt, textAt, type KubeObject } from '../k8s/objects.ts';
import type { ResourceType } from '../k8s/resource.ts';

const SHORT_NAMES: Readonly<Record<string, string>> = {
  configmaps: 'cm',
  cronjobs: 'cj',
  customresourcedefinitions: 'crd',
  daemonsets: 'ds',
  deployments: 'deploy',
  events: 'ev',
  horizontalpodautoscalers: 'hpa',
  ingresses: 'ing',
  namespaces: 'ns',
  nodes: 'no',
  persistentvolumeclaims: 'pvc',
  persistentvolumes: 'pv',
  poddisruptionbudgets: 'pdb',
  pods: 'po',
  replicasets: 'rs',
  replicationcontrollers: 'rc',
  resourcequotas: 'quota',
  serviceaccounts: 'sa',
  services: 'svc',
  statefulsets: 'sts',
  storageclasses: 'sc',
};

const served = (type: ResourceType, shortNames: readonly string[] = []): ServedType => ({
  ...type,
  singular: type.kind.toLowerCase(),
  shortNames,
  verbs: ['get', 'list', 'delete'],
});

/** The types that the rules name, and that every supported release of Kubernetes has. */
export const BUILT_IN_TYPES: readonly ServedType[] = Object.values(builtIn)
  .filter((each): each is ResourceType => typeof each === 'object' && each !== builtIn.POLICIES)
  .map((type) => served(type, [SHORT_NAMES[type.plural] ?? []].flat()));

export function typesDefinedBy(crd: KubeObject): ServedType[] {
  const [group, scope] = ['group', 'scope'].map((field) => textAt(crd, 'spec', field));
  const [plural, kind] = ['plural', 'kind'].map((field) => textAt(crd, 'spec', 'names', field));
  if (!group || !plural || !kind) return [];
  const shortNames = [fieldAt(crd, 'spec', 'names', 'shortNames')].flat().filter((each) => typeof each === 'string');
  return recordsAt(crd, 'spec', 'versions')
    .filter((each) => each.served === true)
    .map((each) =>
      served({ group, version: String(each.name), plural, kind, namespaced: scope === 'Namespaced' }, shortNames),
    );
}

/** The type of an object whose kind nothing else describes. Without `plural`, that is guessed from the kind. */
export function guessType(apiVersion: string, kind: string, namespaced: boolean, plural?: string): ServedType {
  const [version = '', group = ''] = apiVersion.split('/').reverse();
  const lower = kind.toLowerCase();
  const guessed = /(ss|us|x|ch|sh)$/.test(lower)
    ? `${lower}es`
    : lower.replace(/(?<![aeiou])y$/, 'ie').replace(/s?$/, 's');
  return served({ group, version, plural: plural ?? guessed, kind, namespaced });
}

/** The type that a support bundle means by a name such as `pvcs`, `ingress` or `storage-classes`. */
export function typeCalled(discovery: Discovery, word: string): ServedType | undefined {
  const plain = word.includes('.') ? word : word.replaceAll('-', '');
  return [plain, plain.replace(/s$/, '')].flatMap((each) => resolveType(discovery, each))[0];
}
