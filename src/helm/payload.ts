// The payload of a record is gzipped JSON in base64. A Secret adds its own base64.
import { gunzipSync, gzipSync } from 'node:zlib';
import { fieldAt, parseJson, textAt, type KubeObject } from '../k8s/objects.ts';

/** Real releases unpack to a few MiB. A damaged or hostile one could unpack to a gigabyte. */
const LARGEST_UNPACKED = 64 * 2 ** 20;
/** The API server's limit for the data of a Secret or a ConfigMap. */
const LARGEST_STORED = 2 ** 20;

/** Its message completes the sentence "Its payload ...", and never quotes the payload. */
export class PayloadError extends Error {}

export const PAYLOAD_POINTER = '/data/release';

export const storedPayload = (record: KubeObject): string | undefined => textAt(record, 'data', 'release');

function unpack(record: KubeObject): Buffer {
  const stored = storedPayload(record);
  if (!stored) throw new PayloadError('is missing');
  const bytes = Buffer.from(record.kind === 'Secret' ? Buffer.from(stored, 'base64').toString() : stored, 'base64');
  // Helm also reads a payload that is not compressed.
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: LARGEST_UNPACKED });
  } catch (error) {
    throw new PayloadError(
      error instanceof RangeError || fieldAt(error, 'code') === 'ERR_BUFFER_TOO_LARGE'
        ? `unpacks to more than ${LARGEST_UNPACKED / 2 ** 20} MiB, which is the limit of this plugin`
        : 'is damaged: it cannot be decompressed',
    );
  }
}

export const statusIn = (release: unknown): string | undefined => textAt(release, 'info', 'status');

export function decodePayload(record: KubeObject): unknown {
  const release = parseJson(unpack(record).toString());
  if (statusIn(release) === undefined) throw new PayloadError('is damaged: it is not a Helm release in JSON');
  return release;
}

/** Undefined if the payload is damaged or masked. */
export function payloadStatus(record: KubeObject): string | undefined {
  try {
    return statusIn(decodePayload(record));
  } catch {
    return undefined;
  }
}

/** Helm writes the status before the chart and the values, so it is the first match. Other writers may sort the keys. */
const MOST_TRIES = 20;

/** The value of `data.release` with another status. Only those bytes change, because parsing would round large numbers. */
export function withStatus(record: KubeObject, status: string): string {
  const text = unpack(record).toString('latin1');
  const current = statusIn(parseJson(text)) ?? '';
  const field = new RegExp(`("status"\\s*:\\s*)${RegExp.escape(JSON.stringify(current))}`, 'g');
  const changed = text
    .matchAll(field)
    .take(MOST_TRIES)
    .map(({ index, 0: whole, 1: key }) =>
      [text.slice(0, index), key, JSON.stringify(status), text.slice(index + whole.length)].join(''),
    )
    .find((each) => statusIn(parseJson(each)) === status);
  if (changed === undefined) throw new PayloadError('has no status that can be changed');
  const encoded = gzipSync(Buffer.from(changed, 'latin1'), { level: 9 }).toString('base64');
  if (encoded.length > LARGEST_STORED)
    throw new PayloadError('would be larger than 1 MiB after the change, which is more than Kubernetes can store');
  return record.kind === 'Secret' ? Buffer.from(encoded).toString('base64') : encoded;
}
