// Masks an object for a diff, a report or the history. Rules read the real values, and so do the backups.
import { isRecord } from '../k8s/objects.ts';
import { isCredentialName, MASK, maskCredentials } from './credentials.ts';

/** A copy of a manifest as JSON or YAML, or one that a tool has encoded or compressed. */
const COPY = /^\s*[[{]|\n|\b(apiVersion|kind|spec|data)"?\s*:|^[\w+/-]{40,}={0,2}$/;
const COPY_KEY = /original|applied|manifest/i;
const LONGEST_LINE = 2000;

/** The fields whose maps hold only names, although those may sound like credentials. */
const NAMES_ONLY = /^(labels|matchLabels|nodeSelector|selector|ownerReferences|finalizers)$|Refs?$/;

const maskText = (text: string): string =>
  /-----BEGIN [A-Z ]*PRIVATE KEY-----/.test(text)
    ? MASK
    : text
        .split('\n')
        .map((line) => (line.length > LONGEST_LINE ? MASK : maskLine(line)))
        .join('\n');

/** A line of a configuration file. Unlike in a log, any value after the name of a credential is one. */
function maskLine(line: string): string {
  const [, start = '', name = ''] = /^(\s*(?:- |export )?["']?([\w.-]+)["']?\s*[:=]\s*)\S/.exec(line) ?? [];
  return isCredentialName(name) ? start + MASK : maskCredentials(line);
}

const isFlagForCredential = (word: unknown): boolean =>
  typeof word === 'string' && /^--?[\w.-]+$/.test(word) && isCredentialName(word);

/** `isCredential`: the name of this field, or of one above it, says that it holds a credential. */
function mask(value: unknown, isCredential: boolean): unknown {
  if (typeof value === 'string') return isCredential && value !== '' ? MASK : maskText(value);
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

/** The same for the body of a request. A patch holds only names and our own values. */
export function maskBody<T>(body: T): T {
  const metadata = isRecord(body) ? body.metadata : undefined;
  return metadata ? { ...body, metadata: maskForDisplay(metadata) } : body;
}
