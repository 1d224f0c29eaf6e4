import { fieldAt, type KubeObject } from '../k8s/objects.ts';
import { unique } from '../text/words.ts';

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

/** Names that a toolkit gives every controller built with it. */
const TOOLKIT_MANAGER =
  /^(manager|main|controller|controller-manager|operator|provider|app|server|unknown|go-http-client|openapi-generator|swagger-codegen|kopf|python.*|okhttp|fabric8.*|kubernetes.*client.*|node-fetch|node|undici|java.*|kube-rs|_*debug_bin.*)$/i;

/** These tools apply a user's manifests. They are not the controller of a finalizer that was in a manifest. */
const APPLIER =
  /^(kubectl.*|oc|helm|k9s|curl|mozilla|before-first-apply|terraform.*|hashicorp|pulumi.*|kapp|velero.*|argocd-(application-)?controller|(kustomize|helm)-controller)$/i;

export const isToolkitManager = (manager: string): boolean => TOOLKIT_MANAGER.test(manager);

export const isApplier = (manager: string): boolean => APPLIER.test(manager);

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

export function domainMatchesGroup(domain: string | undefined, group: string): boolean {
  if (domain === undefined) return false;
  const [shorter = '', longer = ''] = [domain, group].sort((a, b) => a.length - b.length);
  if (!SHARED_DOMAINS.has(shorter) && `.${longer}`.endsWith(`.${shorter}`)) return true;
  const site = (name: string): string => name.split('.').slice(-2).join('.');
  return domain === group || (site(domain) === site(group) && !SHARED_DOMAINS.has(site(domain)));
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

/** Components that have the name of their product, but never remove its finalizers. */
export const soundsLikeHelper = (name: string): boolean =>
  /-(webhooks?|cainjector|cert-controller|admission|metrics|exporter|dashboard|ui|console|tools|toolbox|rbac-manager|driver-deployer|ceph-mgr)-/.test(
    dashed(name),
  );

export const provisionerOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.annotations?.['pv.kubernetes.io/provisioned-by'];
