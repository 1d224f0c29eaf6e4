import { containerNamed } from '../../k8s/pods.ts';
import { timeOf } from '../../snapshot/events.ts';
import { waitingFor } from '../../workloads/pod-status.ts';
import type { UnreadyPod } from '../../workloads/problem.ts';
import { containerOf } from '../../workloads/timeline.ts';

export const DISK_FULL = /no space left on device|disk quota exceeded/i;

/** The first match wins. The order matters, because errors about platforms or credentials can also say "not found". */
const PATTERNS = [
  ['disk', DISK_FULL],
  ['architecture', /no match for platform|no matching manifest for|no image found in (manifest list|image index)/i],
  ['rate-limit', /toomanyrequests|too many requests|rate limit|pull QPS exceeded/i],
  ['node', /dial unix|failed to (extract|register) layer/i],
  ['short-name', /short[- ]name (mode|resolution) (is )?enforc/i],
  // The kubelet joins the errors of all logins. If one login is told that the image does not exist, that login works.
  ['name', /code = NotFound|: not found\b(?!:)|manifest unknown/],
  ['credentials', /no basic auth/i],
  ['ambiguous', /repository does not exist/i],
  ['credentials', /unauthorized|forbidden|denied|authentication required|authorization failed/i],
  [
    'network',
    /dial tcp|no such host|timeout|deadline exceeded|connection re(fused|set)|x509|tls:|HTTP response to HTTPS|unreachable|\bEOF\b|Service Unavailable|Bad Gateway|Internal Server Error/i,
  ],
  ['name', /not ?found|(manifest|name) unknown|invalid reference|couldn't parse image|not present with pull policy/i],
] as const;

const PULL_REASONS =
  /^(ErrImage|ImagePullBackOff|InvalidImageName|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)/;

export interface PullFailure {
  readonly kind: (typeof PATTERNS)[number][0] | 'unknown';
  readonly image: string;
  readonly message: string;
  /** When the pull last failed, or 0 if there is no event for it. */
  readonly at: number;
}

export function pullFailureOf({ pod, events }: UnreadyPod): PullFailure | undefined {
  const status = waitingFor(pod, PULL_REASONS);
  if (!status) return undefined;
  const own = status.state?.waiting?.message ?? status.state?.waiting?.reason ?? '';
  // The failure of an image volume is reported on the container that mounts it.
  const ofVolume = (pod.spec?.volumes ?? [])
    .flatMap(({ image }) => image?.reference ?? [])
    .find((each) => own.includes(`"${each}"`));
  const image = ofVolume ?? containerNamed(pod, status.name)?.image ?? status.image;
  const failures = events.filter(({ message }) => message?.includes('Failed to pull image') && message.includes(image));
  const event = failures.findLast((each) => (containerOf(each) ?? status.name) === status.name);
  const path = image.replace(/(:[^/@]*)?(@.*)?$/, '').replace(/^[^/]*[.:][^/]*\//, '');
  const kindOf = (text: string): PullFailure['kind'] => {
    // URLs and the image's name are removed, because a word such as "timeout" in a name is not an error.
    const words = text
      .replace(/https?:\/\/\S+/g, '')
      .replaceAll(image, '')
      .split(/[\s"]+/);
    const plain = words.filter((word) => !word.replace(/[:,]$/, '').endsWith(`/${path}`)).join(' ');
    return PATTERNS.find(([, pattern]) => pattern.test(plain))?.[0] ?? 'unknown';
  };
  // The status from an older kubelet says only "Back-off pulling image", and the reason is in an event.
  const message = kindOf(own) === 'unknown' ? (event?.message ?? own) : own;
  return { kind: kindOf(message), image, message, at: event ? timeOf(event) : 0 };
}
