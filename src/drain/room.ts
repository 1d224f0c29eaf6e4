// Estimates whether another node can take a pod. Only the scheduler can be sure, and an autoscaler may add a node.
import type { Volume } from '../impact/volumes.ts';
import { CLAIMS, VOLUMES } from '../k8s/builtin-types.ts';
import { selects } from '../k8s/labels.ts';
import { nodeProblemOf } from '../k8s/nodes.ts';
import { isSelected, meetsAny, untoleratedTaints } from '../k8s/placement.ts';
import { claimsOf, isLive, type Claim, type Node, type Pod } from '../k8s/pods.ts';
import { hostPortsOf } from '../k8s/ports.ts';
import { allocatable, requestedResources, requestOf } from '../k8s/quantity.ts';
import { nodesOf, podsByNode } from '../snapshot/lookups.ts';
import { count, listOf } from '../text/words.ts';
import { findIfReadable, type PodContext } from '../workloads/context.ts';
import { isDraining } from './nodes.ts';

type Term = NonNullable<
  NonNullable<
    NonNullable<NonNullable<Pod['spec']>['affinity']>['podAffinity']
  >['requiredDuringSchedulingIgnoredDuringExecution']
>[number];

interface Placed {
  readonly pod: Pod;
  readonly node: Node;
}

const termsIn = ({ spec }: Pod, kind: 'podAffinity' | 'podAntiAffinity'): Term[] =>
  spec?.affinity?.[kind]?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

/** Whether a term of `owner` is about `other`. A namespaceSelector counts as selecting every namespace. */
const isAbout = (term: Term, owner: Pod, other: Pod): boolean =>
  term.labelSelector !== undefined &&
  selects(term.labelSelector, other.metadata.labels) &&
  (term.namespaceSelector !== undefined ||
    (term.namespaces?.length ? term.namespaces : [owner.metadata.namespace]).includes(other.metadata.namespace));

const domainIn = ({ topologyKey }: Term, { metadata }: Node): string | undefined =>
  metadata.labels?.[topologyKey] === undefined ? undefined : `${topologyKey}=${metadata.labels[topologyKey]}`;

/** The claims of a pod with their volumes. A claim or a volume that cannot be read is left out. */
export function volumesOfPod(ctx: PodContext, pod: Pod): { claim: Claim; volume?: Volume }[] {
  return ctx.read.flatMap(claimsOf(pod), (name) => {
    const claim = findIfReadable<Claim>(ctx, CLAIMS, name, pod.metadata.namespace);
    const bound = claim?.spec?.volumeName;
    return claim ? [{ claim, volume: bound ? findIfReadable<Volume>(ctx, VOLUMES, bound) : undefined }] : [];
  });
}

/** The free room on the other nodes. Each pod that fits takes its share, so that two pods do not count on the same room. */
export class Room {
  private readonly ctx: PodContext;
  private readonly source: string;
  private readonly others: readonly Node[];
  private readonly running: { all: readonly Placed[]; exclusive: readonly Placed[] };
  private readonly added: Placed[] = [];

  constructor(ctx: PodContext, source: string) {
    const { read } = ctx;
    const [nodes, byNode] = read.all(
      () => nodesOf(read),
      () => podsByNode(read),
    );
    this.ctx = ctx;
    this.source = source;
    this.others = [...(nodes?.values() ?? [])].filter(({ metadata }) => metadata.name !== source);
    this.running = read.once('placed pods', () => {
      const all = [...(nodes ?? [])].flatMap(([name, node]) =>
        (byNode?.get(name) ?? []).filter(isLive).map((pod) => ({ pod, node })),
      );
      return { all, exclusive: all.filter(({ pod }) => termsIn(pod, 'podAntiAffinity').length > 0) };
    });
  }

  /** Reserves room for the pod that replaces `pod`, or says why there is none. `isBeside`: the old pod still runs then. */
  place(pod: Pod, isBeside: boolean): string | undefined {
    if (this.others.length === 0)
      return nodesOf(this.ctx.read) ? 'the cluster has no other node' : 'the other nodes could not be read';
    const volumes = volumesOfPod(this.ctx, pod).flatMap(({ volume }) => volume ?? []);
    const allows = this.affinityOf(pod, isBeside);
    const reasons: string[] = [];
    for (const node of this.others) {
      const reason =
        this.whyNot(pod, node, volumes) ?? (allows(node) ? undefined : 'excluded by pod affinity or anti-affinity');
      if (reason === undefined) return void this.added.push({ pod, node });
      reasons.push(reason);
    }
    const counts = [...Map.groupBy(reasons, String)].map(
      ([reason, same]) => `${count(same.length, 'node is', 'nodes are')} ${reason}`,
    );
    return listOf(counts);
  }

  private whyNot(pod: Pod, node: Node, volumes: readonly Volume[]): string | undefined {
    if (nodeProblemOf(node)) return 'not ready';
    if (isDraining(node)) return 'cordoned or being removed';
    if (!isSelected(pod, node)) return 'excluded by its node selector or node affinity';
    if (untoleratedTaints(pod, node).length > 0) return 'tainted';
    const isReachable = ({ spec }: Volume): boolean =>
      !spec?.nodeAffinity?.required || meetsAny(spec.nodeAffinity.required.nodeSelectorTerms, node);
    if (!volumes.every(isReachable)) return 'unable to mount its volume';
    const there = [
      ...(podsByNode(this.ctx.read)?.get(node.metadata.name) ?? []),
      ...this.added.flatMap((each) => (each.node === node ? each.pod : [])),
    ];
    const ports = hostPortsOf(pod);
    if (ports.length > 0 && there.flatMap(hostPortsOf).some((port) => ports.includes(port)))
      return 'already using its host port';
    const lacking = ['pods', ...requestedResources(pod)].find(
      (resource) =>
        requestOf(pod, resource) > 0 &&
        [pod, ...there].reduce((sum, each) => sum + requestOf(each, resource), 0) > allocatable(node, resource) + 1e-9,
    );
    return lacking && `short of ${lacking === 'pods' ? 'pod slots' : lacking}`;
  }

  private affinityOf(pod: Pod, isBeside: boolean): (node: Node) => boolean {
    const among = (some: readonly Placed[]): Placed[] => [
      ...some.filter(({ node }) => isBeside || node.metadata.name !== this.source),
      ...this.added,
    ];
    const domainsOf = (term: Term): Set<string | undefined> =>
      new Set(
        among(this.running.all).flatMap((each) =>
          isAbout(term, pod, each.pod) ? (domainIn(term, each.node) ?? []) : [],
        ),
      );
    const forbidden = [
      ...termsIn(pod, 'podAntiAffinity').map((term) => ({ term, domains: domainsOf(term) })),
      ...among(this.running.exclusive).flatMap((each) =>
        termsIn(each.pod, 'podAntiAffinity')
          .filter((term) => isAbout(term, each.pod, pod))
          .map((term) => ({ term, domains: new Set([domainIn(term, each.node) ?? '']) })),
      ),
    ];
    // The first pod of a group that wants to be together may go anywhere.
    const required = termsIn(pod, 'podAffinity')
      .map((term) => ({ term, domains: domainsOf(term) }))
      .filter(({ term, domains }) => domains.size > 0 || !isAbout(term, pod, pod));
    return (node) =>
      !forbidden.some(({ term, domains }) => domains.has(domainIn(term, node))) &&
      required.every(({ term, domains }) => domains.has(domainIn(term, node)));
  }
}
