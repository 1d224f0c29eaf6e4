import { cpSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from '@jest/globals';
import { optionalTool } from '../harness/binaries.ts';
import { configMap, HOLD } from '../harness/objects.ts';
import { stuckNamespace } from '../harness/setup.ts';
import { useSharedCluster } from '../harness/suite.ts';
import { terminal } from '../harness/tmux.ts';
import { ROOT, User } from '../harness/user.ts';

const cluster = useSharedCluster();
const k9s = optionalTool('k9s', ['k9s=0.50']);

(k9s ? test : test.skip)(
  'in k9s, one key explains the selected object and another fixes it (needs k9s or micromamba)',
  async () => {
    await stuckNamespace(cluster, 'in-k9s', configMap('in-k9s', 'held', [HOLD]));
    const user = new User(cluster);
    const folder = path.join(user.env.HOME!, '.config/k9s');
    cpSync(path.join(ROOT, 'docs/k9s'), path.join(folder, 'plugins'), { recursive: true });
    // Without this setting, k9s asks GitHub for its latest release.
    writeFileSync(path.join(folder, 'config.yaml'), 'k9s:\n  skipLatestRevCheck: true\n');
    const PATH = [user.env.PATH, await k9s!(), '/usr/bin', '/bin'].join(path.delimiter);
    const screen = await terminal(user, `k9s --splashless --headless --logFile ${folder}/log -c 'ns /in-k9s'`, {
      PATH,
    });
    try {
      await screen.shows(/<\/in-k9s>.*in-k9s.*Terminating/s);
      await screen.keys('W');
      await screen.shows(/example.com\/hold.*This was a dry run.*Press Enter/s);
      await screen.keys('Enter');
      await screen.shows(/<\/in-k9s>.*in-k9s.*Terminating/s);
      await screen.keys('U');
      await screen.shows(/Type yes:/);
      expect(user.writes().filter((each) => !each.includes('accessreviews'))).toEqual([]);
      await screen.keys('yes', 'Enter');
      await screen.shows(/namespace\/in-k9s is gone/);
      expect(user.writes()).toContain('patch configmaps in-k9s/held');
    } finally {
      await screen.close();
    }
  },
);
