import { dryRun } from '../execute/dry-run.ts';
import type { Result } from '../k8s/failure.ts';
import { fieldAt, textAt, type KubeObject } from '../k8s/objects.ts';
import type { Api } from '../kube/api.ts';
import { discover } from '../kube/discovery.ts';
import { readLog } from '../kube/log.ts';
import { getObject, listObjects } from '../kube/read.ts';
import { parseLog } from '../snapshot/log-lines.ts';
import { isSecretPath, maskSecret } from '../snapshot/masking.ts';
import type { Query, Source } from '../snapshot/query.ts';
import { trimListed } from '../snapshot/trim.ts';

/** Answers queries from a cluster. Secrets and logs are masked as they arrive. */
export function liveSource(client: Api, signal: AbortSignal): Source {
  return {
    now: () => client.clock.now(),
    async answer(query) {
      const asked = client.clock.elapsed();
      return { ...(await answer(client, signal, query)), at: client.clock.at(asked) };
    },
  };
}

async function answer(client: Api, signal: AbortSignal, query: Query): Promise<Result<unknown>> {
  switch (query.ask) {
    case 'discovery':
      return discover(client, signal);
    case 'version':
      return client.call({ method: 'GET', path: '/version', repeatable: true }, signal);
    case 'get':
      return masked(query.path, await getObject(client, query.path, query.form, signal));
    case 'list': {
      const keep = isSecretPath(query.path) ? (each: KubeObject) => maskSecret(trimListed(each)) : trimListed;
      return listObjects(client, query.path, query.form, keep, signal);
    }
    case 'log': {
      const log = await readLog(client, query, signal);
      return log.ok ? { ok: true, value: parseLog(log.value) } : log;
    }
    case 'dry-run':
      return masked(query.request.path, await dryRun(client, query.request, signal, query.as));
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

function masked(path: string, result: Result<KubeObject>): Result<KubeObject> {
  return result.ok && isSecretPath(path) ? { ok: true, value: maskSecret(result.value) } : result;
}
