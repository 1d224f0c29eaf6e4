import { readFileSync } from 'node:fs';
import path from 'node:path';
import type { Fixture } from './fixture.ts';

const read = (name: string) => readFileSync(path.join(import.meta.dirname, '../oracle', name), 'utf8');
const readLines = (name: string) =>
  read(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** The fixtures of v0.1.0, each with the report that it gave. A world lists its objects by their line in objects.jsonl. */
export function releasedReports(): { name: string; fixture: Fixture; report: any }[] {
  const objects = readLines('objects.jsonl');
  const filled = (world: any) => ({ ...world, objects: world.objects.map((line: number) => objects[line]) });
  return readLines('reports.jsonl').map(({ fixture, ...rest }) => ({
    ...rest,
    fixture: { ...fixture, world: filled(fixture.world), earlier: fixture.earlier?.map(filled) },
  }));
}

/** Results of v0.1.0 that were wrong or incomplete: the reason, and for each fixture the lines that change. */
export const corrections = (): { why: string; fixtures: Record<string, string[]> }[] =>
  JSON.parse(read('corrections.json'));

const named = ({ apiVersion, kind, namespace, name, uid }: any) =>
  `${apiVersion} ${kind} ${namespace ? `${namespace}/` : ''}${name}${uid ? ` (${uid})` : ''}`;

/** Everything in a report that a script may rely on, one fact a line. Sentences are left out, because they may change. */
export function contractOf({ formatVersion, outcome, causes, steps, notices, unseen }: any): string[] {
  return [
    `format ${formatVersion}, outcome ${outcome}`,
    ...causes.flatMap(({ code, status, subject, verdict, finalizers, affected }: any) => [
      `cause ${[code, status, named(subject), verdict, finalizers].filter(Boolean).join(', ')}`,
      ...affected.map((each: any) => `  affects ${named(each)}`),
    ]),
    ...steps.map(
      ({ risk, status, target, request, dryRun, strands }: any) =>
        `step ${[risk, status, named(target), dryRun, JSON.stringify(request), strands?.map(named)].filter(Boolean).join(', ')}`,
    ),
    ...notices.map(({ code, affected }: any) => `notice ${[code, ...affected.map(named)].join(', ')}`),
    ...unseen.map(({ what }: any) => `unseen ${what}`),
  ];
}

export const releasedCodes = (): string[] => JSON.parse(read('cause-codes.json'));

/** The path and the type of each field, such as `.causes[].code: string`. The bodies of requests are left out. */
export function fieldsOf(value: any, path = ''): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((each) => fieldsOf(each, `${path}[]`))];
  if (typeof value !== 'object' || value === null || path.endsWith('.body')) return [`${path}: ${typeof value}`];
  return Object.entries(value).flatMap(([key, each]) => fieldsOf(each, `${path}.${key}`));
}
