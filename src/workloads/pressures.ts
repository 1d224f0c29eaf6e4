export const PRESSURES = [
  {
    code: 'node-disk-pressure',
    condition: 'DiskPressure',
    taint: 'node.kubernetes.io/disk-pressure',
    eviction: /resource: (ephemeral-storage|inodes|nodefs|imagefs)|DiskPressure/,
    resource: 'disk space (ephemeral storage)',
    onNode:
      'Free or add disk space on the node. To see what is full, run this on the node: df -h; df -i; crictl images. If you remove unused images, check first that they can be pulled again.',
    prevention: 'Next time, give the nodes larger disks, and set ephemeral-storage requests and limits.',
  },
  {
    code: 'node-memory-pressure',
    condition: 'MemoryPressure',
    taint: 'node.kubernetes.io/memory-pressure',
    eviction: /resource: memory|MemoryPressure/,
    resource: 'memory',
    onNode:
      'Find the processes that use the memory, then limit them or add memory. On the node, run: crictl stats; ps aux --sort=-rss | head',
    prevention: 'Next time, set memory requests close to real usage, so that nodes do not get too many pods.',
  },
  {
    code: 'node-pid-pressure',
    condition: 'PIDPressure',
    taint: 'node.kubernetes.io/pid-pressure',
    eviction: /resource: pids|PIDPressure/,
    resource: 'process IDs',
    onNode: 'Find what leaks processes or threads. On the node, run: ps -eo nlwp,pid,comm --sort=-nlwp | head',
    prevention: "Next time, set the kubelet's podPidsLimit, so that one pod cannot use all process IDs.",
  },
] as const;

export type Pressure = (typeof PRESSURES)[number];
