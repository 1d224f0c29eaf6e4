import { DEFAULT_VERSION, VERSION } from './binaries.ts';

/** The feature gates that are off by default in 1.34, by the release that turns them on. */
export const LATER_GATES: Readonly<Record<string, readonly string[]>> = {
  '1.35': [
    'ClearingNominatedNodeNameAfterBinding',
    'ContainerRestartRules',
    'DeploymentReplicaSetTerminatingReplicas',
    'EnvFiles',
    'HPAConfigurableTolerance',
    'HostnameOverride',
    'ImageVolume',
    'InformerResourceVersion',
    'KubeletCrashLoopBackOffMax',
    'KubeletEnsureSecretPulledImages',
    'MutableCSINodeAllocatableCount',
    'NominatedNodeNameForExpectation',
    'PodTopologyLabelsAdmission',
    'WatchListClient',
  ],
  '1.36': [
    'ComponentFlagz',
    'ComponentStatusz',
    'CustomCPUCFSQuotaPeriod',
    'DRAConsumableCapacity',
    'DRADeviceBindingConditions',
    'DRADeviceTaints',
    'DRAExtendedResource',
    'DRAPartitionableDevices',
    'MutatingAdmissionPolicy',
    'NodeLogQuery',
    'RelaxedServiceNameValidation',
    'ResourceHealthStatus',
    'StrictIPCIDRValidation',
    'UnknownVersionInteroperabilityProxy',
    'WatchCacheInitializationPostStartHook',
  ],
  '1.37': [
    'AllowUnsafeMalformedObjectDeletion',
    'ClusterTrustBundle',
    'ClusterTrustBundleProjection',
    'ConcurrentWatchObjectDecode',
    'HPAScaleToZero',
    'KubeletInUserNamespace',
    'MaxUnavailableStatefulSet',
    'MemoryQoS',
    'PodCertificateRequest',
    'SELinuxMount',
    'StorageCapacityScoring',
    'StorageVersionMigrator',
  ],
};

/** The API versions in which 1.34 serves the types of those features. */
const LATER_APIS = [
  'admissionregistration.k8s.io/v1beta1',
  'certificates.k8s.io/v1alpha1',
  'certificates.k8s.io/v1beta1',
  'resource.k8s.io/v1alpha3',
  'storagemigration.k8s.io/v1alpha1',
];

export const USES_LATER_GATES = process.env.UNSTICK_TEST_LATER_GATES === '1';

if (USES_LATER_GATES && VERSION !== DEFAULT_VERSION)
  throw new Error(`UNSTICK_TEST_LATER_GATES works only with Kubernetes ${DEFAULT_VERSION}`);

const enabled = (names: readonly string[]): string => names.map((name) => `${name}=true`).join();

/** For the API server, the controller manager, the scheduler and the kubelet. */
export const gateFlags = (isOn: boolean = USES_LATER_GATES): Record<string, string> =>
  isOn ? { 'feature-gates': enabled(Object.values(LATER_GATES).flat()) } : {};

/** For the API server only. */
export const apiFlags = (isOn: boolean): Record<string, string> =>
  isOn ? { 'runtime-config': enabled(LATER_APIS) } : {};
