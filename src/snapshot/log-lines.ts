import { isRecord, parseJson } from '../k8s/objects.ts';
import { unique } from '../text/words.ts';
import { maskCredentials } from './credentials.ts';

/** One line of a log, with its credentials masked. */
export interface LogLine {
  /** When the container wrote it, by the clock of its node. */
  readonly at: number;
  readonly isError: boolean;
  /** The message and its error, without the other fields. */
  readonly text: string;
  /** The short fields, which may say what the line is about. A nested key has the form `parent.key`, in lower case. */
  readonly fields: Readonly<Record<string, string>>;
}

type Fields = Record<string, string>;

const MOST_FIELDS = 40;
const LONGEST_LINE = 65_536;
const MESSAGE_KEYS = ['msg', 'message', 'event'];
const ERROR_KEYS = ['error', 'err', 'error.message', 'exception', 'exception.message'];
const LEVEL_KEYS = ['level', 'lvl', 'severity', 'log.level', 'loglevel', 'levelname'];
const NAME_LIKE = /^[\w./:@-]{1,320}$/;

// eslint-disable-next-line no-control-regex
const COLOURS = /\u001b\[[\d;]*m/g;
const KLOG_HEADER = /^([IWEF])\d{4} [\d:.]+\s+\d+ [^\]\s]+\] /;
const PAIR = /(?<=^|\s)([\w./-]+)=("(?:[^"\\]|\\.)*"|\{[^{}]*\}|\S*)/g;

/** Parses the output of `logs --timestamps`. A line can be JSON, logfmt, klog or plain text. */
export function parseLog(log: string): LogLine[] {
  // The last part is empty, or is a line that the byte limit has cut, possibly in the middle of a credential.
  return log
    .split('\n')
    .slice(0, -1)
    .flatMap((line) => {
      const space = line.indexOf(' ');
      const at = Date.parse(line.slice(0, space));
      if (Number.isNaN(at) || line.length > LONGEST_LINE) return [];
      return { at, ...parseLine(line.slice(space).replace(COLOURS, '').trim()) };
    });
}

/** Parses a log that a tool has saved, with or without timestamps. A line without one has the time 0. */
export const parseSavedLog = (log: string): LogLine[] =>
  parseLog(
    log
      .split(/\r?\n/)
      // These are the errors of the kubelet and of kubectl, which end up in the file in place of a log.
      .filter((line) => line && !/^(unable to retrieve container logs for |Request log error: )/.test(line))
      .map((line) => `${/^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+) /.test(line) ? '' : '1970-01-01T00:00:00Z '}${line}\n`)
      .join(''),
  );

/** Parses a container's termination message, which can be the end of its log. */
export const parseMessage = (message: string): LogLine[] =>
  message.split('\n').map((line) => ({ at: 0, ...parseLine(line.replace(COLOURS, '').trim()) }));

function parseLine(line: string): Omit<LogLine, 'at'> {
  const [header = '', letter] = KLOG_HEADER.exec(line) ?? [];
  const { plain, fields } = split(line.slice(header.length));
  const first = (keys: readonly string[]): string | undefined => keys.map((key) => fields[key]).find(Boolean);
  const [message, error, level] = [first(MESSAGE_KEYS), first(ERROR_KEYS), first(LEVEL_KEYS)];
  const written = /\b(TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL)\b/.exec(plain)?.[1];
  const severity = letter ?? level ?? written ?? (error || /\b(error|failed)\b/i.test(plain) ? 'error' : '');
  const text = unique([message ?? plain, error].filter(Boolean)).join(': ');
  const names = Object.entries(fields).filter(
    ([key, value]) => NAME_LIKE.test(value) && !maskCredentials(`${key}=${value}`).includes('***'),
  );
  return {
    isError: /^(e|f|crit|d?panic|severe|[56]0$)/i.test(severity) || (/^w/i.test(severity) && error !== undefined),
    text: maskCredentials(text),
    fields: Object.fromEntries(names),
  };
}

/** Separates the fields of a line from its plain text. Some loggers write plain text, and then fields as JSON. */
function split(line: string): { plain: string; fields: Fields } {
  const start = line.endsWith('}') ? line.search(/(?<=^|\s)\{"/) : -1;
  const json = start < 0 ? undefined : parseJson(line.slice(start));
  if (isRecord(json)) return { plain: withoutTime(line.slice(0, start)), fields: flatten(json, '') };
  const fields: Fields = {};
  for (const [, key = '', value = ''] of line.matchAll(PAIR).take(MOST_FIELDS))
    Object.assign(fields, flatten({ [key]: (/^\{?"/.test(value) ? parseJson(value) : undefined) ?? value }, ''));
  // In a structured klog line, the message is the quoted text at the start.
  const quoted = /^"((?:[^"\\]|\\.)*)"(?=\s|$)/.exec(line)?.[1];
  return { plain: quoted ?? withoutTime(line), fields };
}

const withoutTime = (text: string): string =>
  text
    .replace(/^\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(Z|[+-][\d:]+)?\]?/, '')
    .replace(/\s+/g, ' ')
    .trim();

function flatten(object: Record<string, unknown>, prefix: string): Fields {
  const entries = Object.entries(object).flatMap(([name, value]): [string, string][] => {
    const key = prefix + name.toLowerCase();
    if (isRecord(value)) return prefix ? [] : Object.entries(flatten(value, `${key}.`));
    return typeof value === 'string' || typeof value === 'number' ? [[key, String(value)]] : [];
  });
  return Object.fromEntries(entries);
}
