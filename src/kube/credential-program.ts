import { statSync } from 'node:fs';
import path from 'node:path';

/**
 * Finds a program as Go does: on our own PATH, and never in the working directory. Node would search the PATH that
 * the kubeconfig gives the plugin, and could run another program than kubectl does.
 */
export function findProgram(command: string): string | undefined {
  const isWindows = process.platform === 'win32';
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  const stems = path.basename(command) === command ? folders.map((folder) => path.join(folder, command)) : [command];
  const endings = isWindows ? (process.env.PATHEXT ?? '.COM;.EXE;.BAT;.CMD').split(';') : [];
  if (!isWindows || path.extname(command)) endings.unshift('');
  return stems
    .flatMap((stem) => endings.map((ending) => stem + ending))
    .find((file) => {
      try {
        const stats = statSync(file);
        return stats.isFile() && (isWindows || (stats.mode & 0o111) !== 0);
      } catch {
        return false;
      }
    });
}
