import { lookUp } from '../catalogue/catalogue.ts';
import type { CatalogueEntry } from '../catalogue/schema.ts';
import { isCustomGroup } from '../k8s/builtin-types.ts';
import { fieldAt, textAt } from '../k8s/objects.ts';
import { addressOf, groupOf, typeName, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { unique } from '../text/words.ts';
import {
  domainMatchesGroup,
  domainOf,
  identifyingWords,
  isApplier,
  isToolkitManager,
  managersOf,
  soundsLikeController,
} from './names.ts';

export const MANAGED_BY = 'app.kubernetes.io/managed-by';

/** The finalizer whose controller is searched for. `item` stands for all objects with the same `keyOfQuestion`. */
export interface Question {
  readonly finalizer: string;
  readonly item: Item;
  readonly entry?: CatalogueEntry;
}

/** What the finalizer and the object show about the controller. */
export interface Hints extends Question {
  /** The field managers of the controller itself. A toolkit's default name is not among them. */
  readonly managers: readonly string[];
  /** The same for all that added the finalizer, also one that may only have created the object. */
  readonly setters: readonly string[];
  /** Whether a program set the finalizer under a toolkit's default name. */
  readonly isAnonymous: boolean;
  /** Whether the finalizer belongs to the controller of the object's own custom type. */
  readonly ownsType: 'yes' | 'maybe' | 'no';
  /** Whether that controller has written the status subresource, so that it must have the permission to do so. */
  readonly writesStatus: boolean;
  /** Whether many products implement the type, as with Gateway API. */
  readonly isStandardApi: boolean;
  readonly isOwnGroup: (group: string) => boolean;
  readonly words: readonly string[];
  /** Which copy of a controller is meant, such as the name of a CSI driver. */
  readonly instance?: string;
}

const writersOf = ({ metadata }: Item, field: 'spec' | 'status'): string[] =>
  (metadata.managedFields ?? [])
    .filter(({ subresource, fieldsV1 }) => subresource === field || fieldAt(fieldsV1, `f:${field}`))
    .flatMap(({ manager }) => manager ?? []);

const ownerGroupsOf = ({ metadata }: Item): string[] =>
  (metadata.ownerReferences ?? []).map(({ apiVersion = '' }) => groupOf(apiVersion)).filter(isCustomGroup);

function instanceOf({ finalizer, item, entry }: Question): string | undefined {
  const { annotation, finalizerAfter } = entry?.instance ?? {};
  return annotation ? item.metadata.annotations?.[annotation] : finalizerAfter && finalizer.split(finalizerAfter)[1];
}

/** Objects with the same key have the same controller. */
export function keyOfQuestion(question: Question): string {
  const { finalizer, item, entry } = question;
  const { namespace, uid, labels } = item.metadata;
  const writers = [managersOf(item, finalizer), authorsOf(question), unique(writersOf(item, 'status'))];
  const marks = [instanceOf(question), labels?.[MANAGED_BY], ownerGroupsOf(item), entry?.namedIn && uid];
  return JSON.stringify([finalizer, typeName(item.type), namespace, writers, marks]);
}

/** The field managers that set the finalizer themselves, and did not only apply a manifest that has it. */
export function authorsOf({ finalizer, item, entry }: Question): string[] {
  const ofStatus = writersOf(item, 'status');
  const hasOnlyCreated = (manager: string): boolean =>
    writersOf(item, 'spec').includes(manager) &&
    !ofStatus.includes(manager) &&
    ofStatus.length > 0 &&
    isCustomGroup(item.type.group) &&
    domainMatchesGroup(domainOf(finalizer), item.type.group);
  // A GitOps controller applies manifests, and also has types of its own.
  const isOwnType = (manager: string): boolean =>
    soundsLikeController(manager) && (ofStatus.includes(manager) || entry?.owner.workloads?.includes(manager) === true);
  return managersOf(item, finalizer).filter((each) => (isApplier(each) ? isOwnType(each) : !hasOnlyCreated(each)));
}

export function hintsOf(read: Reader, question: Question): Hints {
  const { finalizer, item, entry } = question;
  const { group, kind } = item.type;
  const authors = authorsOf(question);
  const specific = (managers: readonly string[]): string[] =>
    unique(managers).filter((each) => !isToolkitManager(each));
  const ofStatus = writersOf(item, 'status').filter((each) => !isApplier(each) || soundsLikeController(each));
  const named = entry?.namedIn ? nameInObject(read, item, entry.namedIn) : undefined;
  // The finalizer of a toolkit has the toolkit's domain, which says nothing about the controller.
  const known = lookUp(finalizer, item.type);
  const ofToolkit = (known ?? entry?.owner.writes) !== undefined && !entry?.owner.workloads;
  const domain = domainOf(named ?? finalizer);
  const ownWords = identifyingWords(named ?? finalizer);
  const typeWords = isCustomGroup(group) ? identifyingWords(group) : [];
  const isAnonymous = authors.length > 0 && specific(authors).length === 0;
  const isOfType =
    ofToolkit ||
    domainMatchesGroup(domain, group) ||
    // A shared domain such as example.com still matches an API group that ends with it.
    group.endsWith(`.${domain ?? ''}`) ||
    ownWords.some((word) => typeWords.includes(word)) ||
    (domain ? specific(authors) : authors).some((each) => ofStatus.includes(each));
  const maybe = !known && (domain === undefined || isAnonymous) ? 'maybe' : 'no';
  const ownsType = !isCustomGroup(group) ? 'no' : isOfType ? 'yes' : maybe;
  const groups = [
    ...(entry?.owner.writes ?? []),
    ...(ownsType === 'yes' ? [group] : []),
    ...(isAnonymous && (ofToolkit || domain === undefined) ? ownerGroupsOf(item) : []),
  ];
  const hasOwnDomain = named !== undefined || !ofToolkit || ownsType === 'no';
  // Every Ingress controller has "ingress" in its name, so the name of a standard type identifies nobody.
  const common = [...(named ? typeWords : []), ...(isCustomGroup(group) ? [] : [kind.toLowerCase()])];
  return {
    ...question,
    managers: specific(authors.length === 0 && ownsType === 'yes' ? ofStatus : authors),
    setters: specific(managersOf(item, finalizer).filter((each) => !isApplier(each))),
    isAnonymous,
    ownsType,
    writesStatus: (item.metadata.managedFields ?? []).some(
      ({ manager = '', subresource }) =>
        subresource === 'status' && ownsType === 'yes' && (authors.length === 0 || authors.includes(manager)),
    ),
    isStandardApi: group.endsWith('.k8s.io'),
    isOwnGroup: (each) => groups.includes(each) || (hasOwnDomain && domainMatchesGroup(domain, each)),
    words: unique([...(hasOwnDomain ? ownWords : []), ...(ownsType === 'yes' ? typeWords : [])]).filter(
      (word) => !common.includes(word),
    ),
    instance: instanceOf(question),
  };
}

function nameInObject(read: Reader, item: Item, field: string): string | undefined {
  const object = read.get(addressOf(item));
  return object.ok ? textAt(object.value, ...field.split('.')) : undefined;
}
