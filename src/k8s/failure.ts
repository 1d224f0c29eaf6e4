/** Why the server did not answer a request. Code 0 means that no reply came at all. */
export interface Failure {
  readonly code: number;
  readonly message: string;
  /** The resource type that a 404 is about. A PATCH in a missing namespace is a 404 about `namespaces`. */
  readonly about?: string;
  /** The name of the object that the error is about. */
  readonly name?: string;
  /** Whether the server named fields or policies, which a failed JSON patch `test` never does. */
  readonly detailed?: boolean;
  /** The reply was not a Kubernetes Status, so it may come from a proxy or a load balancer. */
  readonly foreign?: boolean;
  /** A 404 that names no object. From Kubernetes 1.38, the API server answers like this for any unknown path. */
  readonly namesNothing?: boolean;
  /** Only from a dump that does not hold the whole answer: the objects that it does hold. More of them may exist. */
  readonly collected?: readonly unknown[];
}

export const NOT_COLLECTED = 'not in the dump';

export const isUncollected = ({ collected }: Failure): boolean => collected !== undefined;

/** Whether a read has failed only because a dump does not hold the whole answer. */
export const isIncomplete = (result: Result<unknown>): boolean => !result.ok && isUncollected(result.failure);

/** The objects of a list, or the part of them that is in a dump. An object that is not among them may still exist. */
export const visibleIn = <T>(listed: Result<readonly T[]>): readonly T[] =>
  listed.ok ? listed.value : ((listed.failure.collected ?? []) as readonly T[]);

/** The failure of a list, unless it only says that a dump is incomplete. */
export const liveFailureOf = (listed: Result<unknown>): Failure | undefined =>
  listed.ok || isIncomplete(listed) ? undefined : listed.failure;

/** The API server itself says that there is no such object. A 404 from a proxy or for an unknown path proves nothing. */
export const isNotFound = (failure: Failure): boolean =>
  failure.code === 404 && !failure.foreign && !failure.namesNothing && !isUnserved(failure);

/** How the API server answers for a type that it no longer serves. */
export const isUnserved = ({ code, message }: Failure): boolean =>
  code === 404 && /404 page not found$|could not find the requested resource/.test(message);

/** Refused by RBAC. Admission can also answer 403, with another message. */
export const isForbidden = ({ code, message }: Failure): boolean =>
  code === 403 && !isDenial({ code, message }) && !message.includes('failed calling webhook');

/** Kubernetes reports a webhook's plain HTTP 403 as a failed call. We count it as a denial, since it answered. */
export const isDenial = ({ message }: Failure): boolean =>
  /denied (the )?request|failed to call webhook: (?!an error on the server)[^",]{0,200}\bforbidden\b/i.test(message);

/** The name in a refusal: of a webhook, or of an admission policy. */
export function deniedBy(message: string): { webhook?: string; policy?: string; isMutating?: true } {
  const webhook = /(?:admission|failed calling) webhook "([^"]+)"/.exec(message)?.[1];
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1];
  if (webhook || policy) return { webhook, policy };
  // The refusal of a MutatingAdmissionPolicy does not have its kind. Without a binding, the name is in double quotes.
  const mutating = /\bpolicy ['"]([^'"]+)['"] (?:with binding '[^']+' )?denied request/.exec(message)?.[1];
  return mutating ? { policy: mutating, isMutating: true } : {};
}

/** A budget refuses an eviction with 429, and two budgets on one pod with 500. Neither is a problem of the server. */
export const isBudgetRefusal = ({ message }: Failure): boolean =>
  /would violate the pod's disruption budget|has more than one PodDisruptionBudget/.test(message);

export const isConversionFailure = ({ message }: Failure): boolean => message.includes('conversion webhook for');

/** The object was changed or deleted between our read and our write. */
export const isStale = (failure: Failure): boolean =>
  !isDenial(failure) && ([404, 409].includes(failure.code) || (failure.code === 422 && !failure.detailed));

export interface WebhookFailure {
  readonly name: string;
  readonly url?: string;
  readonly problem: string;
}

export function failedWebhook(failure: Failure): WebhookFailure | undefined {
  if (isDenial(failure)) return undefined;
  const found = /failed calling webhook "([^"]+)": (?:failed to call webhook: )?(?:Post "([^"]+)": )?(.*)/s.exec(
    failure.message,
  );
  return found ? { name: found[1] ?? '', url: found[2], problem: found[3] ?? '' } : undefined;
}

/** A failure that the user can act on. It is printed without a stack trace, and the exit code is 2. */
export class CommandError extends Error {
  readonly next?: string;

  constructor(message: string, next?: string) {
    super(message);
    this.next = next;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export type Result<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly failure: Failure };
