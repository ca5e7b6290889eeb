const POWERS_OF_TEN: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** The value of a number or a Kubernetes quantity, such as `500m` or `10Gi`; `NaN` for other text. */
export function amountOf(text: string): number {
  const [, digits, exponent, binary, decimal = ""] =
    /^([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([-+]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/.exec(text) ?? [];
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(`${digits}e${exponent ?? POWERS_OF_TEN[decimal] ?? 0}`);
}
