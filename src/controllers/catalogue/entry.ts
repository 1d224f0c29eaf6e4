export interface Owner {
  /** As a sentence would name it. */
  readonly name: string;
  /** Phrases that its workload's name, app label or image contains. Empty when the finalizer does not tell. */
  readonly workloads: readonly string[];
  readonly leases?: readonly string[];
  /** Where it runs outside the cluster's own workloads. */
  readonly outOfSight?: 'always' | 'on-a-cloud' | 'with-rancher-agent';
  /** Part of Kubernetes: the cause is fixed, and the finalizer is left to it. */
  readonly builtIn?: boolean;
}

export interface Entry {
  /** Finalizers, in which `*` stands for any text. */
  readonly match: readonly string[];
  /** Set where one string means different things on different kinds. */
  readonly kinds?: readonly string[];
  readonly owner: Owner;
  /** What removing the finalizer by hand leaves behind. */
  readonly leaves: string;
  /** What its clean-up destroys when it does run. */
  readonly destroys: string;
  readonly wayOut: string;
  /** Removing it does harm of its own, even with its owner gone. */
  readonly forced?: boolean;
}

export const NOTHING = 'Nothing.';
