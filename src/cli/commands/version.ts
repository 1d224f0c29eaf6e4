import { serialize } from '../../render/report.ts';
import type { Command } from '../command.ts';
import { IDENTITY, VERSION_LINE } from '../identity.ts';
import { formatOf } from '../settings.ts';

export const version: Command = {
  name: 'version',
  usage: 'version',
  summary: "Print the plugin's version",
  examples: ['version', 'version -o json'],
  flags: ['output', 'client'],
  run({ flags }) {
    const format = formatOf(flags);
    process.stdout.write(format ? serialize(IDENTITY, format) : VERSION_LINE);
    return Promise.resolve(0);
  },
};
