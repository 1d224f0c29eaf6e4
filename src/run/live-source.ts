import { dryRun } from '../execute/dry-run.ts';
import { PayloadError } from '../helm/payload.ts';
import type { Result } from '../k8s/failure.ts';
import { fieldAt, textAt, type KubeObject } from '../k8s/objects.ts';
import type { Request } from '../k8s/request.ts';
import type { Api } from '../kube/api.ts';
import { discover } from '../kube/discovery.ts';
import { readLog } from '../kube/log.ts';
import { getObject, listObjects } from '../kube/read.ts';
import { contentOfRecord } from '../manifests/helm-release.ts';
import { parseLog } from '../snapshot/log-lines.ts';
import { maskAt } from '../snapshot/masking.ts';
import type { Query, Source } from '../snapshot/query.ts';
import { withSharedParts } from '../snapshot/shared-parts.ts';
import { trimListed } from '../snapshot/trim.ts';
import { plannedStatus, withPayload } from '../steps/release-status.ts';
import { count } from '../text/words.ts';
import { joinedLists, type Lister } from './joined-lists.ts';

/** Answers queries from a cluster. Secrets, Helm records and logs are masked as they arrive. */
export function liveSource(client: Api, signal: AbortSignal, progress?: (text: string) => void): Source {
  const list: Lister = (path, form, mostPages) => {
    let previous: KubeObject | undefined;
    const keep = (each: KubeObject): KubeObject =>
      (previous = withSharedParts(maskAt(path, trimListed(each)), previous));
    const report = (listed: number, total: number | undefined): void => progress?.(progressLine(path, listed, total));
    return listObjects(client, path, form, keep, { signal, mostPages, progress: report });
  };
  const joined = joinedLists(list);
  return {
    now: () => client.clock.now(),
    async answer(query) {
      const asked = client.clock.elapsed();
      const result = await (query.ask === 'list'
        ? (query.mayJoin ? joined : list)(query.path, query.form)
        : answer(client, signal, query));
      return { ...result, at: client.clock.at(asked) };
    },
  };
}

function progressLine(path: string, listed: number, total: number | undefined): string {
  const [, plural = ''] = /([^/?]+)(\?|$)/.exec(path) ?? [];
  const amount = total
    ? `${Math.floor((100 * listed) / total)}% of ${count(total, 'object')}`
    : count(listed, 'object');
  return `Listing ${plural}: ${amount}`;
}

async function answer(
  client: Api,
  signal: AbortSignal,
  query: Exclude<Query, { ask: 'list' }>,
): Promise<Result<unknown>> {
  switch (query.ask) {
    case 'discovery':
      return discover(client, signal);
    case 'version':
      return client.call({ method: 'GET', path: '/version', repeatable: true }, signal);
    case 'get':
      return masked(query.path, await getObject(client, query.path, query.form, signal));
    case 'helm-record': {
      const record = await getObject(client, query.path, 'whole', signal);
      return record.ok ? { ok: true, value: contentOfRecord(record.value) } : record;
    }
    case 'log': {
      const log = await readLog(client, query, signal);
      return log.ok ? { ok: true, value: parseLog(log.value) } : log;
    }
    case 'dry-run': {
      const request = await completed(client, query.request, signal);
      return request.ok
        ? masked(query.request.path, await dryRun(client, request.value, signal, { as: query.as }))
        : request;
    }
    case 'access': {
      const result = await review(client, 'SubjectAccessReview', query.question, signal);
      return result.ok ? { ok: true, value: result.value !== undefined } : result;
    }
    case 'own-access':
      return review(client, 'SelfSubjectAccessReview', { resourceAttributes: query.right }, signal);
  }
}

/** Returns the server's reason if the access is allowed, and undefined if it is denied. */
async function review(
  client: Api,
  kind: string,
  spec: object,
  signal: AbortSignal,
): Promise<Result<string | undefined>> {
  const apiVersion = 'authorization.k8s.io/v1';
  const path = `/apis/${apiVersion}/${kind.toLowerCase()}s?dryRun=All`;
  const reply = await client.call({ method: 'POST', path, body: { apiVersion, kind, spec }, repeatable: true }, signal);
  if (!reply.ok) return reply;
  const isAllowed = fieldAt(reply.value, 'status', 'allowed') === true;
  return { ok: true, value: isAllowed ? (textAt(reply.value, 'status', 'reason') ?? '') : undefined };
}

/** The server must check the request that will be sent, so a Helm payload is filled in here. */
async function completed(client: Api, request: Request, signal: AbortSignal): Promise<Result<Request>> {
  const status = plannedStatus(request);
  if (status === undefined) return { ok: true, value: request };
  const record = await getObject(client, request.path, 'whole', signal);
  try {
    return record.ok ? { ok: true, value: withPayload(request, record.value, status) } : record;
  } catch (error) {
    if (error instanceof PayloadError)
      return { ok: false, failure: { code: 400, message: `Its payload ${error.message}.` } };
    throw error;
  }
}

const masked = (path: string, result: Result<KubeObject>): Result<KubeObject> =>
  result.ok ? { ok: true, value: maskAt(path, result.value) } : result;
