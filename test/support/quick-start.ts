// Preloaded into the Node processes of a test's Pulumi commands, which spend most of their time loading modules.
import Module from "node:module";

// Pulumi's SDK loads TypeScript at once, though a JavaScript program needs it only to serialize a closure.
const path = require.resolve("@pulumi/pulumi/typescript-shim.js");
const exportsOnFirstUse = new Proxy(
  {},
  {
    get(_target, name) {
      if (require.cache[path] === stub) delete require.cache[path];
      return Module.createRequire(path)(path)[name];
    },
  },
);
const stub = Object.assign(new Module(path), { filename: path, loaded: true, exports: exportsOnFirstUse });
require.cache[path] = stub;

// Pulumi kills a provider, and Node would save its compiled code only at exit.
setInterval(() => Module.flushCompileCache(), 1000).unref();
