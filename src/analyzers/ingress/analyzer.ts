import type { V1Ingress, V1Service } from '@kubernetes/client-node';
import { CONVENTIONS } from '../../catalogue/conventions.ts';
import type { Analyzer } from '../../engine/analyzer.ts';
import { scopeOf, type Context } from '../../findings/context.ts';
import type { Advice, Finding } from '../../findings/finding.ts';
import { about, mayPass, needsChange } from '../../findings/live.ts';
import { edgesTo, forEachItem } from '../../graph/graph.ts';
import { INGRESS_CLASSES, INGRESSES, SECRETS, SERVICES } from '../../k8s/builtin-types.ts';
import { createdAt, type Stored } from '../../k8s/objects.ts';
import { label, referenceTo, wholeItem, type Item } from '../../k8s/resource.ts';
import { eventsOf } from '../../snapshot/events.ts';
import { findListed, listedIn, listItems } from '../../snapshot/lookups.ts';
import type { Known } from '../../snapshot/query.ts';
import type { Reader } from '../../snapshot/reader.ts';
import { nearName } from '../../text/near-name.ts';
import { listOf, unique, uniqueBy } from '../../text/words.ts';
import { quoted, suggestChange, suggestDescribe } from '../../workloads/messages.ts';

type Ingress = Stored<V1Ingress>;
type Backend = NonNullable<NonNullable<NonNullable<Ingress['spec']>['defaultBackend']>['service']>;

/** A certificate manager gets this long to create a Secret. */
const USUAL_ISSUING = 300_000;

const hasAddress = ({ object }: Item): boolean => Boolean((object as Ingress).status?.loadBalancer?.ingress?.length);

function backendsOf(
  read: Reader,
  context: Context,
  { object, metadata: { namespace } }: Item,
): { backend: Backend; found: Known<Stored<V1Service> | undefined> }[] {
  const { defaultBackend, rules = [] } = (object as Ingress).spec ?? {};
  const all = [defaultBackend, ...rules.flatMap(({ http }) => http?.paths.map(({ backend }) => backend) ?? [])]
    .flatMap((each) => each?.service ?? [])
    .filter(({ port }) => !CONVENTIONS.ingressActionPorts.includes(port?.name ?? ''));
  return uniqueBy(all, (each) => JSON.stringify(each)).map((backend) => ({
    backend,
    found: findListed(read, { type: SERVICES, namespace, name: backend.name }, scopeOf(context, namespace)),
  }));
}

const editAdvice = (read: Reader, context: Context, item: Item, text: string): Advice =>
  suggestChange({ read, context }, item, text, 'edit');

/** An address shows that a controller serves the Ingress, even if its class has no object. */
function missingClass(read: Reader, context: Context, item: Item): Finding | undefined {
  if (hasAddress(item)) return undefined;
  const name = (item.object as Ingress).spec?.ingressClassName;
  // The older annotation needs no IngressClass object.
  if (!name && item.metadata.annotations?.['kubernetes.io/ingress.class']) return undefined;
  const listed = read.list(INGRESS_CLASSES);
  if (!listed.ok) return undefined;
  const names = listed.value.map(({ metadata }) => metadata.name);
  const known =
    names.length > 0
      ? `The cluster has the ${names.length > 1 ? 'classes' : 'class'} ${listOf(names, 5)}.`
      : 'The cluster has no IngressClass, so it may have no ingress controller.';
  const advice = [
    editAdvice(
      read,
      context,
      item,
      'Install the controller, or set ingressClassName to a class that exists. That controller then publishes the hosts of this Ingress',
    ),
  ];
  const hasDefault = listed.value.some(
    ({ metadata }) => metadata.annotations?.['ingressclass.kubernetes.io/is-default-class'] === 'true',
  );
  if (name ? names.includes(name) : hasDefault) return undefined;
  if (!name)
    return about(item, 'ingress-no-address', {
      ...mayPass(read, context, createdAt(item)),
      summary: `${label(item)} has no address. It names no IngressClass, and the cluster has no default class.`,
      evidence: [known],
      advice,
    });
  return about(item, 'ingress-class-missing', {
    ...needsChange(read, context, createdAt(item)),
    groupKey: name,
    subject: referenceTo({ type: INGRESS_CLASSES, name }),
    summary: `ingressclass/${name} does not exist, and the Ingresses that use it have no address.`,
    evidence: [known],
    advice,
  });
}

