import { serialize } from '../../render/report.ts';
import type { Command } from '../command.ts';
import { IDENTITY, VERSION_LINE } from '../identity.ts';

export const version: Command = {
  name: 'version',
  usage: '',
  summary: "Print the plugin's version",
  examples: ['version', 'version -o json'],
  flags: ['output', 'client'],
  run({ flags }) {
    process.stdout.write(
      flags.output && flags.output !== 'markdown' ? serialize(IDENTITY, flags.output) : VERSION_LINE,
    );
    return 0;
  },
};
