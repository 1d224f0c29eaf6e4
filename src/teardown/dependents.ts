import type { V1RoleBinding } from '@kubernetes/client-node';
import { API_SERVICES, CLUSTER_ROLE_BINDINGS, PODS, ROLE_BINDINGS } from '../model/builtin-types.ts';
import type { Notice } from '../model/cause.ts';
import type { Look } from '../model/look.ts';
import { fieldAt, isMarked, type KubeObject, type Stored } from '../model/objects.ts';
import { itemOf, label, placeOf, placeOfItem, referenceTo, type Item, type ResourceType } from '../model/resource.ts';
import { listOf, unique, uniqueBy } from '../model/words.ts';
import { isDefault } from '../rules/deletion/inventory.ts';
import { allHooks } from '../rules/deletion/webhooks.ts';
import { isKind } from './family.ts';
import { serviceAt, usedBy } from './needs.ts';
import type { Scope } from './scope.ts';

interface Use {
  readonly user: Item;
  readonly places: readonly string[];
}

/** Warns of what stays and will miss something that goes. The manifests name it, so it goes all the same. */
export function dependentNotices(look: Look, { doomed, family }: Scope): Notice[] {
  const going = new Map(doomed.filter((item) => !isDefault(item)).map((item) => [placeOfItem(item), item]));
  const some = (...kinds: string[]): Item[] => doomed.filter((item) => isKind(item, ...kinds));
  const uses = <T extends KubeObject>(type: ResourceType, places: (object: T) => string[], namespace?: string): Use[] =>
    look.glance<T>(type, { namespace }).map((object) => ({ user: itemOf(type, object), places: places(object) }));
  const callers = (): Use[] =>
    some('Service').length === 0
      ? []
      : look
          .all(
            () =>
              (allHooks(look) ?? []).map(({ item, webhook }) => ({
                user: item,
                places: [serviceAt(webhook.clientConfig.service)],
              })),
            () => uses(API_SERVICES, (api) => [serviceAt(fieldAt(api, 'spec', 'service'))]),
          )
          .flat();
  const bindings = (): Use[] =>
    look
      .each(some('Role', 'ClusterRole').length > 0 ? [CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS] : [], (type) =>
        uses<Stored<V1RoleBinding>>(type, ({ metadata, roleRef: { kind, name } }) => [
          placeOf(type.group, kind, kind === 'Role' ? metadata.namespace : undefined, name),
        ]),
      )
      .flat();
  const pods = (): Use[] =>
    look
      .each(
        unique(some('ConfigMap', 'Secret', 'PersistentVolumeClaim').map(({ metadata }) => metadata.namespace)),
        (namespace) => uses(PODS, (pod) => usedBy(fieldAt(pod, 'spec'), namespace), namespace),
      )
      .flat();
  const kinds = [
    { find: callers, effect: 'Calls to it will fail, and can block others. Delete the caller too' },
    { find: bindings, effect: 'Whoever is bound loses those rights' },
    { find: pods, effect: 'A pod cannot start again without it, and keeps a claim from going' },
  ];
  return look
    .each(kinds, ({ find, effect }): Notice[] => {
      const found = find().filter(({ user, places }) => !isMarked(user) && places.some((place) => going.has(place)));
      const users = family.among(
        found.map(({ user }) => user),
        'foreign',
      );
      if (users.length === 0) return [];
      const outside = new Set(users);
      const used = unique(
        found.flatMap(({ user, places }) => (outside.has(user) ? places.flatMap((each) => going.get(each) ?? []) : [])),
      );
      const shown = uniqueBy(users, ({ metadata }) => metadata.uid);
      const names = (items: readonly Item[]): string => listOf(items.map((item) => label(item)));
      return [
        {
          code: 'in-use',
          summary: `Deleting ${names(used)} takes it from ${names(shown)}, outside the set. ${effect}.`,
          affected: [...used, ...shown].map(referenceTo),
        },
      ];
    })
    .flat();
}
