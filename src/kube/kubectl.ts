import { lookPath } from '@kubernetes/client-node/dist/exec_credential_policy.js';

/** The kubectl that started the plugin, which gives its path in KUBECTL_PATH from 1.37. Otherwise the one on the PATH. */
export const findKubectl = (): string | undefined =>
  lookPath(process.env.KUBECTL_PATH ?? '') ?? lookPath('kubectl') ?? undefined;
