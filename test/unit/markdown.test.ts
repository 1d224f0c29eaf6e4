import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { CommandError } from '../../src/k8s/failure.ts';
import { fleetMarkdownOf, markdownOf } from '../../src/render/markdown.ts';
import { inline } from '../../src/render/markdown-text.ts';
import { NOW } from './snapshot.ts';

const parser = new MarkdownIt({ html: true, linkify: true });

/** A result in which every text from a cluster is `text`. */
function resultWith(text: string): any {
  const object = { apiVersion: 'v1', kind: 'Pod', name: text, namespace: text };
  const advice = [{ text, command: `kubectl get ${text}` }, { text }];
  const cause = {
    code: 'crash-loop',
    state: 'blocked',
    summary: text,
    since: NOW - 60_000,
    subject: object,
    affected: [object],
    chain: [{ object, note: text }, { object: { ...object, kind: 'Node' } }],
    evidence: [text],
    logs: [`log ${text}`],
    advice,
  };
  return {
    cluster: { context: text, server: text },
    outcome: 'stuck',
    endedAt: NOW,
    results: [],
    causes: [cause],
    resolved: [],
    steps: [],
    notices: [{ code: 'a', summary: text, details: [text], advice }],
    unseen: [{ what: text, reason: text }],
  };
}

function structureOf(text: string) {
  const result = resultWith(`${text} end`);
  const fleet = [
    { cluster: result.cluster, result },
    { cluster: result.cluster, error: new CommandError(`${text} end`, `${text} end`) },
  ];
  const tokens = parser.parse(markdownOf(result, true) + fleetMarkdownOf(fleet, true), {});
  const spans = tokens.flatMap(({ children }) => children ?? []);
  return {
    blocks: tokens.map(({ type }) => type),
    markup: spans.map(({ type }) => type).filter((type) => !['text', 'code_inline'].includes(type)),
    // GitHub finds these in plain text, after it has parsed the Markdown.
    references: spans.flatMap(
      ({ type, content }) => (type === 'text' && content.match(/[@#$]|:\w+:|\b[\da-f]{7,}\b|GH-\d|www\./gi)) || [],
    ),
  };
}

const PIECES = [
  ...[
    '@team',
    '@org/team',
    '#12',
    'GH-12',
    'org/repo#1',
    'deadbeef12',
    ':smile:',
    'a@b.example',
    'www.example.com',
    'https://example.com',
  ],
  ...[
    '[a](b)',
    '![a](b)',
    '<img src=x>',
    '<!--',
    '&amp;',
    '**',
    '_',
    '~~',
    '|',
    '$a$',
    '\\',
    '`',
    '``',
    '```',
    '~~~',
    '[!NOTE]',
    '[^1]',
  ],
  ...[
    '\n',
    '\r',
    '\t',
    ' ',
    '    ',
    '\u2028',
    '# ',
    '> ',
    '- ',
    '+ ',
    '1. ',
    '1) ',
    '---',
    '===',
    '[ ] ',
    '"',
    '(',
    ')',
    ':',
    'word',
  ],
];

test('text from a cluster cannot become markup, a link or a mention', () => {
  const plain = structureOf('word');
  expect([plain.blocks.includes('fence'), plain.references]).toEqual([true, []]);
  for (const piece of PIECES) expect([piece, structureOf(piece)]).toEqual([piece, plain]);
  const texts = fc.array(fc.oneof(fc.constantFrom(...PIECES), fc.string({ maxLength: 3 })), { maxLength: 6 });
  fc.assert(
    fc.property(texts, (parts) => void expect(structureOf(parts.join(''))).toEqual(plain)),
    { seed: 1, numRuns: 1000 },
  );
});

test('names are code, and the rest of a sentence stays as it is', () => {
  expect(inline('Container app of deployment/api in shop exits (code 1), says "a_b".')).toBe(
    'Container app of `deployment/api` in shop exits (code 1), says "`a_b`".',
  );
});

test('a report has the cluster, the time, the chain and the commands, and logs only on request', () => {
  const text = markdownOf(resultWith('web'));
  for (const part of [
    'Cluster: `web`',
    'Time: `2026-01-01T12:00:00Z`',
    'since `2026-01-01T11:59:00Z`',
    '└─ node/web',
    '```sh\n  kubectl get web\n',
  ])
    expect(text).toContain(part);
  expect([text.includes('log web'), markdownOf(resultWith('web'), true).includes('log web')]).toEqual([false, true]);
});
