/** Takes the samples one after another. */
export async function medianOf(count: number, sample: () => Promise<number>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < count) samples.push(await sample());
  return samples.sort((a, b) => a - b)[Math.floor(count / 2)] ?? NaN;
}
