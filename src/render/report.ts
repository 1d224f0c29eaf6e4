import { dump } from 'js-yaml';
import type { Advice, Cause } from '../model/cause.ts';
import { UNPRINTABLE } from '../model/commands.ts';
import { REPORT_FORMAT, type Report, type ReportedCause, type ReportedStep } from '../model/report.ts';
import { referenceTo } from '../model/resource.ts';
import type { RunResult } from '../model/result.ts';
import { objectsOf, summarize } from '../model/step.ts';
import { leadIn, printableLines } from './page.ts';
import { riskOf } from './plan.ts';

const STATUS = { fix: 'fixable', wait: 'waiting', stop: 'blocked' } as const;

const sentence = ({ text, command }: Advice): string => (command ? `${leadIn(text)} ${command}` : text);

export function reportOf(result: RunResult): Report {
  const { cluster, outcome, unseen, invocation, run, error } = result;
  return {
    formatVersion: REPORT_FORMAT,
    cluster,
    outcome,
    causes: [
      ...result.causes.map((cause) => causeOf(cause, STATUS[cause.stance])),
      ...result.resolved.map((cause) => causeOf(cause, 'resolved')),
    ],
    steps: result.steps.flatMap(stepOf),
    unseen,
    notices: result.notices.map(({ code, summary, affected = [], details, advice = [] }) => ({
      code,
      summary,
      affected,
      details,
      advice: advice.map(sentence),
    })),
    invocation,
    run,
    error: error?.message,
  };
}

function causeOf(
  { code, summary, subject, verdict, finalizers, evidence, affected, advice }: Cause,
  status: ReportedCause['status'],
): ReportedCause {
  return {
    code,
    summary,
    status,
    subject,
    verdict,
    finalizers,
    evidence,
    affected: affected.map(referenceTo),
    advice: advice.map(sentence),
  };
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
  } as const;
  if (step.kind === 'wait') return [common];
  return [
    {
      ...common,
      consequence: step.consequence,
      request: sent?.request ?? step.request,
      dryRun: step.check?.by ?? 'client',
      strands: step.strands?.map(referenceTo),
    },
  ];
}

/** JSON or YAML that parses to the same values, with nothing in it that a terminal would act on. */
export function serialize(value: object, format: 'json' | 'yaml'): string {
  const json = JSON.stringify(value, undefined, 2);
  if (format === 'json') return `${printableLines(json)}\n`;
  // Escapes mean something only between double quotes.
  const forceQuotes = json.replaceAll('\n', '').search(UNPRINTABLE) >= 0 || /\\[tu]/.test(json);
  const yaml = dump(JSON.parse(json), {
    noRefs: true,
    seqNoIndent: true,
    lineWidth: -1,
    quoteStyle: 'double',
    forceQuotes,
  });
  // YAML has no surrogate pairs.
  const wide = (character: string): string =>
    character.length > 1 ? `\\U${(character.codePointAt(0) ?? 0).toString(16).padStart(8, '0')}` : character;
  return printableLines(yaml.replace(UNPRINTABLE, wide));
}
