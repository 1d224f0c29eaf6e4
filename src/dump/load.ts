import type { Advice } from '../findings/finding.ts';
import { NAMESPACES, SERVICES } from '../k8s/builtin-types.ts';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { fieldAt, parseJson, textAt, timeAt } from '../k8s/objects.ts';
import { sameType } from '../k8s/resource.ts';
import { COLLECT_ALL } from '../snapshot/query.ts';
import { count, unique } from '../text/words.ts';
import { Assembly } from './assembly.ts';
import type { Dump } from './dump.ts';
import { Reading, textOf, withHead, type Entry } from './entries.ts';
import { DUMP_START, isOwnDump, parseDump } from './format.ts';
import { adviceForPlainText } from './kubectl-commands.ts';
import { roleOf, type FileRole } from './layouts.ts';
import { LimitError, MAX_OBJECT_FILES, sizeOf } from './limits.ts';
import { hasRealUid } from './objects.ts';
import { outputsIn, withoutDecoration, type Output } from './outputs.ts';
import { OwnLines } from './own-lines.ts';

const MOST_OTHER_TEXT = 64 * 2 ** 20;

/** Reads the value of --from: a file, an archive, a folder, or `-`. `progress` gets the name of each file. */
export async function loadDump(file: string, progress: (name: string) => void = () => undefined): Promise<Dump> {
  const input = file === '-' ? 'standard input' : file;
  if (/^https?:\/\//.test(file))
    throw new CommandError('--from does not accept a URL', 'Download the file and pass its path.');
  if (file === '-' && process.stdin.isTTY)
    throw new CommandError('--from - reads standard input, but nothing is piped to it');
  const loader = new Loader(input, progress);
  try {
    for await (const entry of loader.reading.entriesAt(file, () => process.stdin)) await loader.read(entry, false);
  } catch (error) {
    if (error instanceof CommandError) throw error;
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') throw new CommandError(`${input} does not exist`);
    throw syscall
      ? new CommandError(`cannot read ${input}: ${messageOf(error)}`)
      : new CommandError(
          `${input} is damaged or incomplete: ${messageOf(error)}`,
          'Download it again, or ask for a new dump.',
        );
  }
  return loader.finish();
}

class Loader {
  readonly reading: Reading;
  private readonly input: string;
  private readonly progress: (name: string) => void;
  private readonly assembly = new Assembly();
  private readonly own: { name: string; dump: Dump }[] = [];
  /** The best explanation, if no object is found at all. */
  private refusal?: CommandError;
  private readonly tables: Advice[] = [];
  private size = 0;

  constructor(input: string, progress: (name: string) => void) {
    this.reading = new Reading(input);
    this.input = input;
    this.progress = progress;
  }

  async read(entry: Entry, isNested: boolean): Promise<void> {
    const { assembly } = this;
    const role: FileRole = entry.path === undefined ? { holds: 'objects' } : roleOf(entry.path);
    this.progress(entry.name);
    switch (role.holds) {
      case 'archive':
        if (!isNested) for await (const inner of this.reading.unpack(entry)) await this.read(inner, true);
        return;
      case 'log':
        return assembly.logs.addStream(await entry.open(), role.of);
      case 'time': {
        // The first line is the start, as Go prints a time: 2026-01-02 15:04:05.123 +0100 CET.
        const [, day, time, hours, minutes] =
          /^(\S+) ([\d:]+)\S* ([+-]\d\d)(\d\d)/.exec(await this.textOf(entry)) ?? [];
        const at = timeAt(`${day ?? ''}T${time ?? ''}${hours ?? ''}:${minutes ?? ''}`);
        if (at > 0) assembly.startedAt = Math.max(at, assembly.startedAt ?? 0);
        return;
      }
      case 'version':
        return void (assembly.version = textAt(parseJson(await this.textOf(entry)), 'info', 'gitVersion'));
      case 'discovery-errors':
        return void (assembly.hasDiscoveryErrors = /\w/.test((await this.textOf(entry)).replace('null', '')));
      case 'compressed':
        return void (this.refusal ??= new CommandError(
          `${this.input} has no Kubernetes objects`,
          `If ${entry.name} is a dump, pass that file itself.`,
        ));
      case 'other-text':
        return (entry.size ?? 0) > MOST_OTHER_TEXT ? undefined : this.readObjects(entry, { holds: 'objects' });
      case 'objects':
        return this.readObjects(entry, role);
      case 'nothing':
    }
  }

  private async textOf(entry: Entry): Promise<string> {
    const text = await textOf(entry);
    if ((this.size += text.length) > MAX_OBJECT_FILES)
      throw new LimitError(`${this.input} has more than ${sizeOf(MAX_OBJECT_FILES)} of JSON and YAML`);
    return text;
  }

  /** Our own dump may be longer than other files, if the user has named it. */
  private async objectsIn(entry: Entry): Promise<{ whole: string; lines?: OwnLines }> {
    const { name, path, size } = entry;
    if (path !== undefined) return { whole: await this.textOf(entry) };
    const { head, bytes } = await withHead(await entry.open());
    if (!head.toString().startsWith(DUMP_START))
      return { whole: await this.textOf({ ...entry, open: () => Promise.resolve(bytes) }) };
    const lines = new OwnLines(name);
    const progress = (objects: number): void => this.progress(`${name}: ${count(objects, 'object')}`);
    return { whole: await lines.read(bytes, size, progress), lines };
  }

  private async readObjects(entry: Entry, role: Extract<FileRole, { holds: 'objects' }>): Promise<void> {
    const { name, path } = entry;
    const { assembly } = this;
    const { whole, lines } = await this.objectsIn(entry);
    const text = assembly.logs.takeFrom(withoutDecoration(whole));
    let outputs: Output[];
    try {
      // The operator >> of PowerShell appends UTF-16 to a file of any encoding.
      if (text.includes('a\0p\0i\0V\0'))
        throw new CommandError(
          `${name} has UTF-16 text without a byte order mark, or after other text`,
          'Save each output in a file of its own, and pass their folder.',
        );
      outputs = outputsIn(text, name).toArray();
    } catch (error) {
      if (!(error instanceof CommandError) || error instanceof LimitError || path === undefined)
        throw this.plainText(name, text) ?? error;
      this.refusal ??= error;
      return void assembly.warnings.push({ text: `A file was left out. ${error.message}.` });
    }
    for (const { value } of outputs.filter(({ value }) => isOwnDump(value))) {
      lines?.restore(value);
      this.own.push({ name, dump: parseDump(value, name) });
    }
    assembly.addFile(name, outputs, role, path?.split('/').at(-2));
    if (role.layout) return;
    if (outputs.some(({ value }) => fieldAt(value, 'causes') ?? fieldAt(value, 'reports')))
      this.refusal ??= new CommandError(`${name} is a report of kubectl unstick, and not a dump`, COLLECT_ALL);
    const plain = adviceForPlainText(text);
    if (plain)
      this.tables.push({
        ...plain,
        text: `${name} has ${plain.text}, which was not read.`,
      });
    this.refusal ??= this.plainText(name, text);
  }

  private plainText(name: string, text: string): CommandError | undefined {
    const plain = adviceForPlainText(text);
    return (
      plain &&
      new CommandError(
        `${name} is ${plain.text}, which lacks most fields of the objects`,
        `Run this on the cluster instead: ${plain.command}`,
      )
    );
  }

  finish(): Dump {
    const { own, assembly, input } = this;
    if (own.length + Number(!assembly.isEmpty) > 1)
      throw new CommandError(
        `${input} holds more than one dump`,
        `Pass only one of them, such as ${own[0]?.name ?? ''}.`,
      );
    if (own[0]) return own[0].dump;
    if (assembly.isEmpty) {
      const [warning] = assembly.warnings;
      const next =
        'It must be the output of kubectl get -o yaml or -o json, or a dump. To make one: kubectl unstick dump dump.json.gz';
      if (this.refusal) throw this.refusal;
      if (warning) throw new CommandError(`${input} has no object that can be read. ${warning.text}`, next);
      if (assembly.manifests > 0)
        throw new CommandError(`${input} has only manifests, which do not show the state of a cluster`, next);
      throw new CommandError(`${input} has no Kubernetes objects`, next);
    }
    const dump = assembly.finish();
    requireOneCluster(input, dump);
    // The tools that collect a whole cluster also save tables, beside the objects.
    return dump.layouts.every((layout) => layout === 'kubectl-get')
      ? { ...dump, warnings: [...dump.warnings, ...this.tables] }
      : dump;
  }
}

/** These objects are never created again, so two UIDs for one of them mean two clusters. */
function requireOneCluster(input: string, { lists }: Dump): void {
  const permanent = lists.flatMap(({ type, items }) =>
    items.filter(({ metadata: { name, namespace } }) =>
      sameType(type, NAMESPACES)
        ? name === 'kube-system'
        : sameType(type, SERVICES) && name === 'kubernetes' && namespace === 'default',
    ),
  );
  for (const copies of Map.groupBy(permanent.filter(hasRealUid), ({ kind }) => kind).values())
    if (unique(copies.map(({ metadata }) => metadata.uid)).length > 1)
      throw new CommandError(
        `${input} has objects from more than one cluster`,
        'Pass the files of one cluster at a time.',
      );
}
