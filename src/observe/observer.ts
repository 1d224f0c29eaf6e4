import type { Client } from '../kube/client.ts';
import { discover } from '../kube/discovery.ts';
import { getObject, listObjects } from '../kube/read.ts';
import type { Request } from '../model/change.ts';
import { Look } from '../model/look.ts';
import { fieldAt, textAt, type KubeObject } from '../model/objects.ts';
import { isSecretPath, maskSecret } from '../model/secrets.ts';
import { keyOf, type Query, type Result, type Snapshot } from '../model/snapshot.ts';
import { trimListed } from './trim.ts';

export interface Sources {
  readonly client: Client;
  readonly dryRun: (request: Request) => Promise<Result<KubeObject>>;
  readonly signal: AbortSignal;
}

/** Fetches what a rule asks for, into a new snapshot, until it asks for nothing new. Secrets are masked on the way in. */
export async function observe<T>(sources: Sources, rule: (look: Look) => T): Promise<T> {
  const { clock } = sources.client;
  const snapshot: Snapshot = { now: clock.now(), facts: {} };
  const look = new Look(snapshot);
  for (;;) {
    const attempt = look.attempt(rule);
    if (attempt.done) return attempt.value;
    await Promise.all(
      attempt.needs.map(async (query) => {
        const asked = performance.now();
        const result = await answer(sources, query);
        snapshot.facts[keyOf(query)] = { ...result, at: clock.at(asked) };
      }),
    );
    snapshot.now = clock.now();
  }
}

async function answer({ client, dryRun, signal }: Sources, query: Query): Promise<Result<unknown>> {
  switch (query.ask) {
    case 'discovery':
      return discover(client, signal);
    case 'version':
      return client.call({ method: 'GET', path: '/version', repeatable: true }, signal);
    case 'get':
      return masked(query.path, await getObject(client, query.path, query.form, signal));
    case 'list': {
      const keep = isSecretPath(query.path)
        ? (secret: KubeObject): KubeObject => maskSecret(trimListed(secret))
        : trimListed;
      return listObjects(client, query.path, query.form, keep, signal);
    }
    case 'dry-run':
      return masked(query.request.path, await dryRun(query.request));
    case 'access': {
      const result = await review(client, 'SubjectAccessReview', query.question, signal);
      return result.ok ? { ok: true, value: result.value !== undefined } : result;
    }
    case 'own-access':
      return review(client, 'SelfSubjectAccessReview', { resourceAttributes: query.right }, signal);
  }
}

/** The reason for a yes, or undefined for a no. */
async function review(
  client: Client,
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
