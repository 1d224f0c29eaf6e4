/** What a cause code means outside its own analyzer. Other code reads these, and never compares the code itself. */
export interface Traits {
  /** All of its steps must be possible. While it is blocked, no other step of its target is planned. */
  readonly stopsAllSteps?: boolean;
  /** While it is blocked, its objects are left alone until the user chooses with --cleanup. */
  readonly awaitsChoice?: boolean;
  /** It only says that something has not happened. It is dropped if a refused dry run explains why. */
  readonly yieldsToRefusal?: boolean;
  /** What it shows about the kubelet of the affected pods. */
  readonly kubelet?: 'lost' | 'unhealthy' | 'running';
  /** It is reported only because no rule found anything. */
  readonly isFallback?: boolean;
  /** Without affected objects, it does not say that anything is stuck. */
  readonly isInconclusive?: boolean;
  /** Only its age makes it a problem. */
  readonly showsNoError?: boolean;
  /** It is about a temporary change that one of our own runs did not revert. */
  readonly isTemporaryChange?: boolean;
  /** Nothing is stuck. The user has asked to revert a change of an earlier run. */
  readonly isRevert?: boolean;
  /** Its evidence and its steps for one object do not depend on the other affected objects. */
  readonly isPerObject?: boolean;
  /** Its controller runs, although its verdict is `unknown`. */
  readonly hasRunningController?: boolean;
  /** Its deletes are checked before it is made, so they need no --force for what they take with them. */
  readonly hasOwnGuards?: boolean;
  /** Nothing is stuck. The plugin has decided not to delete the affected objects. */
  readonly isRefusal?: boolean;
  /** It holds up a drain. A scan reports it even if the node is also the cause for other objects. */
  readonly blocksDrain?: boolean;
  /** It only says that a Helm operation did not finish. The next one can succeed without any other change. */
  readonly endsWithUpgrade?: boolean;
  /** It is normal for a short time, so it counts only after a while. */
  readonly passesByItself?: boolean;
  /** It waits for pods, so a deeper cause is shown even if those pods may only be slow. */
  readonly waitsForPods?: boolean;
  /** Its subject does not exist, unless it has a UID. */
  readonly isAboutAbsence?: boolean;
}

