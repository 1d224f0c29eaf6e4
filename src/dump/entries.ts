// Reads the files of a folder or an archive one after another, as streams. Nothing is unpacked to disk.
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip, createZstdDecompress } from 'node:zlib';
import { extract } from 'tar-stream';
import { openPromise } from 'yauzl';
import { CommandError } from '../k8s/failure.ts';
import { decodeText } from '../text/files.ts';
import { count } from '../text/words.ts';
import { fileTooLarge, LimitError, MAX_CONTENT, MAX_ENTRIES, MAX_FILE, sizeOf } from './limits.ts';

export type Bytes = AsyncIterable<Buffer>;

export interface Entry {
  /** For messages. */
  readonly name: string;
  /** With forward slashes. It is absent for a file that the user has named, whose path says nothing. */
  readonly path?: string;
  /** It is not known for a pipe or for compressed data. */
  readonly size?: number;
  readonly open: () => Promise<Bytes>;
}

const SIGNATURES = {
  gzip: /^1f8b/,
  zstd: /^28b52ffd/,
  zip: /^504b0(304|506)/,
  tar: /^.{514}7573746172/,
  xz: /^fd377a585a00/,
  bzip2: /^425a68..314159/,
};
const DECOMPRESSORS = { gzip: createGunzip, zstd: createZstdDecompress };
const HEAD = 262;

/** Counts what an input holds, by the sizes that it declares, so that a limit is noticed before the data is read. */
export class Reading {
  private readonly input: string;
  private entries = 0;
  private bytes = 0;

  constructor(input: string) {
    this.input = input;
  }

  /** The files of a path, or of standard input for `-`. */
  async *entriesAt(file: string, stdin: () => Bytes): AsyncGenerator<Entry, void> {
    if (file === '-') return yield* this.unpack({ name: this.input, open: () => Promise.resolve(stdin()) });
    const stats = await stat(file);
    if (stats.isDirectory()) return yield* await this.inFolder(file);
    yield* this.unpack(
      { name: file, size: stats.isFile() ? stats.size : undefined, open: opener(file) },
      stats.isFile() ? file : undefined,
    );
  }

  /** The files in an archive, or else the entry itself after decompression. `onDisk` is its path, if it has one. */
  async *unpack(entry: Entry, onDisk?: string): AsyncGenerator<Entry, void> {
    const { name } = entry;
    let { format, bytes } = await withFormat(await entry.open());
    const isCompressed = format === 'gzip' || format === 'zstd';
    if (format === 'gzip' || format === 'zstd')
      ({ format, bytes } = await withFormat(
        pipeline(Readable.from(bytes), DECOMPRESSORS[format]({ chunkSize: 2 ** 18 }), () => undefined),
      ));
    if (format === 'tar') return yield* this.inTar(name, bytes);
    if (format === 'zip' && onDisk && !isCompressed) return yield* this.inZip(onDisk);
    if (format === 'zip')
      throw new CommandError(
        `${name} is a zip archive, which can be read only from a file`,
        'Pass its path to --from.',
      );
    if (format)
      throw new CommandError(
        `${name} is compressed with ${format}${isCompressed ? ' inside another compression' : ', which is not supported'}`,
        `Decompress it first, as in: ${format} -dc FILE | kubectl unstick --from -`,
      );
    yield { name, size: isCompressed ? undefined : entry.size, open: () => Promise.resolve(bytes) };
  }

  private count(entries: number, bytes: number): void {
    if ((this.entries += entries) > MAX_ENTRIES)
      throw new LimitError(`${this.input} has more than ${count(MAX_ENTRIES, 'file')} and folders`);
    if ((this.bytes += bytes) > MAX_CONTENT)
      throw new LimitError(`${this.input} holds more than ${sizeOf(MAX_CONTENT)}`);
  }

  /** A link is not followed. A support bundle links only to its own files. */
  private async inFolder(folder: string): Promise<Entry[]> {
    const found = (await readdir(folder, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
    this.count(found.length, 0);
    const entries: Entry[][] = [];
    for (const each of found) {
      const name = path.join(folder, each.name);
      if (each.isDirectory()) entries.push(await this.inFolder(name));
      if (!each.isFile()) continue;
      const { size } = await stat(name);
      this.count(0, size);
      entries.push([{ name, path: path.resolve(name).replaceAll(path.sep, '/'), size, open: opener(name) }]);
    }
    return entries.flat();
  }

  private async *inTar(archive: string, bytes: Bytes): AsyncGenerator<Entry, void> {
    const tar = extract();
    pipeline(Readable.from(bytes), tar as unknown as NodeJS.WritableStream, () => undefined);
    for await (const entry of tar) {
      const { name, size = 0, type } = entry.header;
      this.count(1, size);
      // The caller either reads an entry to its end, or does not open it.
      if (type === 'file')
        yield { name: `${name} in ${archive}`, path: name, size, open: () => Promise.resolve(entry as Bytes) };
      entry.resume();
    }
  }

  private async *inZip(archive: string): AsyncGenerator<Entry, void> {
    const zip = await openPromise(archive, { autoClose: false });
    try {
      this.count(zip.entryCount, 0);
      const entries = await Array.fromAsync(zip.eachEntry());
      for (const { uncompressedSize } of entries) this.count(0, uncompressedSize);
      for (const entry of entries.filter(({ fileName }) => !fileName.endsWith('/'))) {
        const { fileName, uncompressedSize: size } = entry;
        yield { name: `${fileName} in ${archive}`, path: fileName, size, open: () => zip.openReadStreamPromise(entry) };
      }
    } finally {
      zip.close();
    }
  }
}

const opener = (file: string) => (): Promise<Bytes> =>
  Promise.resolve(createReadStream(file, { highWaterMark: 2 ** 18 }));

/** The first bytes, and the whole stream again. */
export async function withHead(given: Bytes): Promise<{ head: Buffer; bytes: Bytes }> {
  const rest = given[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  for (let next; head.length < HEAD && !(next = await rest.next()).done;) head = Buffer.concat([head, next.value]);
  async function* bytes(): AsyncGenerator<Buffer, void> {
    yield head;
    if (head.length >= HEAD) yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { head, bytes: bytes() };
}

async function withFormat(given: Bytes): Promise<{ format?: keyof typeof SIGNATURES; bytes: Bytes }> {
  const { head, bytes } = await withHead(given);
  const start = head.toString('hex', 0, HEAD);
  const format = (Object.keys(SIGNATURES) as (keyof typeof SIGNATURES)[]).find((each) => SIGNATURES[each].test(start));
  return { format, bytes };
}

export async function textOf({ name, size = 0, open }: Entry): Promise<string> {
  if (size > MAX_FILE) throw fileTooLarge(name);
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of await open()) {
    if ((total += chunk.length) > MAX_FILE) throw fileTooLarge(name);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}
