import js from "@eslint/js";

// The page's files share one scope, so names that cross them are left to the type checker.
const rules = { "no-undef": "off", "no-unused-vars": ["error", { vars: "local" }] };

export default [js.configs.recommended, { languageOptions: { sourceType: "script" }, rules }];
