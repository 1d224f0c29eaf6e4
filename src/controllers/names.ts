import { CONVENTIONS } from '../catalogue/conventions.ts';
import { fieldAt, type KubeObject } from '../k8s/objects.ts';
import { anyOf, unique } from '../text/words.ts';

const set = (words: string): ReadonlySet<string> => new Set(words.split(' '));

/** Common words in a domain, which do not identify its owner. */
const PLAIN_WORDS = set(
  'finalizer finalizers finalize deletion delete cleanup protect protection hold lock guard resources resource ' +
    'io com org net dev co cloud local internal test example k8s x-k8s kubernetes sigs github ' +
    'api apis app apps core storage network networking service services controller operator manager cluster infra platform',
);

/** Registrable domains that unrelated projects share. */
const SHARED_DOMAINS = set(
  'k8s.io x-k8s.io kubernetes.io github.com github.io example.com example.org example.net co.uk openshift.io google.com',
);

const TOOLKIT_MANAGER = anyOf(CONVENTIONS.toolkitManagers);
const APPLIER = anyOf(CONVENTIONS.appliers);

export const isToolkitManager = (manager: string): boolean => TOOLKIT_MANAGER.test(manager.toLowerCase());

export const isApplier = (manager: string): boolean => APPLIER.test(manager.toLowerCase());

/** The field managers that set a finalizer. */
export function managersOf({ metadata }: KubeObject, finalizer: string): string[] {
  const key = `v:${JSON.stringify(finalizer)}`;
  const owners = (metadata.managedFields ?? []).filter(({ fieldsV1 }) =>
    fieldAt(fieldsV1, 'f:metadata', 'f:finalizers', key),
  );
  return unique(owners.flatMap(({ manager }) => manager ?? []));
}

/** The domain of `acme.io/cleanup`, `finalizers.acme.io` or `acme.io`. A bare word has none. */
export function domainOf(finalizer: string): string | undefined {
  const head = (finalizer.split('/')[0] ?? '').toLowerCase();
  const domain = head
    .split('.')
    .filter((part) => !/^finalizers?$/.test(part))
    .join('.');
  return domain.includes('.') ? domain : undefined;
}

/** The last two parts of a domain or an API group: `rook.io` for `ceph.rook.io`. */
export const siteOf = (name: string): string => name.split('.').slice(-2).join('.');

export function domainMatchesGroup(domain: string | undefined, group: string): boolean {
  if (domain === undefined) return false;
  const [shorter = '', longer = ''] = [domain, group].sort((a, b) => a.length - b.length);
  if (!SHARED_DOMAINS.has(shorter) && `.${longer}`.endsWith(`.${shorter}`)) return true;
  return domain === group || (siteOf(domain) === siteOf(group) && !SHARED_DOMAINS.has(siteOf(domain)));
}

/** The words in a finalizer that identify its controller: `ceph` and `rook` for `ceph.rook.io/x`. */
export function identifyingWords(finalizer: string): string[] {
  const [head = '', path = ''] = finalizer.toLowerCase().split('/');
  const domain = domainOf(finalizer);
  const labels = domain ? domain.split('.').slice(0, -1) : [head.replace(/[-_.]?finalizers?$/, '')];
  const named = /.-(operator|controller)$/.test(path) ? [path] : [];
  return [...labels, ...named].filter((word) => word.length > 1 && !PLAIN_WORDS.has(word));
}

const dashed = (text: string): string => `-${text.toLowerCase().replace(/[^a-z0-9]+/g, '-')}-`;

/** Whether a name contains a phrase as whole words: `rook` is in `rook-ceph-operator`, and not in `brooklyn`. */
export function mentions(name: string, phrase: string): boolean {
  const [within, wanted] = [dashed(name), dashed(phrase)];
  if (within.includes(wanted)) return true;
  // A domain often has no dashes where a name has them: externalsecrets and external-secrets.
  const words = within.split('-');
  return words.some((word, index) => `-${word}${words[index + 1] ?? ''}-` === wanted);
}

export const soundsLikeController = (name: string): boolean =>
  /operator|controller|manager|provisioner|reconciler|provider/i.test(name);

const SIDE_JOB =
  /-(webhooks?|cainjector|cert-controller|rbac-manager|admission|metrics|exporter|dashboard|ui|console|tools|toolbox|deployer)(?=-)/g;
const SUPPORTING_JOB = /-(plugin|agent|daemon|(api)?server|proxy)(?=-)/g;

/** Whether a name ends with one of these jobs. In `metrics-operator`, the job is `operator`. */
function endsWithJob(name: string, jobs: RegExp): boolean {
  const last = [...dashed(name).matchAll(jobs)].at(-1);
  return last !== undefined && !soundsLikeController(dashed(name).slice(last.index + last[0].length));
}

/** A component that has the name of its product, and is rarely its controller: an agent, a server, a webhook. */
export const soundsLikeHelper = (name: string): boolean =>
  [SIDE_JOB, SUPPORTING_JOB].some((jobs) => endsWithJob(name, jobs));

/** A helper that removes no finalizers unless its roles say otherwise: a webhook, a dashboard, an exporter. */
export const soundsLikeSideJob = (name: string): boolean => endsWithJob(name, SIDE_JOB);

/** Only the letters and digits of a name, in lower case. */
export const compact = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]+/g, '');

export const isSameName = (a: string, b: string): boolean => compact(a) === compact(b);

/** The words of a name that are not common to many controllers. */
export const specificWords = (name: string): string[] =>
  dashed(name)
    .split('-')
    .filter((word) => word.length > 1 && !PLAIN_WORDS.has(word));

/** A one-word phrase such as `rancher` must be at the end of the name, so that `rancher-monitoring` does not match. */
export const isCalled = (names: readonly string[], phrase: string): boolean =>
  names.some((name) =>
    phrase.includes('-') ? mentions(name, phrase) : name === phrase || name.endsWith(`-${phrase}`),
  );

/** Whether a Lease such as `1a2b.acme.io` is named under the domain of an API group. */
export function isUnderSameDomain(lease: string, group: string): boolean {
  const parent = lease.slice(lease.indexOf('.') + 1);
  return parent.includes('.') && !SHARED_DOMAINS.has(parent) && `.${group}`.endsWith(`.${parent}`);
}
