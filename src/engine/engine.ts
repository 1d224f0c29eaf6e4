import { checkSteps } from '../admission/check-steps.ts';
import { allWebhooks } from '../admission/webhooks.ts';
import { traitsOf } from '../findings/codes.ts';
import type { Context } from '../findings/context.ts';
import { gather, type Diagnosis } from '../findings/diagnosis.ts';
import type { CheckedFinding, Finding } from '../findings/finding.ts';
import { noticesFor } from '../findings/not-stuck.ts';
import { observed, runRule } from '../findings/rule.ts';
import { fromLive, fromObjects, itemsOf, type Graph, type GraphNode, type Start } from '../graph/graph.ts';
import { walk } from '../graph/walk.ts';
import { uidsOf } from '../k8s/builtin-types.ts';
import { isTerminating, stuckAt } from '../k8s/objects.ts';
import { addressOf, keyOfItem, sameType, uniqueItems, type Address, type Item } from '../k8s/resource.ts';
import { withCascade } from '../plan/cascade-gate.ts';
import { withChosenFix } from '../plan/chosen-fix.ts';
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
    const selected = this.analyzers.filter(({ area }) => area && context.areas?.includes(area));
    const items = read.flatMap(selected, ({ scan }) => scan?.(read, context, namespace) ?? []);
    return this.analyze(read, context, fromLive(uniqueItems(items.filter((item) => !isTerminating(item)))));
  }

  /** The analyzer for the live objects of a type. */
  analyzerFor({ type }: Item | Address): Analyzer | undefined {
    return (
      this.analyzers.find(({ kinds }) => typeof kinds !== 'string' && kinds.some((kind) => sameType(kind, type))) ??
      this.analyzers.find(({ kinds }) => kinds === 'other')
    );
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
    const [{ findings, deeper, notStuck }, notices] = read.all(
      () => {
        const found = this.findIn(read, context, graph, given, []);
        const gated = read
          .each(found.findings, (finding) => withCascade(read, context, graph, finding))
          .map((finding) => (finding.forcedSteps ? gate(context, targetOf(graph, finding), finding) : finding));
        const checked = checkSteps(read, context, graph, gated, deletion?.dryRuns);
        const refusals = this.follow(read, context, graph, checked.refusals, []);
        return {
          ...found,
          findings: [...refusals.findings, ...checked.findings],
          deeper: [...found.deeper, ...refusals.deeper],
        };
      },
      () => deletion?.notices?.(read, context, graph) ?? [],
      // The dry runs need this list, and asking now saves a round trip.
      () => deletion && graph.nodes.length > 0 && allWebhooks(read),
    );
    if (graph.of !== 'live')
      return gather([{ notices }, this.conclude(read, context, graph, graph.nodes[0], findings, deeper)]);
    const [own, below] = [findings, deeper].map((some) => Map.groupBy(some, ({ chain }) => chain[0]?.object.uid));
    const targets = graph.nodes.filter(({ holdsUp }) => !holdsUp);
    const results = read.each(targets, (node) => {
      const { uid } = node.item.metadata;
      const single = { ...graph, target: addressOf(node.item) };
      return this.conclude(read, context, single, node, own?.get(uid) ?? [], below?.get(uid) ?? []);
    });
    return gather([...results, { notices: noticesFor(read, context, notStuck) }]);
  }

  private analyzerOf({ of }: Pick<Graph, 'of'>, object: Item | Address): Analyzer | undefined {
    return of === 'live' ? this.analyzerFor(object) : this.analyzers.find(({ kinds }) => kinds === 'terminating');
  }

  private isNotCurrent(item: Item): boolean {
    return this.analyzerFor(item)?.status(item).state !== 'Current';
  }

  /** Runs each analyzer's rules on its nodes, and follows what they find. */
  private findIn(
    read: Reader,
    context: Context,
    graph: Graph,
    given: readonly CheckedFinding[],
    visited: readonly string[],
  ): Linked & { readonly notStuck: readonly Finding[] } {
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
      withChosenFix(
        context,
        each.affected.some(({ metadata }) => readOnly.has(metadata.uid)) ? withoutSteps(each) : each,
      ),
    );
    const { stuck = [], notStuck = [] } = Object.groupBy(limited, (each) => (each.notStuck ? 'notStuck' : 'stuck'));
    const { findings, deeper } = this.follow(read, context, graph, stuck, visited);
    const { cause = [], notice = [] } = Object.groupBy(findings, ({ withoutRoot = 'cause', roots }) =>
      roots ? 'cause' : withoutRoot,
    );
    const harmless = notice.map((each): Finding => ({ ...each, notStuck: 'harmless' }));
    return { findings: cause, deeper, notStuck: [...notStuck, ...harmless] };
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
    const isNew = (item: Item): boolean => !visited.includes(keyOfItem(item));
    const namedBy = (some: readonly Finding[]): Item[] =>
      uniqueBy(
        some.flatMap(({ because = [] }) => because),
        keyOfItem,
      ).filter(isNew);
    // A live object can also wait for a deletion that is stuck.
    const deleted = namedBy(graph.of === 'live' ? findings.filter(({ isSymptom }) => !isSymptom) : []).filter(
      (item) => read.now >= (stuckAt(item, context.options.stuckAfter) ?? Infinity),
    );
    const linked = namedBy(findings).filter((item) => !deleted.includes(item) && this.isNotCurrent(item));
    if (linked.length + deleted.length === 0) return { findings: chained, deeper: [] };
    // A deeper cause counts at any age, because something already waits for it.
    const options = { ...context.options, stuckAfter: 0, fix: undefined };
    const selection = { pods: undefined, areas: undefined, named: undefined };
    const inner: Context = { ...context, ...selection, options, mode: 'scan', isRecheck: false, isDeeper: true };
    const seen = [...visited, ...[...linked, ...deleted].map(keyOfItem)];
    const below = read.flatMap(
      [fromLive(linked), ...deleted.map((item) => fromObjects(addressOf(item), [item]))],
      (start) => {
        const found = this.findIn(read, inner, this.graphOf(read, inner, start), [], seen);
        return [...found.findings, ...found.deeper];
      },
    );
    return link(chained, below);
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
    const dated = graph.since > 0 ? found.map((each) => ({ since: graph.since, ...each })) : found;
    const kept = holdBack(context, graph, mergeFindings(dated));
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
    const onlyExplains = context.named !== undefined && !context.options.fix;
    const finalSteps = isStopped || onlyExplains ? [] : result.finalSteps.filter((step) => isAllowed(context, step));
    return { results: [{ ...result, target: graph.target, findings, deeper, finalSteps }], notices };
  }
}

/** The target to name in a suggested command. */
function targetOf(graph: Graph, { chain: [first] }: CheckedFinding): Address {
  const root =
    graph.of === 'live' ? graph.nodes.find(({ item }) => item.metadata.uid === first?.object.uid) : undefined;
  return root ? addressOf(root.item) : graph.target;
}
