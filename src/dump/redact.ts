// Takes the values that may be secret out of a dump. docs/dumps.md says what is kept.
import { CATALOGUE } from '../catalogue/catalogue.ts';
import { CONVENTIONS } from '../catalogue/conventions.ts';
import type { CatalogueEntry } from '../catalogue/schema.ts';
import { installationsOf } from '../controllers/installation.ts';
import { CONTROLLER_REVISIONS, CRDS, isCustomGroup } from '../k8s/builtin-types.ts';
import type { Failure } from '../k8s/failure.ts';
import { fieldAt, isRecord, type KubeObject } from '../k8s/objects.ts';
import type { Container } from '../k8s/pods.ts';
import { typeName, type ResourceType } from '../k8s/resource.ts';
import { MASK, maskCredentials } from '../snapshot/credentials.ts';
import { isCredentialName } from '../snapshot/display.ts';
import { withoutManifestCopies } from '../snapshot/masking.ts';
import type { Dump, SavedAnswer, SavedList } from './dump.ts';
import { withoutSchemas } from './objects.ts';
import { Placeholders } from './placeholders.ts';
import { mentionsOf, vocabularyOf, withoutArguments, type Vocabulary } from './redact-containers.ts';
import { redactMessage } from './redact-messages.ts';
import { parsePath } from './store.ts';

/** The annotations that Kubernetes, Helm and this plugin write. Many other programs use a name under kubernetes.io too. */
const OWN_ANNOTATION =
  /^(?!.*(change-cause|last-applied|description))(((deployment|batch|kubectl|node|pv|volume(\.beta)?|(storage|ingress)class|control-plane\.alpha)\.)?kubernetes\.io|(meta\.)?helm\.sh|kubectl-unstick)\/|^deprecated\.daemonset\./;

/** In a built-in type, these fields hold settings that Kubernetes only passes on. */
const FREE_FORM =
  /^(volumeAttributes|options|parameters|mountOptions|attachmentMetadata|gitRepo|request|certificate|extra|opaque|data|stringData|binaryData)$/;
const MESSAGE = /^(message|note|reason|expression|messageExpression)$/;

/** In a custom resource, only these texts are kept: references, and in its status also states, errors and times. */
const REFERENCE =
  /^(name|namespace|kind|apiVersion|group|apiGroup|uid|providerID)$|(?<![uU]ser|[lL]ogin)Name$|Namespace$|Ref(erence)?$/;
const STATE =
  /^(type|id|severity|description|errors?|errorDescription|lastError)$|([pP]hase|[sS]tate|[sS]tatus|[hH]ealth|[rR]eason|[mM]essage|Time|Timestamp|At)$/;
/** These hold the values of a chart, or whole copies of other objects. */
const EMBEDDED = /^(values\w*|set|data|stringData|binaryData|env|manifests?|objects|outputs|atProvider|parameters)$/;

/** Every text in the catalogue. It names the fields and the annotations that rules read from well-known operators. */
const textsIn = (value: unknown): string[] =>
  typeof value === 'string'
    ? [value.replace(/^\{|\}$/g, '')]
    : typeof value === 'object' && value
      ? Object.values(value).flatMap(textsIn)
      : [];

class Redactor {
  private readonly placeholders = new Placeholders();
  private readonly vocabulary: Vocabulary;
  private readonly catalogued: ReadonlySet<string>;
  private readonly keepsLogs: boolean;

  constructor(lists: readonly SavedList[], userEntries: readonly CatalogueEntry[], keepsLogs: boolean) {
    this.vocabulary = vocabularyOf(lists);
    this.catalogued = new Set(textsIn([CONVENTIONS, CATALOGUE, userEntries]));
    this.keepsLogs = keepsLogs;
  }

  object(type: Pick<ResourceType, 'group' | 'plural'>, given: KubeObject): KubeObject {
    const object = typeName(type) === typeName(CRDS) ? withoutSchemas(given) : given;
    const { apiVersion, kind, metadata, ...rest } = withoutManifestCopies(object);
    const isTemplate =
      typeName(type) === typeName(CONTROLLER_REVISIONS) && fieldAt(rest, 'data', 'spec', 'template', 'spec');
    const content = isCustomGroup(type.group)
      ? this.custom(rest, [])
      : isTemplate
        ? {
            revision: fieldAt(rest, 'revision'),
            data: { spec: this.builtIn({ template: fieldAt(rest, 'data', 'spec', 'template') }) },
          }
        : this.builtIn(rest);
    const annotations = metadata.annotations && this.annotations(metadata.annotations);
    return { apiVersion, kind, metadata: { ...metadata, annotations }, ...(content as object) };
  }

  message(text: string): string {
    return redactMessage(text, this.vocabulary.programs, this.keepsLogs);
  }

