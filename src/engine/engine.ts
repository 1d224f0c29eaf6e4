import { checkSteps } from '../admission/check-steps.ts';
import { allWebhooks } from '../admission/webhooks.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context } from '../findings/context.ts';
import { gather, type Diagnosis } from '../findings/diagnosis.ts';
import type { CheckedFinding, Finding } from '../findings/finding.ts';
import { observed, runRule } from '../findings/rule.ts';
import { fromLive, itemsOf, type Graph, type GraphNode, type Start } from '../graph/graph.ts';
import { walk } from '../graph/walk.ts';
import { uidsOf } from '../k8s/builtin-types.ts';
import { addressOf, keyOfItem, sameType, type Address, type Item } from '../k8s/resource.ts';
import { withCascade } from '../plan/cascade-gate.ts';
import { gate, holdBack, isAllowed } from '../plan/gate.ts';
import type { Reader } from '../snapshot/reader.ts';
import { uniqueBy } from '../text/words.ts';
import type { Analyzer } from './analyzer.ts';
import { mergeFindings } from './group.ts';
import { link, withChains, withoutSteps, type Linked } from './link.ts';

/** Walks from targets to what they wait for, runs the rules, follows `because`, and checks every step. */
export class Engine {
  private readonly analyzers: readonly Analyzer[];

  constructor(analyzers: readonly Analyzer[]) {
    this.analyzers = analyzers;
  }

  /** The live objects that any analyzer wants a scan to look at. */
  scan(read: Reader, context: Context, namespace: string | undefined): Diagnosis {
    const items = read.flatMap(this.analyzers, ({ scan }) => scan?.(read, context, namespace) ?? []);
    return this.analyze(read, context, fromLive(items));
  }

  graphOf(read: Reader, context: Context, start: Start): Graph {
    return walk(read, start, (node) =>
      (this.analyzerOf(start, node.item)?.waitsFor?.(read, context, node) ?? []).map((edges) =>
        start.of === 'live' ? { ...edges, items: edges.items.filter((item) => this.isNotCurrent(item)) } : edges,
      ),
    );
  }

  /** `given`: findings from outside the analyzers, whose steps are checked together with theirs. */
  analyze(read: Reader, context: Context, from: Start | Graph, given: readonly CheckedFinding[] = []): Diagnosis {
    const graph = 'nodes' in from ? from : this.graphOf(read, context, from);
    const deletion = graph.of === 'live' ? undefined : this.analyzerOf(graph, graph.target);
    const [{ findings, deeper }, notices] = read.all(
      () => {
        const found = this.findIn(read, context, graph, given, []);
        const gated = read
          .each(found.findings, (finding) => withCascade(read, context, graph, finding))
          .map((finding) => (finding.forcedSteps ? gate(context, targetOf(graph, finding), finding) : finding));
        const checked = checkSteps(read, context, graph, gated, deletion?.dryRuns);
        const refusals = this.follow(read, context, graph, checked.refusals, []);
        return { findings: [...refusals.findings, ...checked.findings], deeper: [...found.deeper, ...refusals.deeper] };
      },
      () => deletion?.notices?.(read, context, graph) ?? [],
      // The dry runs need this list, and asking now saves a round trip.
      () => deletion && graph.nodes.length > 0 && allWebhooks(read),
    );
    if (graph.of !== 'live')
      return gather([{ notices }, this.conclude(read, context, graph, graph.nodes[0], findings, deeper)]);
    const [own, below] = [findings, deeper].map((some) => Map.groupBy(some, ({ chain }) => chain[0]?.object.uid));
    const targets = graph.nodes.filter(({ holdsUp }) => !holdsUp);
    return gather(
      read.each(targets, (node) => {
        const { uid } = node.item.metadata;
        const single = { ...graph, target: addressOf(node.item) };
        return this.conclude(read, context, single, node, own?.get(uid) ?? [], below?.get(uid) ?? []);
      }),
    );
  }

  private analyzerOf({ of }: Pick<Graph, 'of'>, { type }: Item | Address): Analyzer | undefined {
    return this.analyzers.find(({ kinds }) =>
      of === 'live' ? kinds !== 'terminating' && kinds.some((kind) => sameType(kind, type)) : kinds === 'terminating',
    );
  }

