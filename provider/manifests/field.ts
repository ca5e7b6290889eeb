import { isObject } from "../common/json.js";
import { didYouMean } from "../common/suggest.js";
import type { Finding } from "../model/findings.js";

/** Where a value is written, and how. */
export interface Place {
  /** `file:line:column` */
  readonly location: string;
  /** A scalar's text before it was read as a number or boolean. */
  readonly spelling?: string;
  child(key: string | number): Place;
}

/** A value in a manifest. Its readers report what is wrong at its place and go on, so that one run finds everything. */
export class Field {
  constructor(
    readonly value: unknown,
    private readonly place: Place,
    private readonly findings: Finding[],
    private readonly path = "",
  ) {}

  get location(): string {
    return this.place.location;
  }

  /** Null is unset, as in Kubernetes. */
  get isSet(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  /** `message` goes on from the field's path, or stands alone for a whole object. */
  report(severity: Finding["severity"], code: Finding["code"], message: string): undefined {
    const text = `${this.location}: ${this.path === "" ? "" : `${this.path} `}${message}`;
    this.findings.push({ code, severity, message: text });
    return undefined;
  }

  fail(message: string): undefined {
    return this.report("error", "manifest-invalid", message);
  }

  private get hasEffect(): boolean {
    const isEmpty = typeof this.value === "object" && Object.keys(this.value ?? {}).length === 0;
    return this.isSet && !isEmpty && this.value !== "" && this.value !== false && this.value !== "false";
  }

  /** Warns that a field which is set has no effect here. */
  ignore(reason: string): void {
    if (this.hasEffect) this.report("warning", "manifest-field-ignored", `is ignored: ${reason}`);
  }

  /** For a field that has no effect here, where the result would be wrong without it. */
  refuse(reason: string): void {
    if (this.hasEffect) this.fail(`is not supported: ${reason}`);
  }

  /** The same value, as an object of its own: an item of a `List`. */
  asRoot(): Field {
    return new Field(this.value, this.place, this.findings);
  }

  get(key: string): Field {
    const value = isObject(this.value) && Object.hasOwn(this.value, key) ? this.value[key] : undefined;
    // What is missing from a value of the wrong type is no second problem.
    const findings = this.isSet && !isObject(this.value) ? [] : this.findings;
    return new Field(value, this.place.child(key), findings, this.path === "" ? key : `${this.path}.${key}`);
  }

  required(): this {
    if (!this.isSet || this.value === "") this.fail("is required.");
    return this;
  }

  entries(): [string, Field][] {
    if (isObject(this.value)) return Object.keys(this.value).map((key) => [key, this.get(key)]);
    if (this.isSet) this.fail("must be a mapping.");
    return [];
  }

  /** Refuses every other key. */
  only(...keys: readonly string[]): this {
    for (const [key, field] of this.entries()) {
      if (!keys.includes(key))
        field.fail(`is not a known field.${didYouMean(key, keys) || ` The fields here are ${keys.join(", ")}.`}`);
    }
    return this;
  }

  items(): Field[] {
    if (Array.isArray(this.value)) {
      return this.value.map((item, at) => new Field(item, this.place.child(at), this.findings, `${this.path}[${at}]`));
    }
    if (this.isSet) this.fail("must be a list.");
    return [];
  }

  /** Text as it is written, so that an unquoted `1.10` is not 1.1. Empty text is unset. */
  text(): string | undefined {
    if (!this.isSet) return undefined;
    if (typeof this.value === "string") return this.decoded(this.value) || undefined;
    if (isObject(this.value) || Array.isArray(this.value)) return this.fail("must be text.");
    return this.place.spelling ?? this.fail("must be text. Put it in quotes.");
  }

  /** A decoder puts U+FFFD in the place of bytes that aren't UTF-8. One that is written as an escape is meant. */
  private decoded(text: string): string {
    if (text.includes("\uFFFD") && this.place.spelling?.includes("\uFFFD"))
      this.fail("holds a character that isn't UTF-8. Save the file as UTF-8.");
    return text;
  }

  /** The name of an object or a namespace. */
  name(): string | undefined {
    const text = this.text();
    if (text === undefined || /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(text)) return text;
    this.fail(`must have only lower-case letters, digits, "-" and ".", and a letter or digit at each end.`);
    return text;
  }

  names(): string[] {
    return this.items().flatMap((item) => item.name() ?? []);
  }

  texts(): string[] {
    return this.items().flatMap((item) => item.text() ?? []);
  }

  textMap(): Record<string, string> {
    return Object.fromEntries(this.entries().map(([key, field]) => [key, field.text() ?? ""]));
  }

  choice<const T extends string>(...choices: readonly T[]): T | undefined {
    const text = this.text();
    if (text === undefined) return undefined;
    return choices.find((choice) => choice === text) ?? this.fail(`must be ${choices.join(" or ")}, not "${text}".`);
  }

  flag(): boolean | undefined {
    if (typeof this.value === "boolean") return this.value;
    return this.isSet ? this.fail("must be true or false, without quotes.") : undefined;
  }

  integer(): number | undefined {
    if (typeof this.value === "number" && Number.isInteger(this.value)) return this.value;
    return this.isSet ? this.fail("must be a whole number, without quotes.") : undefined;
  }

  /**
   * Data that is passed on as kubectl would read it, except that a version keeps its last zero.
   * @param replace May give a value to stand for a field, or `{ value: undefined }` to leave it out.
   */
  data(replace?: (field: Field) => { value: unknown } | undefined): unknown {
    const replaced = replace?.(this);
    if (replaced) return replaced.value;
    if (Array.isArray(this.value))
      return this.items()
        .map((item) => item.data(replace))
        .filter((item) => item !== undefined);
    if (isObject(this.value))
      return Object.fromEntries(
        this.entries()
          .map(([key, field]) => [key, field.data(replace)] as const)
          .filter(([, item]) => item !== undefined),
      );
    if (typeof this.value === "string") return this.decoded(this.value);
    const spelling = this.place.spelling ?? "";
    return typeof this.value === "number" && /version$/i.test(this.path) && /^\d+\.\d*0$/.test(spelling)
      ? spelling
      : this.value;
  }
}
