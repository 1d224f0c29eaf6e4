import { accessSync, constants as fileModes, createReadStream, createWriteStream, statSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { constants, createGzip, gunzipSync } from 'node:zlib';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { DUMP_START } from './format.ts';
import { MAX_OWN_DUMP, sizeOf } from './limits.ts';

/** Refuses a path early, before the cluster is read. Only an earlier dump or an empty file is replaced. */
export async function checkDestination(file: string): Promise<void> {
  if (file === '-') {
    if (process.stdout.isTTY)
      throw new CommandError('a dump is compressed, so it is not written to a terminal', 'Name a file.');
    return;
  }
  try {
    accessSync(path.dirname(file), fileModes.W_OK);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats || (stats.isFile() && (stats.size === 0 || (await isDump(file))))) return;
  } catch (error) {
    throw new CommandError(`cannot write ${file}: ${messageOf(error)}`);
  }
  throw new CommandError(
    `${file} exists, and is not a dump`,
    'It was not changed. Choose another name, such as dump.json.gz.',
  );
}

async function isDump(file: string): Promise<boolean> {
  const head = await buffer(createReadStream(file, { end: 4096 }));
  try {
    return gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }).toString().startsWith(DUMP_START);
  } catch {
    return false;
  }
}

/** Joins the pieces, because each write to a compressor has a cost. It stops at a size that --from would refuse. */
function* inChunks(pieces: Iterable<string>): Generator<string, void> {
  let [chunk, size] = ['', 0];
  for (const piece of pieces) {
    if ((size += Buffer.byteLength(piece)) > MAX_OWN_DUMP)
      throw new CommandError(
        `the dump would hold more than ${sizeOf(MAX_OWN_DUMP)} of JSON`,
        'Nothing was saved. Save one namespace, with -n.',
      );
    chunk += piece;
    if (chunk.length < 2 ** 20) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

/** Writes a file that only the user can read. It appears whole or not at all. */
export async function saveDump(file: string, pieces: Iterable<string>, signal: AbortSignal): Promise<void> {
  if (file === '-') return pipeline(inChunks(pieces), createGzip(), process.stdout, { signal, end: false });
  const partial = `${file}.${process.pid}.partial`;
  try {
    await pipeline(
      inChunks(pieces),
      createGzip(),
      createWriteStream(partial, { flags: 'wx', mode: 0o600, flush: true }),
      { signal },
    );
    await rename(partial, file);
  } catch (error) {
    await rm(partial, { force: true });
    throw error instanceof CommandError || signal.aborted
      ? error
      : new CommandError(`cannot write ${file}: ${messageOf(error)}`);
  }
}
