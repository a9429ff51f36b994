import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const browserCode = "internal/api/dashboard/**/*.{js,mjs}";

export default [
  { ignores: ["bin/", "dist/", ".tools/", ".paddock/", "sdk/typescript/dist/"] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: "error" },
    rules: {
      eqeqeq: ["error", "smart"],
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-unused-vars": ["error", { argsIgnorePattern: "^_" }],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { ignores: [browserCode], languageOptions: { globals: globals.node } },
  {
    files: [browserCode],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Text from users or the chain must stay text.",
        })),
      ],
    },
  },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["sdk/typescript/**/*.{ts,mts}"] })),
  { files: ["sdk/typescript/**/*.{ts,mts}"], rules: { "no-unused-vars": "off" } }, // TypeScript's own rule knows types.
  // A test's script runs in Node and hands functions to the page.
  { files: ["**/testdata/**/*.{js,mjs,cjs}"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
