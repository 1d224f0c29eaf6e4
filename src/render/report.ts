import { dump } from 'js-yaml';
import { UNPRINTABLE } from '../findings/commands.ts';
import type { Advice, Cause } from '../findings/finding.ts';
import { REPORT_FORMAT, type Report, type ReportedCause, type ReportedStep } from '../findings/report.ts';
import type { FleetResult, RunResult } from '../findings/result.ts';
import type { Request } from '../k8s/request.ts';
import { referenceTo } from '../k8s/resource.ts';
import { maskBody } from '../snapshot/display.ts';
import { objectsOf, summarize } from '../steps/step.ts';
import { timestamp } from '../text/words.ts';
import { leadIn, printableLines } from './page.ts';
import { consequenceOf, riskOf } from './plan.ts';

export const YAML_STYLE = { noRefs: true, seqNoIndent: true, lineWidth: -1, quoteStyle: 'double' } as const;

const sentence = ({ text, command }: Advice): string => (command ? `${leadIn(text)} ${command}` : text);

export function reportOf(result: RunResult, withLogs: boolean = false): Report {
  const { cluster, dump, outcome, unseen, invocation, run, error, endedAt, checked } = result;
  return {
    formatVersion: REPORT_FORMAT,
    generatedAt: timestamp(endedAt),
    cluster,
    dump,
    outcome,
    checked,
    causes: [
      ...result.causes.map((cause) => causeOf(cause, cause.state, withLogs)),
      ...result.resolved.map((cause) => causeOf(cause, 'resolved', withLogs)),
    ],
    steps: result.steps.flatMap(stepOf),
    unseen,
    notices: result.notices.map(({ code, summary, affected = [], details, advice = [] }) => {
      return { code, summary, affected, details, advice: advice.map(sentence) };
    }),
    invocation,
    run,
    error: error?.message,
  };
}

export function fleetReportOf(all: readonly FleetResult[], now: number, withLogs?: boolean): object {
  const empty = { outcome: 'unknown', causes: [], steps: [], unseen: [], notices: [] } as const;
  const reports = all.map(({ cluster, result, error }): Report =>
    result
      ? reportOf(result, withLogs)
      : { formatVersion: REPORT_FORMAT, generatedAt: timestamp(now), cluster, ...empty, error: error.message },
  );
  return { formatVersion: REPORT_FORMAT, reports };
}

function causeOf(cause: Cause, status: ReportedCause['status'], withLogs: boolean): ReportedCause {
  const { code, summary, subject, verdict, finalizers, evidence } = cause;
  const [affected, advice] = [cause.affected.map(referenceTo), cause.advice.map(sentence)];
  const chain = cause.chain.map(({ object }) => object);
  const logs = withLogs && cause.logs?.length ? cause.logs : undefined;
  const since = timestamp(cause.since);
  const fixes = cause.fixes?.map(({ action, summary, risk, target, command }) => {
    return { action, summary, risk, target: referenceTo(target), command };
  });
  return { code, summary, status, subject, since, verdict, finalizers, evidence, logs, affected, chain, advice, fixes };
}

function stepOf({ step, sent }: RunResult['steps'][number]): ReportedStep[] {
  const [first] = objectsOf(step);
  if (!first) return [];
  const common = {
    summary: summarize([step]),
    risk: riskOf(step),
    target: referenceTo(first),
    status: sent?.status ?? 'planned',
    detail: sent?.detail,
    consequence: consequenceOf([step]),
    impact: step.impact && {
      deletes: step.impact.deletes.map(referenceTo),
      volumes: step.impact.volumes.map(({ item }) => referenceTo(item)),
      withoutController: step.impact.withoutController.flatMap(({ items }) => items.map(referenceTo)),
    },
  } as const;
  if (step.kind === 'wait') return [common];
  const { check, strands } = step;
  const real = sent?.request ?? step.request;
  const request = { ...real, body: maskBody(real.body) } as Request;
  return [{ ...common, request, dryRun: check?.by ?? 'client', strands: strands?.map(referenceTo) }];
}

/** JSON or YAML that parses to the same values, with nothing in it that a terminal would act on. */
export function serialize(value: object, format: 'json' | 'yaml'): string {
  const json = JSON.stringify(value, undefined, 2);
  if (format === 'json') return `${printableLines(json)}\n`;
  // YAML reads escapes only between double quotes.
  const forceQuotes = json.replaceAll('\n', '').search(UNPRINTABLE) >= 0 || /\\[tu]/.test(json);
  const yaml = dump(JSON.parse(json), { ...YAML_STYLE, forceQuotes });
  // YAML has no surrogate pairs.
  const wide = (character: string): string =>
    character.length > 1 ? `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}` : character;
  return printableLines(yaml.replace(UNPRINTABLE, wide));
}
