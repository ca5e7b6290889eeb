/** An Extension that the program has constructed. `package` may be `UNKNOWN`. */
export interface DeclaredExtension {
  readonly urn: string;
  readonly package: string;
}

/** An Operand that the program has constructed, as it wrote it: a part may be left to a default, or be `UNKNOWN`. */
export interface DeclaredOperand {
  readonly urn: string;
  readonly kind: string;
  readonly name?: string;
  readonly namespace?: string;
}

export type Declaration = DeclaredExtension | DeclaredOperand;
