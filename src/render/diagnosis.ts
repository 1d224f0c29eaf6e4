import { homeOfResults, isInconclusive, type Notice } from '../findings/diagnosis.ts';
import type { DumpOrigin, Layout } from '../findings/report.ts';
import type { RunResult } from '../findings/result.ts';
import { count, listOf, timestamp } from '../text/words.ts';
import { writeDiff } from './diff.ts';
import { writeCauses, writeContext, writeFindings, writeNotices, writeUnseen } from './findings.ts';
import { Page } from './page.ts';

const LAYOUT_NAMES: Readonly<Record<Layout, string>> = {
  unstick: 'kubectl unstick dump',
  'kubectl-get': 'kubectl get',
  'cluster-info': 'kubectl cluster-info dump',
  'support-bundle': 'a troubleshoot.sh support bundle',
  'must-gather': 'an OpenShift must-gather',
};

export const describeDump = ({ file, layouts }: DumpOrigin): string =>
  `${file}, from ${listOf(
    layouts.map((layout) => LAYOUT_NAMES[layout]),
    Infinity,
  )}`;

export const FOR_THAT_CLUSTER =
  'This is a diagnosis of a dump. The commands are for the cluster that it came from, so check your context before you run one.';

/** What to say if nothing is stuck, or undefined if a notice says something else. */
export function allClearOf({ results, notices, allClear }: RunResult): string | undefined {
  const isClear = results.length === 0 && !notices.some(({ replacesAllClear }) => replacesAllClear);
  const isAboutDump = ({ code }: Notice): boolean => /^(dump-|not-collected)/.test(code);
  return isClear ? (allClear ?? (notices.every(isAboutDump) ? 'Nothing is stuck.' : undefined)) : undefined;
}

/** The result of a command that has changed nothing. */
export function writeDiagnosis(page: Page, result: RunResult, mode: 'scan' | 'diff' | 'fix', withHunks: boolean): void {
  const { cluster, dump, endedAt, results, causes, notices, unseen } = result;
  const steps = result.steps.map(({ step }) => step);
  if (dump) {
    const time = timestamp(endedAt);
    page.say(
      `Dump ${describeDump(dump)}${time ? `, taken ${dump.timeSource === 'recorded' ? 'at' : 'at or after'} ${time}` : ''}`,
    );
  }
  if (cluster.server) writeContext(page, cluster);
  page.gap();
  const allClear = allClearOf(result);
  if (allClear) page.say(allClear);
  if (mode === 'scan' && results.length > 0) {
    if (!dump || !results.every(isInconclusive)) page.say(`Found ${count(causes.length, 'cause')}.`);
    writeCauses(page, causes);
  } else writeFindings(page, results, causes);
  writeUnseen(page, unseen);
  writeNotices(page, notices);
  writeDiff(page, steps, homeOfResults(results), withHunks);
  if (results.length === 0) return;
  if (dump) page.say(`${FOR_THAT_CLUSTER} Nothing was changed.`);
  else if (mode === 'diff')
    page.say(
      steps.length > 0 ? 'This was a dry run. Nothing was changed.' : 'No step is planned. Nothing was changed.',
    );
}
