export function median(samples: readonly number[]): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 2)] ?? NaN;
}

/** Takes the samples one after another. */
export async function medianOf(count: number, sample: () => Promise<number>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < count) samples.push(await sample());
  return median(samples);
}
