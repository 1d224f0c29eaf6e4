const DEEPEST = 32;

/**
 * Replaces each part of `value` that equals the same part of `previous` with that part. The pods of one workload are
 * neighbours in a list and are nearly the same, so this saves most of their memory. `value` must be newly parsed, and
 * neither value may be changed afterwards.
 */
export function withSharedParts<T>(value: T, previous: unknown, depth: number = 0): T {
  if (typeof value !== 'object' || typeof previous !== 'object' || !value || !previous)
    return value === previous ? (previous as T) : value;
  if (Array.isArray(value) !== Array.isArray(previous) || depth > DEEPEST) return value;
  const own = value as Record<string, unknown>;
  const other = previous as Record<string, unknown>;
  const keys = Object.keys(own);
  const otherKeys = Object.keys(other);
  let isSame = keys.length === otherKeys.length;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index] ?? '';
    const isInPlace = key === otherKeys[index];
    if (isInPlace || Object.hasOwn(other, key)) own[key] = withSharedParts(own[key], other[key], depth + 1);
    isSame &&= isInPlace && own[key] === other[key];
  }
  return isSame ? (previous as T) : value;
}
