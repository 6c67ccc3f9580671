import js from "@eslint/js";
import ts from "typescript-eslint";

export default [
  js.configs.recommended,
  ...ts.configs.recommendedTypeChecked,
  {
    languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    // tsc checks names, and this rule cannot see the types that JSDoc gives to parsed JSON.
    rules: { "no-undef": "off", "@typescript-eslint/no-unsafe-assignment": "off" },
  },
];