  private isNotCurrent(item: Item): boolean {
    return this.analyzerOf({ of: 'live' }, item)?.status(item).state !== 'Current';
  }

  /** Runs each analyzer's rules on its nodes, and follows what they find. */
  private findIn(
    read: Reader,
    context: Context,
    graph: Graph,
    given: readonly CheckedFinding[],
    visited: readonly string[],
  ): Linked {
    const batches = Map.groupBy(graph.nodes, ({ item }) => this.analyzerOf(graph, item));
    const active = this.analyzers.filter(
      (each) => batches.has(each) || (graph.of !== 'live' && each.kinds === 'terminating'),
    );
    const found = read.flatMap(active, (analyzer) => {
      const nodes = batches.get(analyzer) ?? [];
      const precheck = (): readonly Finding[] => analyzer.precheck?.(read, context, graph, nodes) ?? [];
      const [first, rest] = read.all(
        () => runRule(read, precheck),
        // Each rule also depends on the reads of the precheck.
        () =>
          read.flatMap(analyzer.rules, (rule) =>
            runRule(read, () => read.all(precheck, () => rule(read, context, graph, nodes))[1]),
          ),
      );
      return first.length > 0 ? first : [...rest, ...(analyzer.kinds === 'terminating' ? given : [])];
    });
    const readOnly = uidsOf(itemsOf(graph.nodes.filter(({ isReadOnly }) => isReadOnly)));
    const limited = found.map((each) =>
      each.affected.some(({ metadata }) => readOnly.has(metadata.uid)) ? withoutSteps(each) : each,
    );
    return this.follow(read, context, graph, limited, visited);
  }

  /** Gives each finding its chain, and analyzes the objects that it names in `because`. */
  private follow(
    read: Reader,
    context: Context,
    graph: Graph,
    findings: readonly CheckedFinding[],
    visited: readonly string[],
  ): Linked {
    const chained = withChains(graph, findings, (item) => this.analyzerOf(graph, item)?.status(item).note);
    const named = findings.flatMap(({ because = [] }) => because);
    const linked = uniqueBy(named, keyOfItem).filter(
      (item) => !visited.includes(keyOfItem(item)) && this.isNotCurrent(item),
    );
    if (linked.length === 0) return { findings: chained, deeper: [] };
    // A deeper cause counts at any age, because something already waits for it.
    const options = { ...context.options, stuckAfter: 0 };
    const inner: Context = { ...context, options, mode: 'scan', pods: undefined, isRecheck: false };
    const seen = [...visited, ...linked.map(keyOfItem)];
    const below = this.findIn(read, inner, this.graphOf(read, inner, fromLive(linked)), [], seen);
    return link(chained, [...below.findings, ...below.deeper]);
  }

  private conclude(
    read: Reader,
    context: Context,
    graph: Graph,
    node: GraphNode | undefined,
    found: readonly CheckedFinding[],
    deeper: readonly CheckedFinding[],
  ): Partial<Diagnosis> {
    const analyzer = this.analyzerOf(graph, graph.target);
    const kept = holdBack(context, graph, mergeFindings(found));
    const fallback = (analyzer?.fallback?.(read, context, graph, kept, node) ?? []).map(observed);
    const findings = [
      ...kept,
      ...withChains(node && graph.of === 'live' ? { ...graph, nodes: [node] } : graph, fallback, () => undefined),
    ];
    if (graph.of === 'live' && findings.length === 0) return {};
    const { notices, ...result } = analyzer?.conclude?.(read, context, graph, findings, node) ?? {
      finalSteps: [],
      fingerprint: '',
    };
    const isStopped = findings.some((each) => each.state === 'blocked' && traitsOf(each).stopsAllSteps);
    const finalSteps = isStopped ? [] : result.finalSteps.filter((step) => isAllowed(context, step));
    return { results: [{ ...result, target: graph.target, findings, deeper, finalSteps }], notices };
  }
}

/** The target to name in a suggested command. */
function targetOf(graph: Graph, { chain: [first] }: CheckedFinding): Address {
  const root =
    graph.of === 'live' ? graph.nodes.find(({ item }) => item.metadata.uid === first?.object.uid) : undefined;
  return root ? addressOf(root.item) : graph.target;
}
