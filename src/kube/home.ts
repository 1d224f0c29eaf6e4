import { homedir, userInfo } from 'node:os';
import path from 'node:path';

/** The user's home folder. Undefined if neither the environment nor the user database gives an absolute path. */
export function homeFolder(): string | undefined {
  for (const find of [homedir, (): string => userInfo().homedir]) {
    try {
      if (path.isAbsolute(find())) return find();
    } catch {
      // A container can run as a user ID that has no entry in the user database.
    }
  }
  return undefined;
}
