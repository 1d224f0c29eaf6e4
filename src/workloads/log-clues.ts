// Checks the Services and the permissions that a log line names. The sentences hold names, and never the line itself.
import type { V1Service } from '@kubernetes/client-node';
import { isAllowed } from '../controllers/rights.ts';
import { scopeOf, type Context } from '../findings/context.ts';
import { NAMESPACES, PODS, SERVICES } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import type { Stored } from '../k8s/objects.ts';
import { isServing, type Pod } from '../k8s/pods.ts';
import { label, typeName } from '../k8s/resource.ts';
import type { Reader } from '../snapshot/reader.ts';
import { nearName } from '../text/near-name.ts';
import { listOf, unique, uniqueBy } from '../text/words.ts';

const MOST_CLUES = 2;
const HOST = String.raw`([a-z][a-z0-9-]*(?:\.[a-z0-9-]+)*)`;
const ABOUT_CONNECTION =
  /connect|dial|lookup|resolv|waiting|wait for|reach|refused|timed? ?out|address|host|ENOTFOUND|EAI_AGAIN|NXDOMAIN/i;
const HOST_PATTERNS = [
  String.raw`(?:lookup|bad address|resolve host:?|resolve|ENOTFOUND|EAI_AGAIN|UnknownHostException:|host name|can't find|upstream) ["']?${HOST}(?::(\d{2,5}))?(?=["',:]| on |\.?$)`,
  String.raw`:\/\/(?:[^\s/@]*@)?${HOST}(?::(\d{2,5}))?(?![\w.-])`,
  String.raw`(?:\b(?:for|to|at|on|tcp|host|server|database|reach)[:= ] ?["']?|["'])${HOST}:(\d{2,5})\b`,
].map((pattern) => new RegExp(pattern, 'g'));
const REFUSAL =
  /User \W{0,2}system:serviceaccount:([\w-]+):([\w.-]+)\W{0,2} cannot (\w+) resource \W{0,2}([\w./-]+)\W{0,2} in API group \\?"([\w.-]*)\\?"(?: in the namespace \\?"([\w-]+))?/;

function serviceClue(read: Reader, context: Context, pod: Pod, host: string, port: string | undefined): string[] {
  // Only NAME, NAME.NAMESPACE.svc and longer forms of that are surely names of Services.
  const [, name, given] = /^([^.]+)(?:\.([^.]+)\.svc(?:\..*)?)?$/.exec(host) ?? /^([^.]+)\.([^.]+)$/.exec(host) ?? [];
  const isShort = given !== undefined && !host.includes('.svc');
  const isLocal = [
    'localhost',
    pod.metadata.name,
    ...(pod.spec?.hostAliases ?? []).flatMap(({ hostnames = [] }) => hostnames),
  ].includes(host);
  if (!name || isLocal || (isShort && !read.ifReadable({ type: NAMESPACES, name: given }))) return [];
  const namespace = given ?? pod.metadata.namespace;
  const listed = read.tryList<Stored<V1Service>>(SERVICES, { namespace: scopeOf(context, namespace) });
  if (!listed.ok) return [];
  const services = listed.value.filter(({ metadata }) => metadata.namespace === namespace);
  const service = services.find(({ metadata }) => metadata.name === name);
  const subject = label({ type: SERVICES, namespace, name });
  if (!service) {
    const elsewhere = read.tryList(SERVICES, { form: 'metadata', fields: `metadata.name=${name}` });
    const [namesake] = elsewhere.ok ? elsewhere.value : [];
    const near = nearName(
      name,
      services.map(({ metadata }) => metadata.name),
    );
    const hint = namesake
      ? ` There is a Service of that name in ${namesake.metadata.namespace ?? ''}.`
      : near
        ? ` There is a service/${near}.`
        : '';
    return [`The log names the host ${host}, but ${subject} does not exist.${hint}`];
  }
  const { dnsPolicy = 'ClusterFirst', hostNetwork, dnsConfig } = pod.spec ?? {};
  if (dnsPolicy === 'Default' || (dnsPolicy === 'ClusterFirst' && hostNetwork) || (dnsPolicy === 'None' && dnsConfig))
    return [
      `The log names ${subject}, which exists. With dnsPolicy ${dnsPolicy}${hostNetwork ? ' and hostNetwork' : ''}, the pod may not use the cluster's DNS.`,
    ];
  const { ports = [], clusterIP, selector } = service.spec ?? {};
  if (port && clusterIP !== 'None' && ports.length > 0 && !ports.some((each) => String(each.port) === port))
    return [
      `The log names port ${port} of ${subject}, but that Service has only port ${listOf(ports.map((each) => String(each.port)))}.`,
    ];
  const pods = read.tryList<Pod>(PODS, { namespace: scopeOf(context, namespace) });
  const isBackend = (each: Pod): boolean =>
    each.metadata.namespace === namespace &&
    isServing(each) &&
    selects({ matchLabels: selector }, each.metadata.labels);
  return selector && pods.ok && !pods.value.some(isBackend)
    ? [`The log names ${subject}, which has no ready endpoints.`]
    : [];
}

function rightClue(read: Reader, line: string): string[] {
  const [, home = '', account, verb = '', resource = '', group = '', namespace] = REFUSAL.exec(line) ?? [];
  if (!account) return [];
  const [plural = '', subresource] = resource.split('/');
  const asked = { verb, group, resource: plural, subresource, namespace };
  const allowed = isAllowed(read, { namespace: home, serviceAccount: account }, asked);
  const right = `${verb} ${typeName({ group, plural: resource })} ${namespace ? `in ${namespace}` : 'in the whole cluster'}`;
  const who = `serviceaccount/${account} in ${home}`;
  if (allowed) return [`The log says that ${who} may not ${right}, but it has that permission now.`];
  return [
    `${allowed === false ? 'As the log says,' : 'The log says that'} ${who} may not ${right}. It needs a role and a binding that allow this.`,
  ];
}

export function cluesIn(read: Reader, context: Context, pod: Pod, lines: readonly string[]): string[] {
  const matches = lines
    .filter((line) => ABOUT_CONNECTION.test(line))
    .flatMap((line) => HOST_PATTERNS.flatMap((pattern) => [...line.matchAll(pattern)]));
  const hosts = uniqueBy(
    matches.toSorted((a, b) => Number(!a[2]) - Number(!b[2])),
    ([, host]) => host,
  ).slice(0, MOST_CLUES);
  const clues = read.all(
    () => read.flatMap(hosts, ([, host = '', port]) => serviceClue(read, context, pod, host, port)),
    () => read.flatMap(lines, (line) => rightClue(read, line)),
  );
  return unique(clues.flat());
}
