import { expect, test } from '@jest/globals';
import { topologicalLayers } from '../../src/teardown/topological-sort.ts';

const layers = (before: Record<string, string>) =>
  topologicalLayers(Object.keys(before), (item) => [...before[item]]).map((layer) => layer.join(''));

test.each([
  ['independent items share a layer', { a: '', b: '' }, ['ab']],
  ['a chain has one layer for each item', { c: 'b', b: 'a', a: '' }, ['a', 'b', 'c']],
  ['an item waits for its longest path', { d: 'ac', c: 'b', b: 'a', a: '' }, ['a', 'b', 'c', 'd']],
  ['a cycle shares one layer', { a: '', b: 'ac', c: 'b', d: 'c' }, ['a', 'bc', 'd']],
  ['references to itself and to other items are ignored', { a: 'ax', b: 'a' }, ['a', 'b']],
  ['no items give no layers', {}, []],
])('%s', (_, before, expected) => expect(layers(before)).toEqual(expected));
