import assert from "node:assert/strict";
import { test } from "node:test";
import { INPUT_LIMITS } from "../../../provider/common/limits.js";
import { decodeText, transcodeToUtf8 } from "../../../provider/common/text.js";
import { parseYamlDocuments } from "../../../provider/common/yaml.js";

const parse = (text) => parseYamlDocuments(text, "f.yaml");

test("scalars read as in Go", () => {
  const expected = {
    yes: true,
    Y: true,
    off: false,
    NO: false,
    yEs: "yEs",
    '"yes"': "yes",
    "~": null,
    "": null,
    "0644": 420,
    "0o17": 15,
    "0x1F": 31,
    "-0b11": -3,
    "1_000": 1000,
    "089": 89,
    "1e3": 1000,
    ".5": 0.5,
    "1.10": 1.1,
    "1.2.3": "1.2.3",
    "12:30": "12:30",
    "1e999": "1e999",
    "=": "=",
    "<<": "<<",
    "2024-01-02T03:04:05Z": "2024-01-02T03:04:05Z",
    "2024-01-02": "2024-01-02",
    "!!str 1": "1",
    '!!int "7"': 7,
    "!!binary aGk=": "hi",
    "!custom x": "x",
  };
  for (const [scalar, value] of Object.entries(expected))
    assert.deepEqual(parse(`a: ${scalar}`), [{ a: value }], scalar);
  assert.throws(() => parse("a: .inf"), /f\.yaml: Kubernetes has no \.inf/);
});

test("the last duplicate key wins, and so does a later merge", () => {
  assert.deepEqual(parse("a: 1\na: 2"), [{ a: 2 }]);
  const anchors = "p: &p {a: 1, b: 1}\nq: &q {a: 2, c: 2}\n";
  const merged = (body) => (parse(`${anchors}r:\n${body}`)[0] as any).r;
  assert.deepEqual(merged("  <<: *p\n  a: 3"), { a: 3, b: 1 });
  assert.deepEqual(merged("  a: 3\n  <<: *p"), { a: 1, b: 1 });
  assert.deepEqual(merged("  <<: [*p, *q]"), { a: 1, b: 1, c: 2 });
  assert.deepEqual(merged("  !!merge <<: *p"), { a: 1, b: 1 });
  assert.deepEqual(merged('  "<<": 1'), { "<<": 1 });
  assert.throws(() => merged("  <<: 1"), /merges only a mapping/);
});

test("an alias is a copy, and __proto__ an ordinary key", () => {
  const [{ a, b }] = parse("a: &x {__proto__: {k: 1}}\nb: *x") as any;
  assert.notEqual(a, b);
  assert.deepEqual(Object.keys(b), ["__proto__"]);
});

test("quoted text may be indented less than its key", () => {
  assert.deepEqual(parse("a:\n  b: 'one\n two'"), [{ a: { b: "one two" } }]);
});

test("a file may hold several documents, in YAML or JSON", () => {
  assert.deepEqual(parse("---\n# none\n---\na: 1\n---\n\uFEFFb: 2\n---\n"), [{ a: 1 }, { b: 2 }]);
  assert.deepEqual(parse('{\n\t"a": "}\\""\n}{"b": 2}\n'), [{ a: '}"' }, { b: 2 }]);
  assert.deepEqual(parse('{"a": 1}\n---\n{b: yes}'), [{ a: 1 }, { b: true }]);
  assert.deepEqual(parse(""), []);
});

test("encodings and line endings make no difference, whole or byte by byte", async () => {
  const text = "a: |\r\n  é😀\r\n  x\r\n";
  const utf16 = () => Buffer.from(`\uFEFF${text}`, "utf16le");
  for (const bytes of [Buffer.from(text), Buffer.from(`\uFEFF${text}`), utf16(), utf16().swap16()]) {
    assert.deepEqual(parse(decodeText(bytes, "f.yaml")), [{ a: "é😀\nx\n" }]);
    const chunks: Uint8Array[] = [];
    for await (const chunk of transcodeToUtf8([...bytes].map((byte) => Uint8Array.of(byte)))) chunks.push(chunk);
    assert.deepEqual(parse(Buffer.concat(chunks).toString()), [{ a: "é😀\nx\n" }]);
  }
});

test("UTF-16 without a byte order mark is refused with the fix", () => {
  for (const bytes of [Buffer.from("a: 1", "utf16le"), Buffer.from("a: 1", "utf16le").swap16()]) {
    assert.throws(() => decodeText(bytes, "f.yaml"), /f\.yaml: it holds NUL .* Save it as UTF-8/);
    assert.throws(() => parse(bytes.toString()), /f\.yaml: it holds NUL .* Save it as UTF-8/);
  }
});

test("an error names the file and line, and quotes no content", () => {
  assert.throws(
    () => parse("password: hunter2\nb: c: d\n"),
    ({ message }) => /^f\.yaml, line 2: /.test(message) && !message.includes("hunter2"),
  );
  assert.throws(() => parse('{"a": 1,\n"b": '), /f\.yaml, line \d/);
});

test("an error names what pasting left behind", () => {
  assert.throws(() => parse("```yaml\na: 1\n```"), /Markdown fence/);
  assert.throws(() => parse('// ours\n{\n  "a": 1\n}'), /starts with #/);
  assert.throws(() => parse("a: 1\nb:\u00A02\nc: 3"), /Line 2 has a no-break space/);
});

test("nesting and aliases are limited", () => {
  const nested = (open, close, depth) => `${open.repeat(depth)}1${close.repeat(depth)}`;
  assert.equal(parse(nested("[", "]", INPUT_LIMITS.depth - 1)).length, 1);
  assert.throws(() => parse(nested("[", "]", 10_000)), /nests deeper than 200/);
  assert.throws(() => parse(nested('{"a":', "}", 10_000)), /nests deeper than 200/);
  assert.throws(() => parse("a: &a [*a]"), /alias contains itself/);
  const doubling = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  assert.throws(() => parse([`a0: &a0 ${"x".repeat(200)}`, ...doubling].join("\n")), /aliases expand/);
});
