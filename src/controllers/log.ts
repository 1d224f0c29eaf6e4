import { CONVENTIONS } from '../catalogue/conventions.ts';
import { deletionStartedAt } from '../k8s/objects.ts';
import { isServing } from '../k8s/pods.ts';
import type { Item } from '../k8s/resource.ts';
import type { LogLine } from '../snapshot/log-lines.ts';
import type { Reader } from '../snapshot/reader.ts';
import type { Candidate } from './matching.ts';
import { soundsLikeHelper } from './names.ts';
import { podsOf } from './workloads.ts';

const MOST_PODS = 3;
const MOST_CONTAINERS = 6;

export interface ControllerLog {
  /** Oldest first. `pod` is the name of the pod that wrote the line. */
  readonly lines: readonly (LogLine & { readonly pod: string })[];
  /** Why no log could be read. */
  readonly problem?: string;
}

/** The end of the log of a controller's leader, or of a few of its pods. No step depends on it. */
export function logOf(read: Reader, { workload, signs }: Candidate): ControllerLog {
  return read.once(`log of ${workload.item.metadata.uid}`, () => {
    const serving = read.track(() => podsOf(read, workload)).value.filter(isServing);
    const leaders = serving.filter(({ metadata }) => signs.lease?.holder.startsWith(metadata.name));
    const containers = (leaders.length > 0 ? leaders : serving).slice(0, MOST_PODS).flatMap(({ metadata, spec }) => {
      const names = (spec?.containers ?? [])
        .map(({ name }) => name)
        .filter((name) => !CONVENTIONS.sidecars.includes(name));
      const main = names.filter((name) => !soundsLikeHelper(name));
      return (main.length > 0 ? main : names).map((container) => ({ pod: metadata.name, container }));
    });
    const logs = read.each(containers.slice(0, MOST_CONTAINERS), ({ pod, container }) => ({
      pod,
      log: read.log(workload.namespace, pod, container),
    }));
    const lines = logs.flatMap(({ pod, log }) => (log.ok ? log.value.map((line) => ({ ...line, pod })) : []));
    const problems = logs.flatMap(({ log }) => (log.ok ? [] : log.failure.message));
    return {
      lines: lines.sort((a, b) => a.at - b.at),
      problem: problems.length === logs.length ? problems[0] : undefined,
    };
  });
}

/** The lines that name an object, and that were written after its deletion began. */
export function linesAbout({ lines }: ControllerLog, item: Item): ControllerLog['lines'] {
  const since = deletionStartedAt(item) ?? Infinity;
  return lines.filter((line) => line.at >= since && isAbout(line, item));
}

function isAbout({ text, fields }: LogLine, { type, metadata: { name, namespace, uid } }: Item): boolean {
  const [kind, values] = [type.kind.toLowerCase(), Object.values(fields)];
  const first = (...keys: string[]): string | undefined => keys.map((key) => fields[key]).find(Boolean);
  if (values.includes(uid)) return true;
  const itsKind = first('controllerkind', 'kind', 'object.kind', 'resource.kind');
  if (itsKind && itsKind.toLowerCase() !== kind) return false;
  const key = namespace ? `${namespace}/${name}` : name;
  const hasWord = (word: string): boolean =>
    text.includes(word) && new RegExp(`(?<![\\w./-])${RegExp.escape(word)}(?![\\w/-]|\\.\\w)`).test(text);
  if (namespace && (values.includes(key) || hasWord(key))) return true;

  const itsNamespace = Object.entries(fields).find(([field]) => /(^|[._-])(namespace|ns)$/.test(field))?.[1];
  if (
    namespace &&
    (itsNamespace ? itsNamespace !== namespace : !hasWord(namespace) && !text.toLowerCase().includes(kind))
  )
    return false;
  const itsName = first(kind, `${kind}.name`, 'name', 'request.name', 'object.name', 'resource.name');
  if (itsName) return itsName === name;
  // A name can be a common word, so in plain text it must be quoted, or follow its kind.
  const quoted = ['"', "'", '`'].map((mark) => mark + name + mark);
  return hasWord(name) && [...quoted, `${kind} ${name}`].some((each) => text.toLowerCase().includes(each));
}
