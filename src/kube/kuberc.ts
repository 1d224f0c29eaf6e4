import {
  checkExecCredentialPluginPolicy,
  parseKubercExecCredentialPluginPolicy,
} from '@kubernetes/client-node/dist/exec_credential_policy.js';
import { load } from 'js-yaml-4';
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { CommandError, messageOf } from '../k8s/failure.ts';
import { textAt } from '../k8s/objects.ts';
import { decodeText } from '../text/files.ts';
import { KUBECTL_YAML } from '../text/yaml.ts';
import { kubeFolder } from './kubeconfig-files.ts';

const VERSIONS = ['v1alpha1', 'v1beta1', 'v1'].map((version) => `kubectl.config.k8s.io/${version}`);

/** As kubectl does, this takes the first document that is a Preference of a known version, and skips all others. */
function firstPreference(source: string): string | undefined {
  for (const text of source.split(/^---.*$/m)) {
    try {
      const document = load(text, KUBECTL_YAML);
      if (textAt(document, 'kind') === 'Preference' && VERSIONS.includes(textAt(document, 'apiVersion') ?? ''))
        return JSON.stringify(document);
    } catch {
      // kubectl also skips a document that is not valid YAML.
    }
  }
  return undefined;
}

/** Applies the credential plugin policy of the user's kuberc, and returns the command to run. */
export function applyPluginPolicy(command: string): string {
  const { KUBERC, KUBECTL_KUBERC } = process.env;
  const file = KUBERC || path.join(kubeFolder(), 'kuberc');
  if (KUBERC === 'off' || KUBECTL_KUBERC === 'false' || (!KUBERC && !existsSync(file))) return command;
  try {
    const source = decodeText(readFileSync(file));
    // If no document is usable, client-node gets the whole file. It then refuses a policy that it cannot read.
    const preferences = firstPreference(source) ?? source;
    // Earlier kuberc versions have no policy, and client-node refuses to parse them.
    if (!preferences.includes('credentialPlugin')) return command;
    return checkExecCredentialPluginPolicy(parseKubercExecCredentialPluginPolicy(preferences), command);
  } catch (error) {
    throw new CommandError(messageOf(error).split('\n')[0] ?? '', `See credentialPluginPolicy in ${file}.`);
  }
}
