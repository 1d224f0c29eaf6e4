/** The controller that adds and removes a finalizer. */
export interface Owner {
  /** The name to use in the middle of a sentence. */
  readonly name: string;
  /** Phrases in the name, app label or image of its workload. Empty if many controllers use the same finalizer. */
  readonly workloads: readonly string[];
  readonly leases?: readonly string[];
  /** When the controller can run without a workload in the cluster. */
  readonly runsExternally?: 'always' | 'on-a-cloud' | 'with-rancher-agent';
  /** The controller is part of Kubernetes. The plugin fixes the cause, and Kubernetes then removes the finalizer. */
  readonly builtIn?: boolean;
}

/** What is known about a finalizer. Each text is made of full sentences, because it is also printed alone. */
export interface CatalogueEntry {
  readonly owner: Owner;
  /** The names of the finalizer. `*` matches any text. */
  readonly match: readonly string[];
  /** Limits the entry to these kinds, if the same finalizer means something else on other kinds. */
  readonly kinds?: readonly string[];
  /** What happens if the finalizer is removed and the cleanup never runs. */
  readonly leaves: string;
  /** What the cleanup deletes when it runs. */
  readonly destroys: string;
  /** What the user can do in place of removing the finalizer. */
  readonly properFix: string;
  /** Removing the finalizer can do damage even if its controller is gone, so it needs --force. */
  readonly forced?: boolean;
}

export const NOTHING = 'The cleanup deletes nothing.';

type Facts = Pick<CatalogueEntry, 'kinds' | 'leaves' | 'properFix' | 'forced'> & { readonly destroys?: string };

/** Leave `destroys` out if the cleanup deletes nothing. */
export function entry(owner: Owner, match: readonly string[], facts: Facts): CatalogueEntry {
  return { owner, match, destroys: NOTHING, ...facts };
}
