import { timeOf } from '../../controllers/signs.ts';
import { containersOf } from './census.ts';
import type { Patient } from './diagnosis.ts';
import { waitingFor } from './symptoms.ts';
import { containerOf } from './timeline.ts';

/** The order matters: a wrong platform also says "not found", and a refusal can too. */
const SIGNS = [
  ['disk', /no space left on device|disk quota exceeded/i],
  ['architecture', /no match for platform|no matching manifest for|no image found in (manifest list|image index)/i],
  ['rate-limit', /toomanyrequests|too many requests|rate limit|pull QPS exceeded/i],
  ['node', /dial unix|failed to (extract|register) layer/i],
  ['credentials', /no basic auth/i],
  ['ambiguous', /repository does not exist/i],
  ['credentials', /unauthorized|forbidden|denied|authentication required|authorization failed/i],
  [
    'network',
    /dial tcp|no such host|timeout|deadline exceeded|connection re(fused|set)|x509|tls:|HTTP response to HTTPS|unreachable|\bEOF\b|Service Unavailable|Bad Gateway|Internal Server Error/i,
  ],
  ['name', /not ?found|(manifest|name) unknown|invalid reference|couldn't parse image|not present with pull policy/i],
] as const;

export interface PullFailure {
  readonly kind: (typeof SIGNS)[number][0] | 'unknown';
  readonly image: string;
  readonly message: string;
  /** When it last failed, or 0 if no event says. */
  readonly at: number;
}

export function pullFailureOf({ pod, events }: Patient): PullFailure | undefined {
  const status = waitingFor(
    pod,
    /^(ErrImage|ImagePullBackOff|InvalidImageName|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)/,
  );
  if (!status) return undefined;
  const image = containersOf(pod).find(({ name }) => name === status.name)?.image ?? status.image;
  const event = events.findLast(
    (each) =>
      each.message?.includes('Failed to pull image') &&
      (containerOf(each) ?? status.name) === status.name &&
      each.message.includes(image),
  );
  // Older kubelets say only "Back-off pulling image" in the status. An image's own name must not pass for a reason.
  const path = image.replace(/(:[^/@]*)?(@.*)?$/, '').replace(/^[^/]*[.:][^/]*\//, '');
  const withoutNames = (text: string): string =>
    text
      .replace(/https?:\/\/\S+/g, '')
      .replaceAll(image, '')
      .split(/[\s"]+/)
      .filter((word) => !word.replace(/[:,]$/, '').endsWith(`/${path}`))
      .join(' ');
  const kindOf = (text: string): PullFailure['kind'] => {
    const plain = withoutNames(text);
    return SIGNS.find(([, sign]) => sign.test(plain))?.[0] ?? 'unknown';
  };
  const own = status.state?.waiting?.message ?? status.state?.waiting?.reason ?? '';
  const message = kindOf(own) === 'unknown' ? (event?.message ?? own) : own;
  return { kind: kindOf(message), image, message, at: event ? timeOf(event) : 0 };
}
