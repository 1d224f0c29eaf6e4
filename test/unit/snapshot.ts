import jsonPatch from 'fast-json-patch';
import { selects } from '../../src/k8s/labels.ts';
import { parseSelector } from '../../src/k8s/selector.ts';
import { contentOfRecord } from '../../src/manifests/helm-release.ts';
import { TIMINGS } from '../../src/findings/timings.ts';
import { parseLog } from '../../src/snapshot/log-lines.ts';
import { keyOf } from '../../src/snapshot/query.ts';
import { Reader } from '../../src/snapshot/reader.ts';

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();

export const context = (options = {}, rest = {}): any => ({
  options: { force: false, finalize: false, keepVolumes: false, stuckAfter: 30_000, ...options },
  mode: 'fix',
  timings: TIMINGS,
  contextName: 'sandbox',
  connectionFlags: [],
  progress: {},
  refusals: {},
  ...rest,
});

const CLUSTER_WIDE =
  /^(Namespace|Node|PersistentVolume|Cluster\w+|\w+Class|CSIDriver|CustomResourceDefinition|APIService|\w+WebhookConfiguration|\w+AdmissionPolicy|VolumeAttachment)$/;

export function typeOf({ apiVersion, kind }: any) {
  const [version, group = ''] = apiVersion.split('/').reverse();
  const plural = `${kind.toLowerCase()}${kind.endsWith('ss') ? 'es' : 's'}`.replace(/policys$/, 'policies');
  return {
    group,
    version,
    kind,
    plural,
    namespaced: !CLUSTER_WIDE.test(kind),
    singular: '',
    shortNames: [],
    verbs: ['list', 'delete'],
  };
}

export const stored = (object: any) => ({
  ...object,
  metadata: { uid: [object.kind, object.metadata.namespace, object.metadata.name].join(':'), ...object.metadata },
});

export interface World {
  objects: any[];
  /** Plurals whose reads fail, and how. */
  failing?: Record<string, { code: number; message: string }>;
  /** How any other query fails, if it does. */
  fail?: (query: any) => object | undefined;
  /** Service accounts, as namespace:name, that a SubjectAccessReview allows. */
  allowed?: string[];
  /** The verbs that it denies even to those. */
  deniedVerbs?: string[];
  /** The server's reason for granting the run itself any right. */
  grant?: string;
  now?: number;
  failedGroups?: object[];
  /** How a dry run fails, by a part of its path. */
  refusals?: Record<string, object>;
  /** By the name of a pod, the lines of its log, each with its age in seconds. */
  logs?: Record<string, [number, string][]>;
  /** How a dry run as another user ends. By default it ends as our own does. */
  impersonation?: 'allowed' | 'forbidden';
  version?: string;
  userEntries?: any[];
  /** Collects the queries that were asked. */
  asked?: any[];
  /** Answers in place of the objects. */
  answer?: (query: any) => any;
}

/** Answers queries from a table of objects. */
export function answererFor({
  objects: plain,
  failing = {},
  allowed = [],
  deniedVerbs = [],
  grant = '',
  now = NOW,
  failedGroups = [],
  refusals = {},
  fail,
  logs = {},
  impersonation,
  version = 'v1.34.3',
}: World) {
  const objects = plain.map(stored);
  const dryRun = (request: any) => {
    const failure = Object.entries(refusals).find(([part]) => request.path.includes(part))?.[1];
    if (failure) return { ok: false, failure };
    const before = answer({ ask: 'get', path: request.path }).value;
    if (request.method !== 'PATCH' || !before) return { ok: true, value: { metadata: {} } };
    return {
      ok: true,
      value: jsonPatch.applyPatch(
        before,
        request.body.filter(({ op }: any) => op !== 'test'),
        false,
        false,
      ).newDocument,
    };
  };
  const answer = (query: any): any => {
    if (query.ask === 'discovery')
      return {
        ok: true,
        value: {
          types: [...new Map(objects.map((each) => [each.apiVersion + each.kind, typeOf(each)])).values()],
          failed: failedGroups,
        },
      };
    if (query.ask === 'version') return { ok: true, value: { gitVersion: version } };
    if (query.ask === 'access') {
      const { user, resourceAttributes } = query.question;
      const isAllowed = allowed.some((account) => user === `system:serviceaccount:${account}`);
      return { ok: true, value: isAllowed && !deniedVerbs.includes(resourceAttributes.verb) };
    }
    if (query.ask === 'own-access') return { ok: true, value: grant };
    if (query.ask === 'log')
      return logs[query.pod]
        ? { ok: true, value: parseLog(logs[query.pod].map(([age, line]) => `${ago(age)} ${line}\n`).join('')) }
        : { ok: false, failure: { code: 403, message: 'pods/log is forbidden' } };
    if (query.as && impersonation === 'allowed') return { ok: true, value: { metadata: {} } };
    if (query.as && impersonation) return { ok: false, failure: { code: 403, message: 'cannot impersonate' } };
    if (query.ask === 'dry-run') return dryRun(query.request);
    if (query.ask === 'helm-record') {
      const record = answer({ ask: 'get', path: query.path });
      return record.ok ? { ok: true, value: contentOfRecord(record.value) } : record;
    }
    const [path, parameters] = query.path.split('?');
    const [selector, labels] = ['fieldSelector', 'labelSelector'].map((key) =>
      new URLSearchParams(parameters).get(key),
    );
    const [, group = '', namespace, plural, name] =
      /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/(.+))?$/.exec(path)!;
    if (failing[plural]) return { ok: false, failure: failing[plural] };
    const fields = selector ? selector.split(',').map((each) => /^(.*?)(!?)=(.*)$/.exec(each)!) : [];
    const selected = (each: any) =>
      fields.every(
        ([, field, not, value]) => (field.split('.').reduce((at, key) => at?.[key], each) === value) !== Boolean(not),
      );
    const found = objects.filter(
      (each) =>
        typeOf(each).plural === plural &&
        typeOf(each).group === group &&
        (!namespace || each.metadata.namespace === namespace) &&
        (!labels || selects(parseSelector(labels), each.metadata.labels)) &&
        selected(each),
    );
    if (query.ask === 'list') return { ok: true, value: found };
    const one = found.find(({ metadata }) => metadata.name === decodeURIComponent(name));
    return one ? { ok: true, value: one } : { ok: false, failure: { code: 404, message: 'not found' } };
  };
  return (query: any) => {
    const result = answer(query);
    const failure = (result.ok || result.failure.code === 404) && fail?.(query);
    return { ...(failure ? { ok: false, failure } : result), at: now };
  };
}

/** Runs a rule as `observe` does, with a table of objects for its answers. */
export function evaluate<T>(world: World, rule: (read: Reader) => T): T {
  const answer = world.answer ?? answererFor(world);
  const snapshot: any = { now: world.now ?? NOW, answers: {} };
  const read = new Reader(snapshot, world.userEntries);
  for (;;) {
    const attempt = read.attempt(rule);
    if (attempt.done) return attempt.value;
    world.asked?.push(...attempt.needs);
    for (const query of attempt.needs) snapshot.answers[keyOf(query)] = answer(query);
  }
}
