import { createPatch, OMIT_HEADERS } from 'diff';
import { dump } from 'js-yaml';
import { isRecord, type KubeObject } from '../k8s/objects.ts';
import { isEviction, type Request } from '../k8s/request.ts';
import { label, referenceTo } from '../k8s/resource.ts';
import { maskBody, maskForDisplay, maskTemplates, withoutChartValues } from '../snapshot/display.ts';
import { isConfidential, maskSecret, withoutManifestCopies } from '../snapshot/masking.ts';
import type { ReleaseStatus } from '../steps/release-status.ts';
import { fold, summarize, type SimulatedWrite, type Step } from '../steps/step.ts';
import type { Page } from './page.ts';
import { consequenceOf, riskOf, tintOf } from './plan.ts';
import { YAML_STYLE } from './report.ts';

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
      const number = `${index + 1}.${some.length > 1 ? position + 1 : ''}`;
      page.comment(`${number} ${riskOf(step)}: ${summarize([step], home)}`, tintOf(page, riskOf(step)));
      const consequence = consequenceOf([step], home);
      if (consequence && (position === 0 || consequence !== consequenceOf([some[position - 1] ?? step], home)))
        page.comment(consequence);
      if (step.kind !== 'write') continue;
      const why = step.check?.by === 'client' ? `: ${step.check.why}` : '';
      const unchecked = `Computed locally, not checked by the server${why}.`;
      page.comment(step.check?.by === 'server' ? 'The server accepts this as a dry run.' : unchecked, page.paint.dim);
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
      ? `[\n${maskBody(request.body)
          .map((operation) => `  ${inline(operation)}`)
          .join(',\n')}\n]`
      : JSON.stringify(maskBody(request.body), undefined, 2);
  for (const line of text.split('\n')) page.verbatim(line);
}

/** The object before and after a step, as YAML. It masks Secrets and credentials, and omits managedFields. */
export function sidesOf({ before, after, address, request, change }: SimulatedWrite): [string, string] {
  if (change.op === 'release-status') return [decodedStatus(change.from), decodedStatus(change.to)];
  const shown = (object: KubeObject | undefined): string => {
    if (!object) return '';
    const safe = maskForDisplay(
      withoutManifestCopies(isConfidential(request.path, object) ? maskSecret(object) : object),
    );
    // Show only the metadata of a deleted object, because its spec can contain credentials.
    const { apiVersion, kind } = referenceTo(address);
    const { metadata } = safe;
    const kept = (request.method === 'DELETE' || isEviction(request)) && address.type.kind !== 'APIService' ? {} : safe;
    const annotations =
      Object.keys(metadata.annotations ?? {}).length > 0 ? withoutChartValues(metadata.annotations) : undefined;
    const trimmed = { ...kept, apiVersion, kind, metadata: { ...metadata, managedFields: undefined, annotations } };
    const plain: unknown = JSON.parse(JSON.stringify(trimmed), (_key, value: unknown) => sorted(value));
    return dump(plain, YAML_STYLE);
  };
  if (change.op !== 'edit') return [shown(before), shown(after)];
  return [shown(maskTemplates(before, after, 'before')), shown(maskTemplates(after, before, 'after'))];
}

/** All that is shown of a Helm record. The rest of its payload has the values and the manifest. */
const decodedStatus = ({ payload, label: status }: ReleaseStatus['from']): string =>
  dump({ 'data.release (decoded)': { info: { status: payload } }, metadata: { labels: { status } } }, YAML_STYLE);

/** Sorts keys, and drops empty lists as the server does. */
function sorted(value: unknown): unknown {
  if (Array.isArray(value) && value.length === 0) return undefined;
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

function writeHunks(page: Page, step: SimulatedWrite, home: string | undefined): void {
  const name = label(step.address, home);
  const { paint } = page;
  page.verbatim(`--- live/${name}`, '', paint.bold);
  page.verbatim(`+++ planned/${name}`, '', paint.bold);
  const hunks = createPatch('', ...sidesOf(step), '', '', { context: 3, headerOptions: OMIT_HEADERS });
  const tints: Record<string, (text: string) => string> = { '@': paint.cyan, '-': paint.red, '+': paint.green };
  for (const line of hunks.split('\n').filter(Boolean)) page.verbatim(line, '', tints[line.charAt(0)]);
}
