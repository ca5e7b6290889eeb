import assert from "node:assert/strict";
import { test } from "node:test";
import { proxyFor } from "../../../provider/common/http.js";

test("the proxy follows the scheme, in either case, and loopback goes direct", () => {
  const env = { https_proxy: "secure.test:3128", HTTP_PROXY: "http://plain.test" };
  assert.equal(proxyFor(new URL("https://example.com"), env), "http://secure.test:3128");
  assert.equal(proxyFor(new URL("http://example.com"), env), "http://plain.test");
  assert.equal(proxyFor(new URL("https://example.com"), { HTTP_PROXY: "http://plain.test" }), undefined);
  for (const host of ["localhost", "127.0.0.2", "[::1]"])
    assert.equal(proxyFor(new URL(`https://${host}`), env), undefined);
});

test("NO_PROXY takes domains, ports and subnets, and skips a faulty rule", () => {
  const cases: [string, string, boolean][] = [
    ["*", "example.com", true],
    ["other.test, Example.com", "api.example.com", true],
    ["example.com", "badexample.com", false],
    [".example.com", "example.com", false],
    ["*.example.com", "api.example.com", true],
    ["example.com:443", "example.com", true],
    ["example.com:443", "example.com:6443", false],
    ["192.0.2.0/24", "192.0.2.7:6443", true],
    ["192.0.2.0/30", "192.0.2.7", false],
    ["2001:db8::/32", "[2001:db8::1]", true],
    ["2001:db8::1", "[2001:db8::1]:6443", true],
    ["198.18.0.0/,198.18.0.0/-1,198.18.0.0/8.5,198.18.0.0/99", "192.0.2.7", false],
  ];
  for (const [NO_PROXY, host, direct] of cases) {
    const proxy = proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: "http://proxy.test", NO_PROXY });
    assert.equal(proxy === undefined, direct, `${host} with ${NO_PROXY}`);
  }
});
