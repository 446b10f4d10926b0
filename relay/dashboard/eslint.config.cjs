const { recommended } = require("@eslint/js").configs;

// Agents' text must stay text, so nothing may parse a string as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

module.exports = [
  {
    files: ["**/web/*.js", "**/plugin.js"],
    rules: {
      ...recommended.rules,
      "no-undef": "off", // tsc knows the browser's globals
      "eqeqeq": "error",
      "prefer-const": "error",
      "no-var": "error",
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
    },
  },
];
