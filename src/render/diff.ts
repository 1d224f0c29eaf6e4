import { structuredPatch } from 'diff';
import { dump } from 'js-yaml';
import type { Request } from '../model/change.ts';
import { isRecord, type KubeObject } from '../model/objects.ts';
import { label, referenceTo } from '../model/resource.ts';
import { maskSecret, withoutManifestCopies } from '../model/secrets.ts';
import { fold, summarize, type Rehearsed, type Step } from '../model/step.ts';
import type { Page } from './page.ts';
import { riskOf, tintOf } from './plan.ts';

/** Each step's exact request, and what it does to its object. */
export function writeDiff(
  page: Page,
  steps: readonly Step[],
  home: string | undefined,
  withHunks: boolean = true,
): void {
  for (const [index, some] of fold(steps).entries()) {
    for (const [position, step] of some.entries()) {
      page.gap();
      page.comment(
        `${index + 1}${some.length > 1 ? `.${position + 1}` : '.'} ${riskOf(step)}: ${summarize([step], home)}`,
        tintOf(page, riskOf(step)),
      );
      if (step.kind !== 'write') continue;
      if (step.consequence && position === 0) page.comment(step.consequence);
      page.comment(
        step.check?.by === 'server'
          ? 'The server accepts this as a dry run.'
          : `Computed locally, not checked by the server${step.check ? `: ${step.check.why}` : ''}.`,
        page.paint.dim,
      );
      writeRequest(page, step.request);
      if (withHunks) writeHunks(page, step, home);
    }
  }
  page.gap();
}

function writeRequest(page: Page, request: Request): void {
  page.verbatim(`${request.method} ${request.path}`, '', page.paint.bold);
  const inline = (operation: object): string =>
    `{${Object.entries(operation)
      .map(([key, value]) => `"${key}": ${JSON.stringify(value)}`)
      .join(', ')}}`;
  const text =
    request.method === 'PATCH'
      ? `[\n${request.body.map((operation) => `  ${inline(operation)}`).join(',\n')}\n]`
      : JSON.stringify(request.body, undefined, 2);
  for (const line of text.split('\n')) page.verbatim(line);
}

/** The two sides of a step as YAML, as `kubectl diff` shows them: Secrets masked, and no managedFields. */
export function sidesOf({ before, after, address, request }: Rehearsed): [string, string] {
  const shown = (object: KubeObject | undefined): string => {
    if (!object) return '';
    const safe = withoutManifestCopies(address.type.kind === 'Secret' ? maskSecret(object) : object);
    // What is deleted is shown by its metadata. A pod's or a workload's spec can hold credentials.
    const { apiVersion, kind } = referenceTo(address);
    const { metadata } = safe;
    const kept = request.method === 'DELETE' && address.type.kind !== 'APIService' ? {} : safe;
    const plain: unknown = JSON.parse(
      JSON.stringify({
        ...kept,
        apiVersion,
        kind,
        metadata: {
          ...metadata,
          managedFields: undefined,
          annotations: Object.keys(metadata.annotations ?? {}).length > 0 ? metadata.annotations : undefined,
        },
      }),
      (_key, value: unknown) => sorted(value),
    );
    return dump(plain, { noRefs: true, seqNoIndent: true, lineWidth: -1, quoteStyle: 'double' });
  };
  return [shown(before), shown(after)];
}

/** Sorts keys, and drops the empty lists that the server would. */
function sorted(value: unknown): unknown {
  if (Array.isArray(value) && value.length === 0) return undefined;
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

function writeHunks(page: Page, step: Rehearsed, home: string | undefined): void {
  const name = label(step.address, home);
  const { paint } = page;
  page.verbatim(`--- live/${name}`, '', paint.bold);
  page.verbatim(`+++ planned/${name}`, '', paint.bold);
  for (const { oldStart, oldLines, newStart, newLines, lines } of structuredPatch('', '', ...sidesOf(step), '', '', {
    context: 3,
  }).hunks) {
    page.verbatim(
      `@@ -${oldLines ? oldStart : oldStart - 1},${oldLines} +${newLines ? newStart : newStart - 1},${newLines} @@`,
      '',
      paint.cyan,
    );
    for (const line of lines)
      page.verbatim(line, '', line.startsWith('-') ? paint.red : line.startsWith('+') ? paint.green : String);
  }
}