/** Scripts rely on these codes, so none is ever renamed. The manual has a row for each. */
export const CODES = {
  'node-disk-pressure': {},
  'node-memory-pressure': {},
  'node-pid-pressure': {},
  'node-runtime-unhealthy': { kubelet: 'unhealthy', isPerObject: true },
  'node-network-down': { kubelet: 'unhealthy', isPerObject: true },
  'node-addresses-exhausted': {},
  'node-status-late': {},
  'node-suspect': {},
  'node-cordoned': {},
  'node-shutdown': {},
  'sandbox-failed': {},
  'insufficient-resources': {},
  'untolerated-taint': {},
  'node-affinity': {},
  'pod-affinity': {},
  'volume-zone': {},
  'claim-missing': { isAboutAbsence: true },
  'claim-unbound': {},
  'storage-class-missing': { isAboutAbsence: true },
  'scheduling-gated': {},
  'scheduler-down': {},
  unschedulable: {},
  'secret-missing': { isAboutAbsence: true },
  'configmap-missing': { isAboutAbsence: true },
  'key-missing': {},
  'container-config': {},
  'volume-attach-failed': {},
  'volume-multi-attach': {},
  'volume-mount-failed': {},
  'csi-driver-missing': {},
  'image-not-found': {},
  'image-pull-denied': {},
  'image-architecture': {},
  'image-pull-failed': {},
  'registry-rate-limit': {},
  'registry-unreachable': {},
  'crash-loop': {},
  'oom-killed': {},
  'probe-failing': {},
  'readiness-gate': {},
  'pod-starting': { showsNoError: true },
  'pod-not-starting': {},
  'evicted-own-limit': {},
  'pod-rejected': {},
  'pod-preempted': {},
  'pod-dead': {},
  'quota-exceeded': {},
  'service-account-missing': { isAboutAbsence: true },
  'pod-creation-denied': {},
  'pod-webhook-down': {},
  'pods-missing': {},
  'post-start-hook': {},
  'device-claim-missing': { isAboutAbsence: true },
  'container-finished': {},
  'rollout-paused': {},
  'rollout-on-delete': {},
  'rollout-partition': {},
  'rollout-stalled': {},
  'job-failed': {},
  'job-sidecar': {},
  suspended: {},
  'cronjob-blocked': {},
  'cronjob-piling-up': {},
  'cronjob-not-scheduled': {},
  'cronjob-failing': {},
  'claim-resize': {},
  'volume-released': {},
  'service-selector': {},
  'service-target-port': {},
  'service-scaled-to-zero': {},
  'load-balancer-pending': {},
  'ingress-class-missing': { isAboutAbsence: true },
  'ingress-backend-missing': { isAboutAbsence: true },
  'ingress-secret-missing': { isAboutAbsence: true },
  'ingress-no-address': {},
  'autoscaler-target-missing': {},
  'autoscaler-no-requests': {},
  'autoscaler-no-metrics': {},
  'autoscaler-failing': {},
  'helm-pending': { waitsForPods: true },
  'helm-uninstalling': {},
  'helm-hook-running': {},
  'helm-failed': { endsWithUpgrade: true },
  'helm-hook-left': {},
  'helm-removed-api': {},
  'helm-record-damaged': {},
  'helm-hook-skipped': { isRefusal: true },
  'budget-too-strict': { blocksDrain: true },
  'budget-used-up': { blocksDrain: true, passesByItself: true, waitsForPods: true },
  'budget-failing': { blocksDrain: true },
  'budget-overlap': { blocksDrain: true },
  'eviction-refused': { blocksDrain: true },
  'drain-do-not-disrupt': { blocksDrain: true },
  'drain-bare-pod': { blocksDrain: true },
  'drain-local-data': { blocksDrain: true },
  'drain-pod-terminating': { blocksDrain: true },
  'drain-no-room': { blocksDrain: true },
  'drain-pod-returns': { blocksDrain: true },
  'drain-replica-failed': { blocksDrain: true, passesByItself: true, waitsForPods: true },
  'drain-unfinished': {},
  'drain-preview': {},
  'resource-failed': {},
  'resource-stalled': {},
  'resource-not-reconciled': {},
  'controller-gone': { isPerObject: true },
  'controller-stopped': { awaitsChoice: true },
  'controller-no-rights': {},
  'controller-working': { isPerObject: true },
  'controller-failing': { isPerObject: true },
  'controller-stalled': { isPerObject: true, hasRunningController: true },
  'controller-unknown': { isPerObject: true },
  'api-service-gone': {},
  'api-service-down': {},
  'webhook-unreachable': {},
  'admission-denied': {},
  'webhook-spoils-patch': {},
  'conversion-webhook-down': {},
  'object-invalid': {},
  'object-unreadable': {},
  'write-refused': {},
  'claim-in-use': {},
  'blocker-not-deleted': {},
  'job-tracking': { yieldsToRefusal: true, isPerObject: true },
  'builtin-finalizer': { yieldsToRefusal: true, isPerObject: true },
  'node-lost': { kubelet: 'lost', isPerObject: true },
  'pod-stopping': { kubelet: 'running' },
  'pod-not-stopping': { yieldsToRefusal: true, kubelet: 'running', isPerObject: true },
  'controller-manager-down': {},
  'namespace-abandoned': {},
  'orphaned-objects': {},
  'namespace-reused': { stopsAllSteps: true },
  'deletion-in-progress': { isFallback: true },
  unexplained: { isFallback: true },
  'not-fully-seen': { isInconclusive: true },
  'detour-left-behind': { isTemporaryChange: true },
  'detour-reverted': {},
  'volumes-at-risk': { stopsAllSteps: true },
  teardown: { hasOwnGuards: true },
  'target-kept': { isRefusal: true },
  recreated: {},
  undo: { isRevert: true },
} satisfies Record<string, Traits>;

export type CauseCode = keyof typeof CODES;

export const traitsOf = ({ code }: { readonly code: CauseCode }): Traits => CODES[code];
