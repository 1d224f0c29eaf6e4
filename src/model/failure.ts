/** Why the server did not answer a request. Code 0 means that no reply came at all. */
export interface Failure {
  readonly code: number;
  readonly message: string;
  /** The plural that a 404 speaks of. A PATCH in a missing namespace is a 404 for `namespaces`. */
  readonly about?: string;
  /** The name of the object that it speaks of. */
  readonly name?: string;
  /** Whether the server named fields or policies, which a failed JSON patch `test` never does. */
  readonly detailed?: boolean;
  /** The reply was no Kubernetes Status, so it may come from a proxy or a load balancer. */
  readonly foreign?: boolean;
}

/** The API server itself says that there is no such object. A proxy's 404 proves nothing. */
export const isNotFound = ({ code, foreign }: Failure): boolean => code === 404 && !foreign;

/** How the API server answers for a type that it no longer serves. */
export const isUnserved = ({ code, message }: Failure): boolean =>
  code === 404 && /404 page not found$|could not find the requested resource/.test(message);

/** Refused for lack of rights. Admission can answer 403 too, in other words. */
export const isForbidden = ({ code, message }: Failure): boolean =>
  code === 403 && !isDenial({ code, message }) && !message.includes('failed calling webhook');

/** A webhook that answers with a plain HTTP 403 counts as a failed call to Kubernetes. It is alive, and says no. */
export const isDenial = ({ message }: Failure): boolean =>
  /denied (the )?request|failed to call webhook: (?!an error on the server)[^",]{0,200}\bforbidden\b/i.test(message);

/** The names in a refusal: of a webhook, or of a ValidatingAdmissionPolicy. */
export const deniedBy = (message: string): { webhook?: string; policy?: string } => ({
  webhook: /(?:admission|failed calling) webhook "([^"]+)"/.exec(message)?.[1],
  policy: /ValidatingAdmissionPolicy '([^']+)'/.exec(message)?.[1],
});

export const isConversionFailure = ({ message }: Failure): boolean => message.includes('conversion webhook for');

/** The object changed or went between reading it and writing to it. */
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
