// Masks an object for a diff, a report or the history. Rules read the real values, and so do the backups.
import { PAYLOAD_POINTER } from '../helm/payload.ts';
import { RELEASE_NAME } from '../helm/records.ts';
import { fieldAt, isRecord } from '../k8s/objects.ts';
import { MASK, maskCredentials } from './credentials.ts';

/** A copy of a manifest as JSON or YAML, or one that a tool has encoded or compressed. */
const COPY = /^\s*[[{]|\n|\b(apiVersion|kind|spec|data)"?\s*:|^(eyJ|H4sI)|^[\w+/-]{40,}={0,2}$/;
const COPY_KEY = /original|applied|manifest/i;
const ALREADY_MASKED = /^\*{3} \((before|after)\)$/;
const LONGEST_TEXT = 2000;

/** The fields whose maps hold only names, although those may sound like credentials. */
const NAMES_ONLY = /^(labels|matchLabels|nodeSelector|selector|ownerReferences|finalizers)$|Refs?$/;

const CREDENTIAL_WORD =
  /^(\w*(password|passwd|passphrase|secret|token|credential|apikey|accesskey|privatekey|connectionstring)s?|(require|master|db)?(pass|auth)|pwd|dsn|cookie|signature)$/;

/** A name that ends like this says where a credential is, or how it is used. */
const ABOUT_CREDENTIAL = /^(names?|namespace|ref|file|path|dir|type|mode|method|enabled|ttl|seconds|issuer|audience)$/;

/** Whether a field, a variable or a flag with this name holds a credential. In doubt it does. */
export function isCredentialName(name: string): boolean {
  const words: string[] =
    name
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z]+/g) ?? [];
  const isKey = words.length > 1 && (words.includes('key') || words.join(' ').includes('connection string'));
  return !ABOUT_CREDENTIAL.test(words.at(-1) ?? '') && (isKey || words.some((word) => CREDENTIAL_WORD.test(word)));
}

/** In a configuration file, a value can be lines away from its name. So a file that names a credential is masked whole. */
function maskText(text: string): string {
  if (text.length > LONGEST_TEXT) return MASK;
  const lines = text.split('\n');
  if (lines.length > 1)
    return /PRIVATE KEY/.test(text) || text.match(/[\w.-]+/g)?.some(isCredentialName)
      ? MASK
      : lines.map(maskCredentials).join('\n');
  const [, start = '', name = ''] = /^(\s*(?:export )?["']?([\w.-]+)["']?(?:\s*[:=]\s*|\s+))\S/.exec(text) ?? [];
  return isCredentialName(name) ? start + MASK : maskCredentials(text);
}

const isFlagForCredential = (word: unknown): boolean =>
  typeof word === 'string' && /^--?[\w.-]+$/.test(word) && isCredentialName(word);

/** `isCredential`: the name of this field, or of one above it, says that it holds a credential. */
function mask(value: unknown, isCredential: boolean): unknown {
  if (typeof value === 'string')
    return ALREADY_MASKED.test(value) ? value : isCredential && value !== '' ? MASK : maskText(value);
  if (typeof value === 'number') return isCredential ? MASK : value;
  if (Array.isArray(value))
    return value.map((each, index) => mask(each, isCredential || isFlagForCredential(value[index - 1])));
  if (!isRecord(value)) return value;
  const name = [value.name, value.key].find((each) => typeof each === 'string');
  const maskField = (key: string, each: unknown): unknown => {
    if (key === 'annotations' && isRecord(each)) return maskAnnotations(each);
    if (NAMES_ONLY.test(key) || /^(name|namespace|uid|kind|apiVersion|secretName|caBundle)$/.test(key)) return each;
    if (key === 'binaryData') return mask(each, true);
    const isValueOfCredential = /^value$/i.test(key) && name !== undefined && isCredentialName(name);
    return mask(each, isCredential || isCredentialName(key) || isValueOfCredential);
  };
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, maskField(key, each)]));
}

const maskAnnotations = (annotations: Record<string, unknown>): Record<string, unknown> =>
  Object.fromEntries(
    Object.entries(annotations).map(([key, value]) => [
      key,
      mask(value, COPY_KEY.test(key) || COPY.test(String(value)) || isCredentialName(key)),
    ]),
  );

/** Replaces the copies of manifests in annotations, and every value that looks like a credential. */
export const maskForDisplay = <T>(value: T): T => mask(value, false) as T;

/**
 * A rollback holds whole pod templates, in which any variable or argument can be a credential. So all of them are masked.
 * A value that differs from the same field in `other` gets `mark`.
 */
export function maskTemplates<T>(value: T, other?: unknown, mark: string = ''): T {
  const masked = (each: unknown, peer: unknown, isHidden: boolean): unknown => {
    if (typeof each === 'string') return isHidden ? `${MASK}${mark && each !== peer ? ` (${mark})` : ''}` : each;
    const peers = Array.isArray(peer) ? (peer as unknown[]) : [];
    if (Array.isArray(each))
      return each.map((entry, index) =>
        masked(
          entry,
          isRecord(entry) && entry.name ? peers.find((one) => fieldAt(one, 'name') === entry.name) : peers[index],
          isHidden,
        ),
      );
    if (!isRecord(each)) return each;
    const hides = (key: string): boolean => /^(command|args)$/.test(key) || (key === 'value' && 'name' in each);
    return Object.fromEntries(
      Object.entries(each).map(([key, field]) => [key, masked(field, fieldAt(peer, key), hides(key))]),
    );
  };
  return maskForDisplay(masked(value, other, false)) as T;
}

/** The same for the body of a request. In a patch, a pod template, its change-cause and a Helm payload can hold a credential. */
export function maskBody<T>(body: T): T {
  const maskOperation = (operation: unknown): unknown => {
    if (!isRecord(operation) || !('value' in operation)) return operation;
    const { path, value } = operation;
    if (path === PAYLOAD_POINTER) return { ...operation, value: String(value).startsWith(MASK) ? value : MASK };
    return /^\/spec\/template$|change-cause$/.test(String(path))
      ? { ...operation, value: maskTemplates(value) }
      : operation;
  };
  if (Array.isArray(body)) return body.map(maskOperation) as T;
  const metadata = isRecord(body) ? body.metadata : undefined;
  return metadata ? { ...body, metadata: maskForDisplay(metadata) } : body;
}

/** A chart can render any of its values into an annotation. So on an object of a release, only Helm's own are shown. */
export const withoutChartValues = (annotations: Readonly<Record<string, string>> = {}): Record<string, string> =>
  Object.fromEntries(
    Object.entries(annotations).map(([key, value]) => [
      key,
      RELEASE_NAME in annotations &&
      !/^([\w.]+\.)?(helm\.sh|kubernetes\.io)\/(?!change-cause)|^kubectl-unstick\//.test(key)
        ? MASK
        : value,
    ]),
  );
