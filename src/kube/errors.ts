import { CommandError, messageOf, type Failure } from '../model/failure.ts';
import { fieldAt, parseJson, textAt } from '../model/objects.ts';
import { excerpt } from '../model/words.ts';

/** A refusal, from a Status object or from whatever a proxy or load balancer sent in its place. */
export function failureOf(code: number, body: string): Failure {
  const status = parseJson(body);
  const message = textAt(status, 'message');
  if (message === undefined || textAt(status, 'kind') !== 'Status') {
    const words = (message ?? body)
      .slice(0, 4096)
      .replace(/<[^<>]*>/g, ' ')
      .replace(/\s+/g, ' ')
      .trim();
    return { code, message: `HTTP ${code}${words ? `: ${excerpt(words, 200)}` : ''}`, foreign: true };
  }
  const causes = fieldAt(status, 'details', 'causes');
  return {
    code,
    message: excerpt(message, 4000),
    about: textAt(status, 'details', 'kind'),
    name: textAt(status, 'details', 'name'),
    detailed: Array.isArray(causes) && causes.length > 0,
  };
}

export function errorCode(error: unknown): string {
  const { code, cause } = error as NodeJS.ErrnoException;
  return typeof code === 'string' ? code : cause ? errorCode(cause) : '';
}

/** Whether trying again at once is pointless: nothing listens, or the two sides do not trust each other. */
export const isLasting = (error: unknown): boolean =>
  /REFUSED$|NOTFOUND|UNREACH|ETIMEDOUT|EPROXY|CERT|SSL|TLS|UNABLE_TO|INVALID_CHAR/.test(errorCode(error));

export const describeError = (error: unknown): string => messageOf(error).trim().split('\n')[0] || errorCode(error);

export function unreachable(server: string, contextName: string, proxy: URL | undefined, error: unknown): CommandError {
  const next = /CERT|SSL|TLS|UNABLE_TO/.test(errorCode(error))
    ? "Check the certificates and the certificate authority in this context's kubeconfig."
    : 'Check your network or VPN, and that this is the context that you meant.';
  const via = proxy ? ` through the proxy ${proxy.host}` : '';
  return new CommandError(`cannot reach ${server} (context ${contextName})${via}: ${describeError(error)}`, next);
}
