import type { Context } from '../findings/context.ts';
import type { Graph } from '../graph/graph.ts';
import { failedWebhook, isDenial, type Failure } from '../k8s/failure.ts';
import type { KubeObject } from '../k8s/objects.ts';
import { isEviction, type Request } from '../k8s/request.ts';
import { typeName, type Item } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { requestFor } from '../steps/change.ts';
import { foldKey, type Write } from '../steps/step.ts';
import { unique, uniqueBy } from '../text/words.ts';
import { webhooksFor, type Operation } from './webhooks.ts';

/** How many requests of one sort are tried. The others are expected to get the same answer. */
const SAMPLE = 25;

/** A request to try as a dry run: one of our steps, or a request that Kubernetes or a controller must make. */
export interface DryRunCheck extends Operation {
  readonly request: Request;
  readonly write?: Write;
  /** The object that stays stuck if this is refused. */
  readonly item?: Item;
  /** For a request that is not ours: if it is denied to us, it is denied to its real sender too. */
  readonly appliesToSender?: boolean;
}

export interface Outcome {
  readonly attempt: DryRunCheck;
  readonly result?: KubeObject;
  /** The refusal of this dry run, followed by those that were seen earlier while a bypass was active. */
  readonly failures: readonly Failure[];
}

export const refusalKey = ({ method, path }: Request): string => `${method} ${path}`;

export function tryOut(read: Reader, context: Context, attempt: DryRunCheck): Outcome {
  const denial = context.denials?.[refusalKey(attempt.request)];
  if (denial) return { attempt, failures: [denial] };
  const reply = read.dryRun(attempt.request);
  if (reply.ok) return { attempt, result: reply.value, failures: [] };
  return { attempt, failures: [reply.failure, ...(context.refusals[refusalKey(attempt.request)] ?? [])] };
}

/** The request failed because its namespace does not exist. That can be before admission, or in a policy. */
export const lacksNamespace = ({ failures: [failure] }: Outcome): boolean =>
  (failure?.code === 404 && failure.about === 'namespaces') ||
  /failed to configure \w+: namespaces? "[^"]+" not found/.test(failure?.message ?? '');

export function dryRunOf(write: Write, item?: Item): DryRunCheck {
  const request = requestFor(write.change, write.address, write.seen);
  const verb = ({ POST: 'CREATE', DELETE: 'DELETE', PATCH: 'UPDATE', PUT: 'UPDATE' } as const)[request.method];
  const subresource = request.method === 'PUT' ? 'finalize' : isEviction(request) ? 'eviction' : undefined;
  return { address: write.address, labels: write.seen?.metadata.labels, verb, subresource, request, write, item };
}

const sortOf = ({ write, verb, address }: DryRunCheck): string =>
  `${write ? foldKey(write) : verb} ${typeName(address.type)}`;

/** A few requests of each sort. Policies often differ by namespace, so the sample covers as many as it can. */
export const sampleOf = (attempts: readonly DryRunCheck[], size: number = SAMPLE): DryRunCheck[] =>
  [...Map.groupBy(attempts, sortOf).values()].flatMap((alike) =>
    unique([...uniqueBy(alike, ({ address }) => address.namespace), ...alike]).slice(0, size),
  );

/**
 * The one policy for which of our steps get a dry run. `diff` tries every step of a deletion. A fix tries a sample and
 * every step that a webhook could see. A scan tries only the part of the sample that a webhook could see. Live objects
 * get no bypass, so a sample is enough for them. After one refusal, all steps of that sort are tried.
 */
export function tryWrites(read: Reader, context: Context, graph: Graph, writes: readonly Write[]): Outcome[] {
  if (writes.length === 0) return [];
  const items = new Map(graph.nodes.map(({ item }) => [item.metadata.uid, item]));
  const all = writes.map((write) => dryRunOf(write, items.get(write.address.uid ?? '')));
  const run = (attempts: readonly DryRunCheck[]): Outcome[] =>
    read.each(attempts, (attempt) => tryOut(read, context, attempt));
  if (context.mode === 'diff' && graph.of !== 'live') return run(all);
  const isWatched = (attempt: DryRunCheck): boolean => webhooksFor(read, attempt).length > 0;
  if (context.mode === 'scan') return graph.of === 'live' ? [] : run(read.filter(sampleOf(all), isWatched));
  const chosen = new Set([...sampleOf(all), ...(graph.of === 'live' ? [] : read.filter(all, isWatched))]);
  const isRefused = ({ failures }: Outcome): boolean => failures.some((each) => isDenial(each) || failedWebhook(each));
  const refused = new Set(
    run([...chosen])
      .filter(isRefused)
      .map(({ attempt }) => sortOf(attempt)),
  );
  return run(all.filter((attempt) => chosen.has(attempt) || refused.has(sortOf(attempt))));
}
