import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(js.configs.recommended, typescript.configs.recommended, {
  // tsc knows the browser's names, and checks them.
  files: ["**/*.js"],
  rules: { "no-undef": "off" },
});
