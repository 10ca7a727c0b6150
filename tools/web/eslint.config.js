import js from '@eslint/js';

// The page shows text from models, files and commands, so nothing in it may turn a string into markup or code.
const PARSE_HTML = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe', 'createContextualFragment',
  'parseFromString', 'srcdoc'];

// A page that comes over plain HTTP from another machine has none of these.
const NEED_HTTPS = [['crypto', 'randomUUID'], ['crypto', 'subtle'], ['navigator', 'locks']];

export default [
  js.configs.recommended,
  {
    rules: {
      'no-undef': 'off', // tsc knows the browser's names
      'eqeqeq': ['error', 'smart'],
      'no-eval': 'error',
      'no-new-func': 'error',
      'no-script-url': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
      'no-restricted-properties': ['error',
        ...PARSE_HTML.map((property) => ({ property, message: 'Make elements with h() of dom.js.' })),
        ...NEED_HTTPS.map(([object, property]) => ({ object, property, message: 'Plain HTTP lacks it.' })),
      ],
    },
  },
];
