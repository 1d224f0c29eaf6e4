import type { CatalogueEntry } from '../catalogue/entry.ts';
import { isCustomGroup } from '../k8s/builtin-types.ts';
import type { Item } from '../k8s/resource.ts';
import { domainMatchesGroup, domainOf, identifyingWords, isApplier, isToolkitManager } from './names.ts';

/** The finalizer whose controller is searched for. `item` is one of the objects, which share a type and a namespace. */
export interface Question {
  readonly finalizer: string;
  readonly item: Item;
  readonly managers: readonly string[];
  readonly entry?: CatalogueEntry;
}

/** What the finalizer and the object show about the controller. */
export interface Hints extends Question {
  readonly words: readonly string[];
  readonly namedManagers: readonly string[];
  readonly isOwnGroup: (group: string) => boolean;
  /** Whether the finalizer may belong to the controller of the type, although its domain is different. */
  readonly isAnonymous: boolean;
}

export function hintsOf(question: Question): Hints {
  const { finalizer, item, managers, entry } = question;
  const { group: own, kind } = item.type;
  const domain = domainOf(finalizer);
  const namedManagers = managers.filter((manager) => !isApplier(manager) && !isToolkitManager(manager));
  // The controller of the type owns a finalizer from an operator toolkit, and one set by the writer of the status.
  const ofToolkit = entry?.owner.workloads.length === 0 && isCustomGroup(own);
  const setsStatus = (item.metadata.managedFields ?? []).some(
    ({ manager = '', subresource }) => subresource === 'status' && namedManagers.includes(manager),
  );
  // A shared domain such as example.com still matches an API group that ends with it.
  const isUnderDomain = domain !== undefined && isCustomGroup(own) && own.endsWith(`.${domain}`);
  return {
    ...question,
    namedManagers,
    // The name of a built-in kind identifies nobody. For example, every Ingress controller has "ingress" in its name.
    words: identifyingWords(ofToolkit ? own : finalizer).filter(
      (word) => isCustomGroup(own) || word !== kind.toLowerCase(),
    ),
    isOwnGroup: (group) =>
      ofToolkit ? group === own : domainMatchesGroup(domain, group) || ((setsStatus || isUnderDomain) && group === own),
    isAnonymous: !entry && (domain === undefined || (namedManagers.length === 0 && managers.some(isToolkitManager))),
  };
}
