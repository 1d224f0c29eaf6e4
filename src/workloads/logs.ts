// Quotes the few lines of a container's log that say why it fails.
import type { Explanation } from '../findings/finding.ts';
import { statusesOf, type Pod } from '../k8s/pods.ts';
import { parseMessage, type LogLine } from '../snapshot/log-lines.ts';
import type { Reader } from '../snapshot/reader.ts';
import { excerpt, uniqueBy } from '../text/words.ts';
import type { PodContext } from './context.ts';
import { cluesIn } from './log-clues.ts';
import type { Problem } from './problem.ts';

const MOST_LOGS = 30;
const MOST_LINES = 4;
/** An error further from the end than this did not end the run. */
const RECENT_LINES = 60;

const STACK_FRAME =
  /^(at \S|File "|Traceback \(|goroutine \d|created by |\.\.\. \d+ (more|common)|[\w./*()[\]-]+\(.*\)$|\/\S+:\d+|from \S+:\d+|#\d+ |\[signal |[\^~\s{}[\]]*$|Node\.js v\d)/;
const TROUBLE =
  /error|exception|fatal|panic|emerg|fail|denied|refused|forbidden|unauthorized|not found|no such|cannot|can't|could ?n[o']t|unable|missing|invalid|undefined|not set|timed? ?out|bad address|already in use|required|caused by/i;

const ADDRESS =
  /:\/\/|[a-z][\w.-]*[a-z\d]:\d{2,5}\b(?!:)|(\d+\.){3}\d|\b(host(name)?|address|endpoint|server) ?[:=] ?\w/i;

/** The last errors and the last line. Without any error, the last lines. */
export function tellingLines(log: readonly LogLine[], onlyErrors?: boolean): string[] {
  const lines = log.filter(({ text }) => !STACK_FRAME.test(text)).slice(-RECENT_LINES);
  const errors = lines.filter(({ isError, text }) => isError || TROUBLE.test(text));
  const chosen = onlyErrors ? errors : errors.length > 0 ? [...errors, ...lines.slice(-1)] : lines;
  // A container that retries writes the same line again and again, with only its numbers changed.
  const distinct = uniqueBy(chosen.toReversed(), ({ text }) => text.replace(/\d+/g, '')).reverse();
  // The first of many errors is often the cause of the others.
  const shown = new Set(
    errors.length > 0 && distinct.length > MOST_LINES
      ? [...distinct.slice(0, 1), ...distinct.slice(1 - MOST_LINES)]
      : distinct.slice(-MOST_LINES),
  );
  // An error about a connection may leave out the address that an earlier line has.
  const lacksAddress =
    errors.some(({ text }) => /connect|resolv|reach/i.test(text)) && ![...shown].some(({ text }) => ADDRESS.test(text));
  const address = lacksAddress ? lines.findLast(({ text }) => ADDRESS.test(text)) : undefined;
  return lines.filter((line) => shown.has(line) || line === address).map(({ text }) => excerpt(text, 300));
}

/** The log of the run that failed. That is the previous run, unless the container has not been started again. */
function failedRun(read: Reader, pod: Pod, container: string): readonly LogLine[] {
  const { namespace = '', name } = pod.metadata;
  const { state, lastState } = statusesOf(pod).find((each) => each.name === container) ?? {};
  const hasPrevious = lastState?.terminated !== undefined;
  // The kubelet keeps only one dead container, so either log can be missing.
  for (const previous of hasPrevious ? [!state?.terminated, Boolean(state?.terminated)] : [false]) {
    const log = read.log(namespace, name, container, previous);
    if (!log.ok) break;
    if (log.value.length > 0) return log.value;
  }
  const message = (state?.terminated ?? lastState?.terminated)?.message ?? '';
  return /^(Error|Completed)$/.test((state?.terminated ?? lastState?.terminated)?.reason ?? '')
    ? parseMessage(message)
    : [];
}

/** The quoted lines, and what they show about the cluster. Only one container is read for each cause. */
export function logDetails(
  { read, context }: Pick<PodContext, 'read' | 'context'>,
  pod: Pod,
  { container, onlyErrors }: NonNullable<Problem['log']>,
): Required<Pick<Explanation, 'logs' | 'evidence'>> {
  if (context.skipsLogs || !read.isAmongFirst('logs', MOST_LOGS, pod.metadata.uid)) return { logs: [], evidence: [] };
  const logs = tellingLines(failedRun(read, pod, container), onlyErrors);
  return { logs, evidence: cluesIn(read, context, pod, logs) };
}
