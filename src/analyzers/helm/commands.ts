import { quote, targetWords, unstick } from '../../findings/commands.ts';
import type { Context } from '../../findings/context.ts';
import type { Advice } from '../../findings/finding.ts';
import { revisionOfRecord, type Release } from '../../helm/records.ts';
import { CONFIG_MAPS } from '../../k8s/builtin-types.ts';
import { addressOf, sameType } from '../../k8s/resource.ts';
import { lastDeployed } from './releases.ts';

/** Helm's names for kubectl's flags. It refuses the others, which is better than reaching another cluster without them. */
const HELM_FLAGS: Readonly<Record<string, string>> = {
  '--context': '--kube-context',
  '--server': '--kube-apiserver',
  '--tls-server-name': '--kube-tls-server-name',
  '--insecure-skip-tls-verify': '--kube-insecure-skip-tls-verify',
  '--certificate-authority': '--kube-ca-file',
  '--as': '--kube-as-user',
  '--as-group': '--kube-as-group',
};

/** A helm command for this release, on the same cluster. `verb` comes before the name, and `words` after it. */
export function helmCommand({ connectionFlags }: Context, release: Release, verb: string, ...words: string[]): string {
  const { name, namespace = '' } = release.metadata;
  const flags = connectionFlags.map((word) => (Object.hasOwn(HELM_FLAGS, word) && HELM_FLAGS[word]) || word);
  const command = ['helm', ...verb.split(' '), name, ...words, '-n', namespace, ...flags].map(quote).join(' ');
  return sameType(release.newest.type, CONFIG_MAPS) ? `HELM_DRIVER=configmap ${command}` : command;
}

export const deleteReleaseCommand = (context: Context, release: Release, ...flags: string[]): string =>
  unstick(context, 'delete', ...targetWords([addressOf(release)]), ...flags);

export const explainRelease = (context: Context, release: Release): Advice => ({
  text: 'To check its hooks, its objects and its manifest',
  command: unstick(context, ...targetWords([addressOf(release)])),
});

export const upgradeAdvice = (context: Context, release: Release, text: string): Advice => ({
  text: `${text}. Put your chart in place of CHART, and add your usual values`,
  command: helmCommand(context, release, 'upgrade --install', 'CHART'),
});

/** `lead` starts the sentence, and ends before the words "roll back". */
export function rollbackAdvice(context: Context, release: Release, lead: string = 'Or'): Advice[] {
  const deployed = lastDeployed(release);
  if (!deployed || deployed === release.newest) return [];
  const revision = String(revisionOfRecord(deployed));
  const text = `${lead} roll back to revision ${revision}, the last one that succeeded. That reverts the objects, but not changes to data`;
  return [{ text, command: helmCommand(context, release, 'rollback', revision) }];
}
