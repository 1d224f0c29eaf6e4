import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { zipSync, type Zippable } from 'fflate';
import { pack } from 'tar-stream';

export interface Member {
  readonly name: string;
  readonly content: Buffer;
  /** Krew takes the executable bit from the archive. */
  readonly mode: number;
}

export async function archive(name: string, members: readonly Member[]): Promise<Uint8Array> {
  if (name.endsWith('.zip')) {
    const files: Zippable = {};
    // Zip keeps a Unix mode in the upper half of its attributes, and os 3 means Unix.
    for (const { name, content, mode } of members)
      files[name] = [content, { os: 3, attrs: ((0o100000 | mode) << 16) >>> 0 }];
    return zipSync(files);
  }
  const tar = pack();
  for (const { name, content, mode } of members) tar.entry({ name, mode }, content);
  tar.finalize();
  return gzipSync(await buffer(tar));
}
