import { CommandError } from '../../k8s/failure.ts';
import type { Command } from '../command.ts';
import { SHELL_SCRIPTS, SHIM } from '../completion/scripts.ts';

export const completion: Command = {
  name: 'completion',
  usage: `[bash|zsh|fish]

Without a shell name, this prints the script kubectl_complete-unstick. kubectl
runs that script to complete the plugin's arguments in any shell. Save it in a
folder on your PATH, and make it executable with chmod +x.

With a shell name, this prints a script that completes kubectl-unstick when you
run the program directly.`,
  summary: 'Print a script for tab completion',
  examples: ['completion > ~/.local/bin/kubectl_complete-unstick', 'completion bash >> ~/.bashrc'],
  flags: [],
  run({ words: [shell, ...more] }) {
    if (more.length > 0 || (shell !== undefined && !Object.hasOwn(SHELL_SCRIPTS, shell)))
      throw new CommandError(
        'completion takes bash, zsh, fish or no argument',
        'For any other shell, put a copy of the binary on your PATH as kubectl_complete-unstick.',
      );
    process.stdout.write(SHELL_SCRIPTS[shell ?? ''] ?? SHIM);
    return 0;
  },
};
