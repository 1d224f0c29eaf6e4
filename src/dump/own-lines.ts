// A dump of a large cluster is too long to be one text. Each of its objects has a line, so they are parsed as they arrive.
import { getHeapStatistics } from 'node:v8';
import { fieldAt, parseJson, recordsAt } from '../k8s/objects.ts';
import { withSharedParts } from '../snapshot/shared-parts.ts';
import { endOfJson, MAX_DEPTH } from '../text/json.ts';
import type { Bytes } from './entries.ts';
import { fileTooLarge, LimitError, MAX_FILE, MAX_OBJECTS, MAX_OWN_DUMP, sizeOf, tooManyObjects } from './limits.ts';

const LINE_BREAK = 10;
/** No API server stores a larger object. A longer line is left to the parser of the whole text, which has limits. */
const LONGEST_LINE = 8 * 2 ** 20;

export class OwnLines {
  private readonly name: string;
  private readonly objects: unknown[] = [];
  private isInItems = false;

  constructor(name: string) {
    this.name = name;
  }

  /** The text of the dump, with a number in place of each object. The lines keep their numbers. */
  async read(bytes: Bytes, declaredSize: number = 0, progress: (objects: number) => void): Promise<string> {
    const kept: string[] = [];
    let partial: Buffer[] = [];
    let [size, keptSize, partialSize] = [0, 0, 0];
    for await (const chunk of bytes) {
      let start = 0;
      for (let end; (end = chunk.indexOf(LINE_BREAK, start)) >= 0; start = end + 1) {
        const last = chunk.subarray(start, end);
        const line = this.withoutObject((partial.length > 0 ? Buffer.concat([...partial, last]) : last).toString());
        kept.push(line);
        keptSize += line.length + 1;
        [partial, partialSize] = [[], 0];
      }
      partial.push(chunk.subarray(start));
      if (keptSize + (partialSize += chunk.length - start) > MAX_FILE) throw fileTooLarge(this.name);
      if (Math.max((size += chunk.length), declaredSize) > MAX_OWN_DUMP)
        throw new LimitError(`${this.name} has more than ${sizeOf(MAX_OWN_DUMP)} of JSON`);
      const { used_heap_size: used, heap_size_limit: most } = getHeapStatistics();
      if (used > most * 0.75) throw new LimitError(`${this.name} needs more memory than this machine gives the plugin`);
      progress(this.objects.length);
    }
    return [...kept, Buffer.concat(partial).toString()].join('\n');
  }

  /** Puts the objects back into the parsed text. Any other number stays, and is then reported as damage. */
  restore(dump: unknown): void {
    let next = 0;
    for (const list of recordsAt(dump, 'lists')) {
      const items = fieldAt(list, 'items');
      if (Array.isArray(items))
        Object.assign(list, {
          items: items.map((each: unknown) => (each === next ? this.objects[next++] : each)),
        });
    }
  }

  private withoutObject(line: string): string {
    const wasInItems = this.isInItems;
    this.isInItems = /^\{"type":.*"items":\[\r?$/.test(line);
    if (!wasInItems || line.length > LONGEST_LINE) return line;
    let deepest = 0;
    const end = endOfJson(line, 0, (depth) => (deepest = Math.max(deepest, depth)));
    const object = deepest < MAX_DEPTH ? parseJson(line.slice(0, end)) : undefined;
    if (object === undefined) return line;
    if (this.objects.push(withSharedParts(object, this.objects.at(-1))) > MAX_OBJECTS) throw tooManyObjects(this.name);
    const rest = line.slice(end);
    this.isInItems = rest.startsWith(',');
    return `${this.objects.length - 1}${rest}`;
  }
}