  private annotations(all: Readonly<Record<string, unknown>>): Record<string, string> {
    const isKept = (key: string): boolean =>
      OWN_ANNOTATION.test(key) ||
      this.catalogued.has(key) ||
      installationsOf({ annotations: { [key]: '' }, name: '', uid: '' }).length > 0;
    return mapValues(all, (value, key) =>
      value === '' || value === MASK
        ? value
        : isKept(key)
          ? maskCredentials(String(value))
          : this.placeholders.of(key, value),
    );
  }

  /** The fields of a built-in type are known, so only those that can hold a secret are changed. */
  private builtIn(value: unknown, field: string = ''): unknown {
    const { placeholders } = this;
    if (typeof value === 'string') {
      if (field === 'url') return value.replace(/^(\w+:\/\/)(?:[^/]*@)?([^/?]*).*/s, '$1$2');
      return MESSAGE.test(field) ? this.message(value) : field === 'path' ? value.replace(/\?.*/s, `?${MASK}`) : value;
    }
    if (Array.isArray(value))
      return /^(command|args)$/.test(field)
        ? withoutArguments(value, field, placeholders)
        : value.map((each) => this.builtIn(each, field));
    if (!isRecord(value)) return value;
    if (field === 'annotations') return this.annotations(value);
    if (/^(labels|matchLabels|nodeSelector)$/.test(field)) return value;
    const hidden = (each: unknown, key: string): unknown =>
      isRecord(each)
        ? mapValues(each, () => MASK)
        : Array.isArray(each)
          ? each.map(() => MASK)
          : placeholders.of(key, each);
    const kept = mapValues(value, (each, key) =>
      FREE_FORM.test(key) && each ? hidden(each, key) : this.builtIn(each, key),
    );
    if (/^(env|httpHeaders)$/.test(field) && value.value) kept.value = placeholders.of(String(value.name), value.value);
    if (/^(init|ephemeral)?[cC]ontainers$/.test(field))
      kept.mentions = mentionsOf(value as unknown as Container, this.vocabulary);
    // The message of a container that has exited can be the end of its log.
    if (
      field === 'terminated' &&
      !this.keepsLogs &&
      !/^(StartError|ContainerCannotRun|ContainerStatusUnknown)$/.test(String(value.reason))
    )
      kept.message = undefined;
    return kept;
  }

  /** Any field of a custom resource can hold a secret, so only what the rules read is kept. */
  private custom(value: unknown, path: readonly string[]): unknown {
    const field = path.at(-1) ?? '';
    if (
      EMBEDDED.test(field) ||
      (isCredentialName(field) &&
        !isRecord(value) &&
        !Array.isArray(value) &&
        typeof value !== 'boolean' &&
        !field.endsWith('Secret'))
    )
      return MASK;
    if (Array.isArray(value)) return value.map((each) => this.custom(each, path));
    if (isRecord(value)) return mapValues(value, (each, key) => this.custom(each, [...path, key]));
    const isStatus = path[0] === 'status' && !path.some(isCredentialName);
    if (typeof value === 'number') return isStatus || /replicas$/i.test(field) ? value : MASK;
    if (typeof value !== 'string' || value === '') return value;
    if (isStatus && STATE.test(field)) return this.message(value);
    const isKept =
      this.catalogued.has(path.join('.')) ||
      this.vocabulary.notFound.has(value) ||
      (REFERENCE.test(field) && /^[\w.:/-]{1,320}$/.test(value));
    return isKept ? maskCredentials(value) : MASK;
  }
}

const mapValues = <T>(
  record: Readonly<Record<string, unknown>>,
  change: (value: unknown, key: string) => T,
): Record<string, T> => Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

export function redact(dump: Dump, userEntries: readonly CatalogueEntry[], keepsLogs: boolean): Dump {
  const redactor = new Redactor(dump.lists, userEntries, keepsLogs);
  const masked = (failure: Failure): Failure => ({ ...failure, message: redactor.message(failure.message) });
  const lists = dump.lists.map((list) => ({
    ...list,
    failure: list.failure && masked(list.failure),
    items: list.items.map((object) => redactor.object(list.type, object)),
  }));
  const answers = dump.answers.map(({ query, known }): SavedAnswer => {
    if (!known.ok) return { query, known: { ...known, failure: masked(known.failure) } };
    if (query.ask !== 'get' && query.ask !== 'list') return { query, known };
    const type = parsePath(query.path);
    const one = (object: unknown): KubeObject => redactor.object(type, object as KubeObject);
    return { query, known: { ...known, value: Array.isArray(known.value) ? known.value.map(one) : one(known.value) } };
  });
  return { ...dump, lists, answers };
}
