import packageJson from '../../package.json' with { type: 'json' };

export const IDENTITY = {
  version: `v${packageJson.version}`,
  node: process.version,
  platform: `${process.platform}/${process.arch}`,
};

export const VERSION_LINE = `kubectl-unstick ${IDENTITY.version} (${IDENTITY.platform}, Node ${IDENTITY.node})\n`;
