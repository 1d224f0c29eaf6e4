import { CommandError } from '../../model/failure.ts';
import type { Command } from '../command.ts';
import { SHELL_SCRIPTS, SHIM } from '../completion/scripts.ts';

export const completion: Command = {
  name: 'completion',
  usage: 'completion [bash|zsh|fish]',
  summary: 'Print a script for tab completion',
  details: [
    "Alone, it prints kubectl_complete-unstick, through which kubectl's own",
    'completion reaches the plugin in any shell. Save it in a folder on your PATH,',
    'and make it executable with chmod +x. With the name of a shell, it prints a',
    'script that completes kubectl-unstick when that is run directly.',
  ],
  examples: ['completion > ~/.local/bin/kubectl_complete-unstick', 'completion bash >> ~/.bashrc'],
  flags: [],
  run({ words: [shell, ...more] }) {
    if (more.length > 0 || (shell !== undefined && !Object.hasOwn(SHELL_SCRIPTS, shell)))
      throw new CommandError(
        'completion takes bash, zsh, fish or nothing',
        'For any other shell, put a copy of the binary on your PATH as kubectl_complete-unstick.',
      );
    process.stdout.write(SHELL_SCRIPTS[shell ?? ''] ?? SHIM);
    return Promise.resolve(0);
  },
};