/** Some controllers never publish an address. So an Ingress without one counts only if its controller reports an error. */
function refusedByController(read: Reader, context: Context, item: Item): Finding | undefined {
  const events = hasAddress(item)
    ? undefined
    : read.optional(() => eventsOf(read, scopeOf(context, item.metadata.namespace), item));
  if (events && !events.ok)
    return about(item, 'ingress-no-address', {
      notStuck: 'unknown',
      summary: `${label(item)} has no address, and its events cannot be read.`,
    });
  const event = events?.value.at(-1);
  if (event?.type !== 'Warning') return undefined;
  return about(item, 'ingress-no-address', {
    ...mayPass(read, context, createdAt(item)),
    groupKey: `${item.metadata.uid} error`,
    summary: `${label(item)} has no address, and its controller reports an error.`,
    evidence: [quoted(event.reason ?? '', event.message)],
    advice: [suggestDescribe({ context }, 'To see its events', item)],
  });
}

function missingBackends(read: Reader, context: Context, item: Item): Finding[] {
  const { namespace } = item.metadata;
  return backendsOf(read, context, item).flatMap(({ backend: { name, port }, found }) => {
    if (!found.ok) return [];
    const address = { type: SERVICES, namespace, name, uid: found.value?.metadata.uid };
    const { ports = [], type } = found.value?.spec ?? {};
    if (
      type === 'ExternalName' ||
      ports.some((each) => (port?.name ? each.name === port.name : each.port === port?.number))
    )
      return [];
    const names = (listedIn(read, SERVICES, scopeOf(context, namespace), namespace) ?? []).map(
      ({ metadata }) => metadata.name,
    );
    const near = nearName(name, names);
    const wanted = port?.name ?? port?.number ?? '';
    const others = near
      ? `Did you mean service/${near}?`
      : `The namespace has ${names.length > 0 ? `the Services ${listOf(names, 5)}` : 'no Service'}.`;
    return about(item, 'ingress-backend-missing', {
      ...needsChange(read, context, createdAt(item)),
      groupKey: `${label(address)} ${found.value ? wanted : ''}`,
      subject: referenceTo(address),
      summary: `${label(item)} sends traffic to ${found.value ? `port ${wanted} of service/${name}, which has no such port` : `service/${name}, which does not exist`}.`,
      evidence: [
        found.value
          ? `The Service has port ${listOf(ports.map((each) => `${each.port}${each.name ? ` (${each.name})` : ''}`))}.`
          : others,
      ],
      advice: [
        editAdvice(
          read,
          context,
          item,
          found.value ? "Correct the backend's port" : "Create the Service, or correct the backend's name",
        ),
      ],
    });
  });
}

function missingCertificates(read: Reader, context: Context, item: Item): Finding[] {
  const { namespace } = item.metadata;
  const names = unique(((item.object as Ingress).spec?.tls ?? []).flatMap(({ secretName }) => secretName || []));
  const listed =
    names.length > 0 ? read.tryList(SECRETS, { namespace: scopeOf(context, namespace), form: 'metadata' }) : undefined;
  if (listed && !listed.ok)
    return [
      about(item, 'ingress-secret-missing', {
        notStuck: 'unknown',
        summary: 'The Secrets for TLS were not checked, because Secrets cannot be listed.',
      }),
    ];
  return names.flatMap((name) => {
    const address = { type: SECRETS, namespace, name };
    const found = findListed(read, address, scopeOf(context, namespace), 'metadata');
    if (!found.ok || found.value) return [];
    return about(item, 'ingress-secret-missing', {
      ...mayPass(read, context, createdAt(item), dependsOnIssuer(item) ? USUAL_ISSUING : 0),
      groupKey: label(address),
      subject: referenceTo(address),
      summary: `${label(item)} names secret/${name} for TLS, but that Secret does not exist.`,
      evidence: ['A controller then serves its default certificate, or refuses HTTPS.'],
      advice: [
        { text: 'Create the Secret. If an operator such as cert-manager should create it, check that operator.' },
      ],
    });
  });
}

const dependsOnIssuer = ({ metadata }: Item): boolean =>
  Object.keys(metadata.annotations ?? {}).some((key) => /issuer|acme/.test(key));

/** Explains Ingresses, and leads the engine to the Services behind them. */
export const ingressAnalyzer: Analyzer = {
  kinds: [INGRESSES],
  status: (item) => ({ state: 'InProgress', note: hasAddress(item) ? '' : 'no address' }),
  waitsFor: (read, context, { item }) =>
    edgesTo(
      'served-by',
      backendsOf(read, context, item).flatMap(({ found }) =>
        found.ok && found.value ? wholeItem(SERVICES, found.value) : [],
      ),
    ),
  rules: [missingClass, refusedByController, missingBackends, missingCertificates].map(forEachItem),
  describe: (_read, _context, item) =>
    hasAddress(item)
      ? `${label(item)} is not stuck. It has an address, and its Services exist.`
      : `${label(item)} has no address, and no error was found. Some controllers publish no address, so it is not known whether one serves it.`,
  area: 'network',
  scan: (read, _context, namespace) => listItems(read, INGRESSES, namespace),
};
