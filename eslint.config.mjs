import js from "@eslint/js";
import tseslint from "typescript-eslint";

export default tseslint.config(
  { ignores: ["dist", "api", "test/fixtures"] },
  js.configs.recommended,
  tseslint.configs.recommendedTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "MemberExpression[property.name='deleteObject'], Property[key.name='deleteObject']",
          message: "Only provider/apply/execute.ts deletes a managed object. Have provider/decide/ give it an action.",
        },
      ],
      "@typescript-eslint/no-floating-promises": [
        "error",
        {
          allowForKnownSafeCalls: [
            { from: "package", package: "node:test", name: ["test", "it", "describe", "suite"] },
          ],
        },
      ],
    },
  },
  {
    files: ["provider/**", "components/**", "cli/**"],
    rules: {
      "no-restricted-globals": [
        "error",
        { name: "structuredClone", message: "It breaks a LargeInteger. Use cloneJson from common/json.ts." },
      ],
    },
  },
  {
    // Tests carry no type annotations.
    files: ["test/**"],
    rules: Object.fromEntries(
      ["argument", "assignment", "call", "member-access", "return"]
        .map((use) => `no-unsafe-${use}`)
        .concat("explicit-function-return-type", "no-explicit-any")
        .map((rule) => [`@typescript-eslint/${rule}`, "off"]),
    ),
  },
  {
    files: ["**/*.{js,mjs,cjs}"],
    extends: [tseslint.configs.disableTypeChecked],
    rules: { "no-undef": "off", "@typescript-eslint/explicit-function-return-type": "off" },
  },
);
