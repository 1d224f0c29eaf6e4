import { CommandError, messageOf, type Failure } from '../k8s/failure.ts';
import { fieldAt, parseJson, recordsAt, textAt } from '../k8s/objects.ts';
import { excerpt } from '../text/words.ts';
import type { Endpoint } from './kubeconfig.ts';

/** Reads an error reply: a Status object, or a page from a proxy or a load balancer. */
export function failureOf(code: number, body: string): Failure {
  const status = parseJson(body);
  const message = textAt(status, 'message');
  if (message === undefined || textAt(status, 'kind') !== 'Status') {
    const page = (message ?? body).slice(0, 4096);
    const text = page.replace(/(<[^<>]*>|\s)+/g, ' ').trim();
    return { code, message: `HTTP ${code}${text ? `: ${excerpt(text, 200)}` : ''}`, foreign: true };
  }
  const causes = fieldAt(status, 'details', 'causes');
  const name = textAt(status, 'details', 'name');
  return {
    code,
    message: excerpt(conversionProblemIn(status) ?? message, 4000),
    about: textAt(status, 'details', 'kind'),
    name,
    ...(code === 404 && !name && { namesNothing: true }),
    detailed: Array.isArray(causes) && causes.length > 0,
  };
}

/**
 * With AllowUnsafeMalformedObjectDeletion, which is on from Kubernetes 1.37, the server calls an object corrupt if its
 * conversion webhook fails. For a list, only the causes name the webhook. Such an object is intact.
 */
const conversionProblemIn = (status: unknown): string | undefined =>
  recordsAt(status, 'details', 'causes')
    .map(
      (cause) =>
        /^StorageError: corrupt object.*?(conversion webhook for .*)/s.exec(textAt(cause, 'message') ?? '')?.[1],
    )
    .find(Boolean);

function errorCode(error: unknown): string {
  const { code, cause } = error as NodeJS.ErrnoException;
  return typeof code === 'string' ? code : cause ? errorCode(cause) : '';
}

/** Whether a retry cannot help: nothing listens, the proxy refuses, or the TLS handshake fails. */
export const isPermanent = (error: unknown): boolean =>
  /REFUSED$|NOTFOUND|UNREACH|TIME_?D?OUT|PRX|SOCKS|ABORTED|CERT|SSL|TLS|UNABLE_TO|INVALID_ARG/.test(errorCode(error));

export const describeError = (error: unknown): string => messageOf(error).trim().split('\n')[0] || errorCode(error);

export function unreachable(server: string, { contextName, proxy }: Endpoint, error: unknown): CommandError {
  const next = /CERT|SSL|TLS|UNABLE_TO/.test(errorCode(error))
    ? "Check the certificates and the certificate authority in this context's kubeconfig."
    : 'Check your network or VPN, and that this is the right context.';
  const via = proxy ? ` through the proxy ${proxy.host}` : '';
  return new CommandError(`cannot reach ${server} (context ${contextName})${via}: ${describeError(error)}`, next);
}

export const unauthorized = (server: string, { contextName }: Endpoint): CommandError =>
  new CommandError(
    `${server} refused the credentials of context ${contextName} (401 Unauthorized)`,
    'Log in again, or renew the token or certificate in your kubeconfig.',
  );
