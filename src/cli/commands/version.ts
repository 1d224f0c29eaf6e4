import packageJson from '../../../package.json' with { type: 'json' };
import { serialize } from '../../render/report.ts';
import type { Command } from '../command.ts';
import { formatOf } from '../settings.ts';

export const version: Command = {
  name: 'version',
  usage: 'version',
  summary: "Print the plugin's version",
  examples: ['version', 'version -o json'],
  flags: ['output', 'client'],
  run({ flags }) {
    const format = formatOf(flags);
    const facts = {
      version: `v${packageJson.version}`,
      node: process.version,
      platform: `${process.platform}/${process.arch}`,
    };
    process.stdout.write(
      format ? serialize(facts, format) : `kubectl-unstick ${facts.version} (${facts.platform}, Node ${facts.node})\n`,
    );
    return Promise.resolve(0);
  },
};
