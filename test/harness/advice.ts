import path from 'node:path';
import { expect } from '@jest/globals';
import type { User } from './user.ts';

/** Runs the command of the one piece of advice in a report that contains `part`, in a shell, as a user would. */
export async function follow(user: User, { causes }: any, part: string): Promise<string> {
  const matching: string[] = causes.flatMap(({ advice }: any) => advice).filter((each: string) => each.includes(part));
  expect(matching).toHaveLength(1);
  const command = matching[0]!.slice(matching[0]!.lastIndexOf(': kubectl ') + 2);
  const variables = [
    `PATH=${user.cluster.bin}${path.delimiter}/bin`,
    `KUBECONFIG=${user.env.KUBECONFIG}`,
    `HOME=${user.env.HOME}`,
  ];
  return user.cluster.run(['env', '-i', ...variables, '/bin/sh', '-c', command]);
}
