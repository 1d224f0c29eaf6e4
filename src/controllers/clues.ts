import { isCustomGroup } from '../model/builtin-types.ts';
import type { Item } from '../model/resource.ts';
import type { Entry } from './catalogue/entry.ts';
import { domainMatchesGroup, domainOf, isApplier, isToolkitManager, tellingWords } from './names.ts';

/** A finalizer on objects of one type in one namespace, of which `item` is one. */
export interface Question {
  readonly finalizer: string;
  readonly item: Item;
  readonly managers: readonly string[];
  readonly entry?: Entry;
}

/** What a question tells about its controller. */
export interface Clues extends Question {
  readonly words: readonly string[];
  readonly namedManagers: readonly string[];
  readonly isOwnGroup: (group: string) => boolean;
  /** Whether the finalizer might belong to whoever serves the type, although its domain does not say so. */
  readonly isAnonymous: boolean;
}

export function cluesOf(question: Question): Clues {
  const { finalizer, item, managers, entry } = question;
  const { group: own, kind } = item.type;
  const domain = domainOf(finalizer);
  const namedManagers = managers.filter((manager) => !isApplier(manager) && !isToolkitManager(manager));
  // A toolkit's finalizer belongs to whoever serves the type, and so does one set by the writer of its status.
  const ofToolkit = entry?.owner.workloads.length === 0 && isCustomGroup(own);
  const setsStatus = (item.metadata.managedFields ?? []).some(
    ({ manager = '', subresource }) => subresource === 'status' && namedManagers.includes(manager),
  );
  // Even a domain that many share, such as example.com, speaks for a type that is under it.
  const isUnderDomain = domain !== undefined && isCustomGroup(own) && own.endsWith(`.${domain}`);
  return {
    ...question,
    namedManagers,
    // Every controller of Ingresses is called so, whoever's finalizer this is.
    words: tellingWords(ofToolkit ? own : finalizer).filter(
      (word) => isCustomGroup(own) || word !== kind.toLowerCase(),
    ),
    isOwnGroup: (group) =>
      ofToolkit ? group === own : domainMatchesGroup(domain, group) || ((setsStatus || isUnderDomain) && group === own),
    isAnonymous: !entry && (domain === undefined || (namedManagers.length === 0 && managers.some(isToolkitManager))),
  };
}
