// Starts the reads that a diagnosis will almost surely need, so that they do not wait for an earlier round.
import { expectSearch } from '../controllers/search-index.ts';
import type { Context } from '../findings/context.ts';
import { remainingFinalizers, type Namespace } from '../graph/graph.ts';
import { MANY_NAMESPACES } from '../impact/cascade.ts';
import { EVENTS, isWorkload, MUTATING_WEBHOOKS, PODS, POLICIES, VALIDATING_WEBHOOKS } from '../k8s/builtin-types.ts';
import { CONTROLLER_MANAGER } from '../k8s/leases.ts';
import type { Address } from '../k8s/resource.ts';
import { narrowTypes, typesIn } from '../snapshot/inventory.ts';
import type { Reader } from '../snapshot/reader.ts';
import { WORKLOAD_KINDS } from '../workloads/workload-index.ts';

/** The finalizers of Kubernetes itself have no domain, or this one. */
const OF_KUBERNETES = /^[^.]*$|(^|\.)kubernetes\.io\//;

function expectWebhooks(read: Reader): void {
  for (const type of [MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS]) read.expectList(type);
}

/** The status of a namespace names the finalizers that remain, before its content has been listed. */
const waitsForController = (namespace: Namespace): boolean =>
  remainingFinalizers(namespace).some((name) => !OF_KUBERNETES.test(name));

export function expectForNamespace(read: Reader, { mode }: Context, namespace: Namespace): void {
  if (!waitsForController(namespace)) return;
  read.expectList(EVENTS, { namespace: namespace.metadata.name });
  read.once('expected for namespaces', () => {
    read.expectObject(CONTROLLER_MANAGER);
    expectSearch(read);
    expectWebhooks(read);
    if (mode !== 'scan') for (const type of narrowTypes(read)) read.expectList(type, { form: 'metadata' });
  });
}

/** To find what a plan deletes in many namespaces, it lists the whole cluster. Those lists also show each namespace. */
export function expectForNamespaces(read: Reader, namespaces: readonly Namespace[]): void {
  if (namespaces.length > MANY_NAMESPACES && namespaces.some(waitsForController))
    for (const type of typesIn(read, undefined)) read.expectList(type, { form: 'metadata' });
}

export function expectForWorkload(read: Reader, address: Address): void {
  if (!isWorkload(address)) return;
  read.expectObject(address);
  for (const type of [PODS, ...WORKLOAD_KINDS]) read.expectList(type, { namespace: address.namespace });
  read.expectList(POLICIES, { form: 'metadata' });
  expectWebhooks(read);
}
